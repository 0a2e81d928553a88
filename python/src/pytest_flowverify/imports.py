"""Putting the stand-ins for a device in place, at the moment when a process imports what they belong to.

PyPTO reads its settings from the environment as it is imported, so it must not be imported any earlier.
"""

import importlib
import importlib.abc
import importlib.machinery
import importlib.util
import sys
from collections.abc import Sequence
from types import ModuleType

_ADAPTERS = {
    "torch": "flowverify._dropin.torch_npu",
    "pypto": "flowverify._dropin.launches",
    "pypto_pro.runtime.jit": "flowverify._dropin.pypto_pro",
}
"""For a module, the one whose `adapt` changes it."""

_STAND_INS = ("torch_npu", "torchair")
"""Adapting `torch` puts these among the imported modules."""


def install() -> None:
    if any(isinstance(finder, _Finder) for finder in sys.meta_path):
        return
    sys.meta_path.insert(0, _Finder())
    for name in _ADAPTERS:
        if name in sys.modules:
            _adapt(sys.modules[name])


def _adapt(module: ModuleType) -> None:
    importlib.import_module(_ADAPTERS[module.__name__]).adapt(module)


class _Finder(importlib.abc.MetaPathFinder):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name in _STAND_INS and "torch" not in sys.modules:
            return importlib.util.spec_from_loader(name, _StandInLoader())
        if name not in _ADAPTERS:
            return None
        others = (finder.find_spec(name, path, target) for finder in sys.meta_path if not isinstance(finder, _Finder))
        spec = next(filter(None, others), None)
        if spec is not None and spec.loader is not None:
            spec.loader = _AdaptingLoader(spec.loader)
        return spec


class _AdaptingLoader(importlib.abc.Loader):
    def __init__(self, loader: importlib.abc.Loader) -> None:
        self._loader = loader

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> ModuleType | None:
        return self._loader.create_module(spec)

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        _adapt(module)


class _StandInLoader(importlib.abc.Loader):
    def exec_module(self, module: ModuleType) -> None:
        importlib.import_module("torch")  # An import gives whatever is under its name when it ends.
