"""What a kernel's source leaves open: the variables that its Python code can read as it is traced."""

import os
import sys
from collections.abc import Hashable, Iterator, Mapping
from types import CodeType, FunctionType, ModuleType

_LIBRARIES = {"pypto", "torch", "numpy", "flowverify", *sys.stdlib_module_names}


def fingerprint(function: FunctionType, params: Mapping[str, object]) -> Hashable:
    """It changes when a test sets a global, a field of a parameter or an environment variable, at any depth."""
    environment = frozenset(item for item in os.environ.items() if item[0] != "PYTEST_CURRENT_TEST")
    marks: list[Hashable] = [environment]
    names: set[str] = set()
    seen: dict[int, object] = {}
    pending: list[object] = [function, params]
    while pending:
        value = pending.pop()
        if isinstance(value, int | float | str | bytes | None):
            marks.append(repr(value))
        elif id(value) not in seen:
            seen[id(value)] = value
            mark, parts = _opened(value, names)
            marks.append(mark)
            pending += parts
    return tuple(marks)


def _opened(value: object, names: set[str]) -> tuple[Hashable, list[object]]:
    """A mark for the value itself, and the values in it. `names` gathers those that the code so far can look up."""
    if isinstance(value, Mapping):
        return len(value), [part for item in value.items() for part in item]
    if isinstance(value, list | tuple | set | frozenset):
        return len(value), list(value)
    if hasattr(type(value), "tolist"):
        return repr(value), []
    home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    if str(home or "builtins").partition(".")[0] in _LIBRARIES and not type(value).__name__.endswith("Namespace"):
        return repr(value), []
    if isinstance(value, FunctionType):
        own = sorted(set(_names_in(value.__code__)))
        names.update(own)
        cells = [cell.cell_contents for cell in value.__closure__ or () if "empty" not in repr(cell)]
        return value.__code__, [*cells, value.__defaults__, *(value.__globals__.get(name) for name in own)]
    members = getattr(value, "__dict__", None)
    if members is None:
        return repr(value), []
    if isinstance(value, ModuleType):
        return value.__name__, [members.get(name) for name in sorted(names)]
    return type(value).__name__, [type(value), *(each for name, each in members.items() if not name.startswith("__"))]


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
