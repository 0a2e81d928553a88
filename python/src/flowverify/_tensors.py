"""Tensors between NumPy and PyTorch. Inside the package every tensor is a NumPy array."""

import sys
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from ._error import Error

Array = NDArray[Any]

# By their names in a safetensors file.
_STORED_TYPES: dict[str, Any] = {
    **{f"{kind[0].upper()}{bits}": f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
    **{"BOOL": "bool", "F16": "float16", "F32": "float32", "F64": "float64", "BF16": ml_dtypes.bfloat16},
    **{"F8_E4M3": ml_dtypes.float8_e4m3fn, "F8_E5M2": ml_dtypes.float8_e5m2, "F8_E8M0": ml_dtypes.float8_e8m0fnu},
}
# PyTorch, NumPy and ml_dtypes agree on these names.
_ELEMENT_TYPES: dict[str, np.dtype[Any]] = {dtype.name: dtype for dtype in map(np.dtype, _STORED_TYPES.values())}


@dataclass(frozen=True)
class Declared:
    """What a kernel says about one of its tensors."""

    name: str
    dynamic_axes: frozenset[int] = frozenset()
    shape: tuple[int, ...] | None = None
    """If it gives every size, and the element type too."""
    dtype: np.dtype[Any] | None = None


def snapshot(tensor: object, place: str) -> Array:
    """A contiguous copy of a NumPy or PyTorch tensor, bit for bit. `place` names the tensor in errors."""
    if isinstance(tensor, np.ndarray | np.generic):
        return np.array(tensor, dtype=element_type(tensor.dtype.name, place), order="C")
    torch = sys.modules.get("torch")  # Whoever holds a PyTorch tensor has imported it.
    if torch is not None and isinstance(tensor, torch.Tensor):
        return from_torch(tensor.detach().cpu().clone(memory_format=torch.contiguous_format), place)
    raise Error(f"{place} is a {type(tensor).__name__}, not a NumPy array or a PyTorch tensor")


def from_torch(tensor: Any, place: str) -> Array:
    """An array on the memory of a contiguous PyTorch tensor. Pairs of 4-bit floats become bytes."""
    import torch

    name = str(tensor.dtype).removeprefix("torch.")
    dtype = element_type("uint8" if name == "float4_e2m1fn_x2" else name, place)
    flat = tensor.detach().as_strided([tensor.numel()], [1])
    array: Array = flat.view(torch.uint8).numpy().view(dtype).reshape(tuple(tensor.shape))
    return array


def to_torch(array: Array) -> Any:
    """A PyTorch tensor on the same memory."""
    import torch

    return torch.from_numpy(array.reshape(-1).view(np.uint8)).view(getattr(torch, array.dtype.name)).view(array.shape)


def copy_like(array: Array, original: object) -> Any:
    """A copy of `array`, of the library that `original` came from."""
    return array.copy() if isinstance(original, np.ndarray | np.generic) else to_torch(array.copy())


def describe(array: Array) -> str:
    return f"{array.dtype.name}{list(array.shape)}"


def element_type(name: str, place: str) -> np.dtype[Any]:
    if name not in _ELEMENT_TYPES:
        raise Error(f"{place} has element type {name}; the supported types are {', '.join(_ELEMENT_TYPES)}")
    return _ELEMENT_TYPES[name]


def stored_type(name: str) -> np.dtype[Any]:
    dtype: np.dtype[Any] = np.dtype(_STORED_TYPES[name])
    return dtype
