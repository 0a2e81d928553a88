"""Letting iris and PyTorch's NVSHMEM wrappers be imported on a machine with no GPU.

A user's file imports them, and decorates its kernels, before any recording starts. So `import flowverify` installs a
finder for just those modules. It imports nothing itself, and where they load as they are it changes nothing.
"""

import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

Execute = Callable[[ModuleType], None]
"""Runs the module's own code."""

NVSHMEM = "torch.distributed._symmetric_memory._nvshmem_triton"
HIP_MODULES = ("iris.hip", "iris.host.platform.hip")
HEAP_MODULES = ("iris.symmetric_heap", "iris.host.memory.symmetric_heap")
IRIS_MODULES = ("iris.iris", "iris.host.iris")
TRITONBLAS_MODULES = ("tritonblas", "tritonblas.kernels", "tritonblas.kernels.stages")

_LOADERS = {
    NVSHMEM: ("nvshmem", "load"),
    **dict.fromkeys(HIP_MODULES, ("iris", "load_hip")),
    **dict.fromkeys((*HEAP_MODULES, *IRIS_MODULES), ("iris", "load_host")),
}
"""For each module, the file here and the function in it that loads it."""


def install() -> None:
    if not any(isinstance(finder, _Finder) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Finder())
    if NVSHMEM in sys.modules:
        _function("nvshmem", "complete")(sys.modules[NVSHMEM])


def _function(file: str, name: str) -> Any:
    return getattr(import_module(f"{__package__}.{file}"), name)


def find_elsewhere(name: str, path: Sequence[str] | None) -> ModuleSpec | None:
    """What an import would find without the finder of this file."""
    specs = (finder.find_spec(name, path) for finder in sys.meta_path if not isinstance(finder, _Finder))
    return next(filter(None, specs), None)


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name in TRITONBLAS_MODULES and any(module in sys.modules for module in HIP_MODULES):
            spec: ModuleSpec | None = _function("iris", "find_tritonblas")(name, path)
            return spec
        spec = find_elsewhere(name, path) if name in _LOADERS else None
        if spec is not None:
            spec.loader = Wrapped(spec.loader, _function(*_LOADERS[name]))
        return spec


class Wrapped(Loader):
    """Has a function run the module. All else, such as finding the source, is left to the original loader."""

    def __init__(self, original: Any, load: Callable[[ModuleType, Execute], None]) -> None:
        self._original, self._load = original, load

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        module.__loader__ = module.__spec__.loader = self._original
        self._load(module, self._original.exec_module)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._original, name)
