"""Running Triton's passes one at a time, and printing the IR between them."""

import functools
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from types import ModuleType
from typing import Any

from triton._C import libtriton
from triton._C.libtriton import ir

from .._error import Error
from .replacing import replaced

SOURCE = "source"

_SPOILED = ' <{sym_name = "spoiled", sym_visibility = "spoiled"}>'
_FILE = re.compile(r'loc\("((?:[^"\\]|\\.)*)":\d')


class Unit:
    """One kernel on its way through the compiler. It starts as the IR of its source."""

    def __init__(self, backend: Any, source: Any, options: Any) -> None:
        self.options = options
        self._context = ir.context()
        ir.load_dialects(self._context)
        backend.load_dialects(self._context)
        # Since Triton 3.5 the code generator also takes the target.
        target = [backend.target] if "target" in source.make_ir.__code__.co_varnames else []
        functions = backend.get_codegen_implementation(options)
        self.module = source.make_ir(*target, options, functions, backend.get_module_map(), self._context)
        self._steps: dict[str, Callable[[Any, dict[str, Any]], Any]] = {}
        backend.add_stages(self._steps, options, source.language)
        self._metadata = {"target": backend.target, **vars(options)}

    def entry(self) -> Any:
        return self.module.get_function(self.module.get_entry_func_name())

    def text(self) -> str:
        """The IR in MLIR's generic form, with locations.

        The bindings have no switch for that form, but MLIR falls back on it for a module that does not verify. So the
        module gets a visibility that does not exist. Setting either attribute to a number removes it again.
        """
        builder = ir.builder(self._context)
        self._name_module(builder.get_string_attr("spoiled"))
        text: str = self.module.str()
        self._name_module(builder.get_int32_attr(0))
        if _SPOILED not in text:
            raise Error("this build of Triton does not print MLIR's generic form")
        return text.replace(_SPOILED, "", 1)

    def _name_module(self, attribute: Any) -> None:
        self.module.set_attr("sym_name", attribute)
        self.module.set_attr("sym_visibility", attribute)

    def run_passes(self, after_pass: Callable[[str], None]) -> None:
        """Runs the TTIR and TTGIR passes, and gives each one's name. A repeated `cse` is `cse_2`, and so on.

        The back end calls a function `add_...` for each pass, and then runs its pass manager. Here each such function
        runs its pass at once, and the back end's manager stays empty.
        """
        counts = Counter[str]()

        def run_now(name: str, add: Callable[..., None], _manager: Any, *arguments: Any, **keywords: Any) -> None:
            manager = ir.pass_manager(self._context)
            add(manager, *arguments, **keywords)
            # Since Triton 3.6 a run has a name.
            manager.run(self.module, *([name] if "str" in (ir.pass_manager.run.__doc__ or "") else []))
            counts[name] += 1
            after_pass(name if counts[name] == 1 else f"{name}_{counts[name]}")

        with ExitStack() as stack:
            for module, key in _pass_adders(libtriton):
                run = functools.partial(run_now, key.removeprefix("add_"), getattr(module, key))
                stack.enter_context(replaced(module, key, run))
            for step in ("ttir", "ttgir"):
                self._steps[step](self.module, self._metadata)

    def to_llvm(self) -> str:
        """The text of the LLVM IR. It follows `run_passes`, and ends the use of this object."""
        return str(self._steps["llir"](self.module, self._metadata))


def _pass_adders(module: ModuleType) -> Iterator[tuple[ModuleType, str]]:
    for key, value in list(vars(module).items()):
        if isinstance(value, ModuleType):
            yield from _pass_adders(value)
        elif key.startswith("add_") and ".passes" in module.__name__:
            yield module, key


def files_in(text: str) -> set[str]:
    """The files that the locations name."""
    return {_unescape(name) for name in set(_FILE.findall(text))}


def _unescape(string: str) -> str:
    """MLIR doubles a backslash, and writes any other special byte as a backslash and two hexadecimal digits."""
    escape = re.compile(rb"\\([0-9A-F]{2}|\\)")
    return os.fsdecode(escape.sub(lambda m: m[1] if m[1] == b"\\" else bytes([int(m[1], 16)]), string.encode()))
