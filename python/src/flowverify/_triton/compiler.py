"""Compiling a Triton kernel with no GPU, as far as its last TTGIR pass. Triton's own cache plays no part."""

import fcntl
import hashlib
import pickle
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler.errors import CompileTimeAssertionFailure

from .._error import Error
from .._graphs import Stages
from . import compiler_passes, compiler_probe
from .compiler_passes import SOURCE, Unit
from .compiler_writes import Writes, find_writes
from .kernel import Kernel

T = TypeVar("T")

_OLDEST, _NEWEST = (3, 4), (3, 9)


class CompileError(Error):
    """Triton does not accept the kernel."""


class StaticAssertionError(CompileError):
    """A `tl.static_assert` of the kernel fails. An autotuner passes over such a configuration."""


@dataclass(frozen=True)
class Compiled:
    kernel: Kernel
    parameters: int
    """How many its first stage has."""
    writes: Writes


def check_release() -> None:
    release = tuple(int(number) for number in re.findall(r"\d+", triton.__version__)[:2])
    if not _OLDEST <= release <= _NEWEST:
        supported = " to ".join(f"{major}.{minor}" for major, minor in (_OLDEST, _NEWEST))
        raise Error(f"Triton {triton.__version__} is installed, and only Triton {supported} can be recorded")


def parse_target(target: str) -> Any:
    if match := re.fullmatch(r"cuda:(\d{2,3})", target):
        return GPUTarget("cuda", int(match[1]), 32)
    if match := re.fullmatch(r"hip:(gfx[0-9a-f]{3,4})", target):
        return GPUTarget("hip", match[1], 64 if match[1].startswith("gfx9") else 32)
    raise Error(f'the target must be like "cuda:90" or "hip:gfx942", and is "{target}"')


class Compiler:
    """Compiles for one target. Processes that are given the same new folder share their work through it."""

    def __init__(self, target: str, stages: Stages | None, folder: Path) -> None:
        check_release()
        self.target = parse_target(target)
        self.backend = triton.compiler.make_backend(self.target)
        self._folder = folder
        with _translated_errors(f"Triton {triton.__version__} cannot compile for {target}"):
            self.probe = self._shared(target, lambda: compiler_probe.probe(self.backend))
        self.stages = _choose(self.probe.passes, stages)

    def compile(self, source: Any, options: Any) -> Compiled:
        """Takes an `ASTSource`, and what the back end's `parse_options` returned."""
        with _translated_errors(f"Triton cannot compile the kernel {source.name}"):
            unit = Unit(self.backend, source, options)
            # The text holds all that the kernel took from Python, even a global variable that differs by rank.
            text = unit.text()
            key = repr((text, sorted(vars(options).items()), self.stages))
            return self._shared(key, lambda: self._run_passes(unit, source.name, text))

    def _run_passes(self, unit: Unit, name: str, source: str) -> Compiled:
        parameters = unit.entry().get_num_args()
        texts = {SOURCE: source}
        distinct = {source: source}
        writes: list[Writes] = []

        def after_pass(stage: str) -> None:
            # The first pass inlines calls, which makes pointers easy to follow. A later one may change the parameters.
            if not writes:
                writes.append(find_writes(unit.module, unit.entry()))
            if stage in self.stages:
                text = unit.text()
                texts[stage] = distinct.setdefault(text, text)

        unit.run_passes(after_pass)
        # Options can leave a pass out. Its stage then repeats the one before, so that all kernels have the same list.
        stages = [(SOURCE, source)]
        for stage in self.stages[1:]:
            stages.append((stage, texts.get(stage, stages[-1][1])))
        files = frozenset[str]().union(*map(compiler_passes.files_in, distinct))
        kernel = Kernel(name, unit.options.num_warps, self.target.warp_size, tuple(stages), files)
        return Compiled(kernel, parameters, writes[0])

    def _shared(self, key: str, make: Callable[[], T]) -> T:
        """The first process to ask makes the value, and the others wait for it."""
        with (self._folder / f"{hashlib.sha256(key.encode()).hexdigest()}.compiled").open("a+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.seek(0)
            stored = file.read()
            value: T = pickle.loads(stored) if stored else make()
            if not stored:
                file.write(pickle.dumps(value))
            return value


def _choose(passes: tuple[str, ...], stages: Stages | None) -> tuple[str, ...]:
    by_word = {"all": passes, "quick": passes[-1:], "first": ()}
    stages = "all" if stages is None else stages
    named = by_word.get(stages, stages.split(",")) if isinstance(stages, str) else stages
    if unknown := [name for name in named if name not in (SOURCE, *passes)]:
        raise Error(f"there is no stage {', '.join(unknown)}; the stages are {', '.join((SOURCE, *passes))}")
    return (SOURCE, *(name for name in passes if name in named))


@contextmanager
def _translated_errors(what: str) -> Iterator[None]:
    try:
        yield
    except Error:
        raise
    except Exception as error:
        # An error in a function that the kernel calls is the cause of one at the call.
        messages = []
        cause: BaseException | None = error
        while cause is not None:
            messages.append(str(cause) or type(cause).__name__)
            cause = cause.__cause__
        kind = StaticAssertionError if isinstance(error, CompileTimeAssertionFailure) else CompileError
        raise kind(f"{what}: " + "\n".join(messages)) from None
