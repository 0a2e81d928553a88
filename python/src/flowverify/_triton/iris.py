"""iris with no ROCm. Only its GPU runtime and the memory behind its heap are replaced; the rest is its own code."""

import ctypes
import functools
import sys
from collections.abc import Callable, Sequence
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn

import torch

from .._error import Error
from . import iris_heap, memory
from . import rank as ranks
from .imports import HEAP_MODULES, HIP_MODULES, IRIS_MODULES, TRITONBLAS_MODULES, Execute, Wrapped, find_elsewhere
from .replacing import replaced

_MAKERS = (
    *("arange", "as_symmetric", "empty", "full", "linspace", "ones"),
    *("rand", "randint", "randn", "uniform", "zeros", "zeros_like"),
)
_THIN_FILES = (
    *("iris.py", "symmetric_heap.py", "tensor_creation.py", "mem/triton/ops.py"),
    *("host/iris.py", "host/memory/symmetric_heap.py", "host/memory/tensors.py", "host/tracing/kernel_artifacts.py"),
)
_COUNTS_OF_UNITS = (16, 63)
_CLOCK_RATES = (13, 10017)
_COUNT_OF_CHIPLETS = 10018


def is_library(file: str) -> bool:
    """Whether it holds only such functions as `iris.store` and `zeros`, whose caller is what a finding should show."""
    return file.endswith(tuple(f"/iris/{name}" for name in _THIN_FILES))


def load_hip(module: ModuleType, execute: Execute) -> None:
    if not ranks.is_recording() and torch.cuda.is_available():
        execute(module)
        return
    with replaced(ctypes.cdll, "LoadLibrary", lambda _: _Runtime()):
        execute(module)


def load_host(module: ModuleType, execute: Execute) -> None:
    execute(module)
    if ranks.is_recording():
        stand_in()


def stand_in() -> None:
    """Changes as much of iris as is imported. It is for a rank's own process, and is not undone."""
    for hip in _imported(HIP_MODULES):
        hip.gpu_runtime = _Runtime()
    for module in _imported(HEAP_MODULES):
        if heap := getattr(module, "SymmetricHeap", None):
            heap.__init__, heap.refresh_peer_access = iris_heap.start, iris_heap.refresh_peer_access
    for module in _imported(IRIS_MODULES):
        for name in _MAKERS:
            make = getattr(getattr(module, "Iris", None), name, None)
            if make is not None and not hasattr(make, "__wrapped__"):
                setattr(module.Iris, name, _naming(make))


def _imported(names: Sequence[str]) -> list[Any]:
    return [sys.modules[name] for name in names if name in sys.modules]


def _naming(make: Callable[..., Any]) -> Callable[..., Any]:
    """The heap is asked only for a number of elements. Reports are to show the user's name and shape."""

    @functools.wraps(make)
    def call(*args: Any, **kwargs: Any) -> Any:
        tensor = make(*args, **kwargs)
        if kwargs.get("out") is None:
            allocation = memory.allocation_of(tensor)
            allocation.type, allocation.shape = memory.dense_form(tensor)
            ranks.name_after_variable(allocation, make.__name__)
        return tensor

    return call


def _refuse(why: str) -> NoReturn:
    if ranks.is_recording():
        ranks.current().refuse(why)
    raise Error(f"{why}; with no GPU, iris works only inside a function that flowverify records")


class _Runtime:
    """Stands in for the HIP library, or for CUDA's. A call returns 0 for success, and its result by reference."""

    def __getattr__(self, name: str) -> Callable[..., int]:
        if name.startswith("_"):
            raise AttributeError(name)

        def call(*arguments: Any) -> int:
            result = _answer(name, arguments)
            if result is not None:
                arguments[0]._obj.value = result
            return 0

        return call


def _answer(name: str, arguments: Sequence[Any]) -> int | None:
    function = name.removeprefix("hip").removeprefix("cuda")
    if function == "GetDevice":
        return int(torch.cuda.current_device()) if ranks.is_recording() else 0
    if function == "DeviceGetAttribute" and arguments[1] == _COUNT_OF_CHIPLETS:
        return 8
    if ranks.is_recording():
        if function == "GetDeviceCount":
            return ranks.current().ranks
        if function == "SetDevice":
            torch.cuda.set_device(arguments[0])
            return None
        if function == "DeviceGetAttribute" and arguments[1] in _COUNTS_OF_UNITS:
            return int(torch.cuda.get_device_properties(arguments[2]).multi_processor_count)
        if function == "DeviceGetAttribute" and arguments[1] in _CLOCK_RATES:
            return 100_000
    _refuse(f"iris calls {name}, which needs a GPU")


def find_tritonblas(name: str, path: Sequence[str] | None) -> ModuleSpec | None:
    """iris imports tritonBLAS for the Triton functions that `iris.ops` calls. The rest of that package needs ROCm."""
    if not any(isinstance(getattr(hip, "gpu_runtime", None), _Runtime) for hip in _imported(HIP_MODULES)):
        return None
    spec = find_elsewhere(name, path)
    if spec is None:
        return ModuleSpec(name, _Absent(), is_package=True)
    if name != TRITONBLAS_MODULES[-1] and spec.loader is not None:
        spec.loader = Wrapped(spec.loader, lambda module, execute: None)
    return spec


class _Absent(Loader):
    """Without tritonBLAS, all of iris works but `iris.ops`."""

    def exec_module(self, module: ModuleType) -> None:
        def find(name: str) -> Any:
            if name.startswith("_"):
                raise AttributeError(name)
            return _Missing()

        vars(module)["__getattr__"] = find


class _Missing:
    def __getattr__(self, name: str) -> NoReturn:
        if not ranks.is_recording():
            raise AttributeError(name)
        _refuse("this kernel of iris uses tritonBLAS; put the folder that holds the package tritonblas on PYTHONPATH")
