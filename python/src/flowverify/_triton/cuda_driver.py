"""The stream memory operations of `cuda.bindings.driver`, which need not be installed."""

import enum
import importlib
import sys
from functools import partial
from types import ModuleType
from typing import Any

from .cuda import stream_with_handle
from .patching import Patches, refused
from .rank import current

_NAME = "cuda.bindings.driver"
_COMPARISONS = {0: ">=", 1: "=="}
_FLUSH = 1 << 30
_ENUMS = {
    "CUresult": {"CUDA_SUCCESS": 0},
    "CUstreamWaitValue_flags": {
        f"CU_STREAM_WAIT_VALUE_{name}": value
        for name, value in {"GEQ": 0, "EQ": 1, "AND": 2, "NOR": 3, "FLUSH": _FLUSH}.items()
    },
    "CUstreamWriteValue_flags": {"CU_STREAM_WRITE_VALUE_DEFAULT": 0, "CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER": 1},
}


def _success() -> tuple[Any]:
    return (sys.modules[_NAME].CUresult.CUDA_SUCCESS,)


def _wait(size: int, stream: Any, addr: Any, value: Any, flags: Any) -> tuple[Any]:
    comparison = _COMPARISONS.get(int(flags) & ~_FLUSH)
    if comparison is None:
        current().refuse(f"`cuStreamWaitValue{8 * size}` can be recorded only with the flag GEQ or EQ")
    keys = {"address": int(addr), "bytes": size, "comparison": comparison, "value": int(value)}
    current().add_step("wait_word", stream=stream_with_handle(stream).index, **keys)
    return _success()


def _write(size: int, stream: Any, addr: Any, value: Any, flags: Any) -> tuple[Any]:
    if int(flags) != 0:
        current().refuse(f"`cuStreamWriteValue{8 * size}` can be recorded only with its memory barrier")
    current().write_word(int(addr), size, int(value), stream_with_handle(stream).index)
    return _success()


def _stand_in() -> ModuleType:
    parent = None
    for name in ("cuda", "cuda.bindings", _NAME):
        module = sys.modules.setdefault(name, ModuleType(name))
        vars(module).setdefault("__path__", [])
        if parent is not None:
            setattr(parent, name.rpartition(".")[2], module)
        parent = module
    vars(module).update({name: enum.IntEnum(name, members) for name, members in _ENUMS.items()})
    vars(module).update(dict.fromkeys(("CUstream", "CUdeviceptr", "cuuint32_t", "cuuint64_t"), int))
    return module


def install(patches: Patches) -> None:
    try:
        driver = importlib.import_module(_NAME)
    except ImportError:
        driver = _stand_in()
    functions = [name for name in vars(driver) if name.startswith("cu") and name[2:3].isupper()]
    replacements: dict[str, object] = {name: refused(name) for name in functions}
    for size in (4, 8):
        replacements[f"cuStreamWaitValue{8 * size}"] = partial(_wait, size)
        replacements[f"cuStreamWriteValue{8 * size}"] = partial(_write, size)
    patches.set(driver, **replacements)
