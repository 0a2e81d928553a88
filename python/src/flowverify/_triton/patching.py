"""Replacing functions and classes of other libraries. It happens only in a rank's process, so nothing is put back."""

import sys
from collections.abc import Callable
from contextlib import suppress
from types import FunctionType, ModuleType
from typing import Any, NoReturn

from .rank import current


class Patches:
    def __init__(self) -> None:
        self._replaced: dict[int, tuple[object, object]] = {}
        """By the identity of the original, which is held so that no other object can get that identity."""

    def set(self, owner: object, /, **replacements: object) -> None:
        for name, replacement in replacements.items():
            original = vars(owner).get(name)
            if isinstance(owner, ModuleType) and callable(original):
                self._replaced[id(original)] = (original, replacement)
            setattr(owner, name, replacement)

    def refuse(self, owner: ModuleType, *names: str) -> None:
        """Those of the functions that this version of the library has."""
        self.set(owner, **{name: refused(f"{owner.__name__}.{name}") for name in names if hasattr(owner, name)})

    def spread(self, function: object) -> None:
        """Reaches the names that `from x import y` has bound, in all modules and in the user's function."""
        spaces = [vars(module) for module in list(sys.modules.values()) if type(module) is ModuleType]
        for space in [*spaces, getattr(function, "__globals__", {})]:
            for name in [name for name, value in space.items() if id(value) in self._replaced]:
                space[name] = self._replaced[id(space[name])][1]
        for cell in (function.__closure__ or ()) if isinstance(function, FunctionType) else ():
            with suppress(ValueError, KeyError):  # The cell is empty, or holds something else.
                cell.cell_contents = self._replaced[id(cell.cell_contents)][1]


def refused(name: str) -> Callable[..., NoReturn]:
    def refuse(*_: Any, **__: Any) -> NoReturn:
        current().refuse(f"`{name}` cannot be recorded")

    return refuse
