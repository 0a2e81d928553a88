"""The tensors that PyPTO is given as an address, a type and a shape."""

import ctypes
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._error import Error
from .._tensors import Array, element_type
from .releases import Release

_PLAIN_TYPES = {
    **{f"DT_{kind.upper()}{bits}": f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
    **{"DT_BOOL": "bool", "DT_FP16": "float16", "DT_BF16": "bfloat16", "DT_FP32": "float32", "DT_DOUBLE": "float64"},
    **{"DT_FP8E4M3": "float8_e4m3fn", "DT_FP8E5M2": "float8_e5m2", "DT_FP8E8M0": "float8_e8m0fnu"},
}


def plain_type(pypto_type: Any) -> np.dtype[Any] | None:
    """None for no type, and for one that NumPy lacks, which a host holds as bytes."""
    name = _PLAIN_TYPES.get(getattr(pypto_type, "name", ""))
    return None if name is None else element_type(name, "a tensor")


def array_at(address: int, pypto_type: Any, shape: Sequence[int]) -> Array:
    """An array on that memory, which its owner must keep alive."""
    dtype = plain_type(pypto_type) or np.dtype(np.uint8)
    size = math.prod(shape) * dtype.itemsize
    return np.frombuffer(memoryview((ctypes.c_char * size).from_address(address)), dtype).reshape(shape)


def array_of(data: Any) -> Array | None:
    """The same for a `DeviceTensorData`. None if it has no address, as a golden that was left out has none."""
    capsule = data.GetDataPtr()
    return None if capsule is None else array_at(_address_in(capsule), data.GetDataType(), data.GetShape())


def take_goldens(release: Release) -> list[Array | None]:
    """Copies of what `set_verify_golden_data` was given, by position. Like a compilation, this uses them up."""
    waiting = release.pypto.runtime._pto_verify_datas
    goldens = [None if array is None else array.copy() for array in map(array_of, waiting.get_data())]
    waiting.reset()
    return goldens


def named(arguments: Sequence[str], goldens: Sequence[Array | None]) -> dict[str, Array]:
    if len(goldens) > len(arguments):
        raise Error(f"set_verify_golden_data was given {len(goldens)} goldens for {len(arguments)} tensors")
    return {name: golden for name, golden in zip(arguments, goldens, strict=False) if golden is not None}


def _address_in(capsule: Any) -> int:
    pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    return int(pointer_in(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, None))
