"""Device memory. A "cuda" tensor is a CPU tensor whose storage has an `Allocation`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

import numpy as np
import torch

from .._error import Error
from .._tensors import Array
from .assumptions import Origin

Tensor = Any
View = dict[str, Any]
"""As the manifest has it."""

_TYPE_NAMES = {
    **{f"{kind}{bits}": f"{kind[0]}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
    **{"bool": "bool", "float16": "f16", "bfloat16": "bf16", "float32": "f32", "float64": "f64"},
    **{"float8_e4m3fn": "e4m3", "float8_e5m2": "e5m2", "float8_e8m0fnu": "e8m0", "float4_e2m1fn_x2": "u8"},
}
_ATTRIBUTE = "_flowverify_allocation"


class Naming(IntEnum):
    """Where a name came from. A later one in this list replaces an earlier one."""

    PLACE = 0
    HELPER = 1
    """The variable of a function that returns the tensor."""
    PARAMETER = 2
    VARIABLE = 3
    GIVEN = 4


@dataclass(eq=False)
class Allocation:
    name: str
    naming: Naming
    rank: int
    address: int
    type: str
    shape: list[int]
    size: int
    """In bytes."""
    zeroed: bool = False
    symmetric: bool = False
    shared: bool = False
    """Whether peers may be writing it. The host then never knows what it holds."""
    escaped: bool = False
    """Whether its address has been handed out as a number, so that any kernel may come by it."""
    used: bool = False
    """Whether a step names it."""
    known: bool | Array = False
    """Whether the CPU's storage holds what the device's would: for all of it, or for each byte."""
    origin: Origin = Origin.CONSTANTS
    why_unknown: str = "nothing has written it"
    kernel_steps: dict[int, int] = field(default_factory=dict)
    """For each stream, the last kernel that may write it."""
    writing_streams: set[int] = field(default_factory=set)
    writes: int = 0
    """How many steps may have written it."""
    held_steps: dict[tuple[int, bool], int] = field(default_factory=dict)
    """By stream and by whether it writes, the last step that touched known values while its stream may be held up."""
    before_use: Callable[[], object] | None = None
    """What an operation has to wait for, if this is the result of a functional collective."""

    def rename(self, name: str, naming: Naming) -> None:
        if naming > self.naming:
            self.name, self.naming = name, naming


@contextmanager
def unobserved() -> Iterator[None]:
    """Inside, PyTorch works on the CPU's storage of any tensor, and nothing is recorded."""
    with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
        yield


def storage_of(tensor: Tensor) -> Any:
    with torch._C.DisableTorchFunction():
        return torch._C.TensorBase.untyped_storage(tensor)


def allocation_in(storage: Any) -> Allocation | None:
    return getattr(storage, _ATTRIBUTE, None)


def find(value: object) -> Allocation | None:
    """The allocation of a "cuda" tensor, and None for anything else."""
    if not isinstance(value, torch.Tensor) or not torch._C._has_storage(value):
        return None
    return allocation_in(storage_of(value))


def allocation_of(tensor: Tensor) -> Allocation:
    allocation = find(tensor)
    if allocation is None:
        what = "tensor on the CPU" if isinstance(tensor, torch.Tensor) else type(tensor).__name__
        raise Error(f'expected a "cuda" tensor, got a {what}')
    return allocation


def attach(tensor: Tensor, allocation: Allocation) -> None:
    """PyTorch keeps a storage's Python object, and so this attribute, for as long as any tensor uses the storage."""
    setattr(storage_of(tensor), _ATTRIBUTE, allocation)


def type_name(dtype: Any) -> str:
    name = str(dtype).removeprefix("torch.")
    if name not in _TYPE_NAMES:
        raise Error(f"a tensor of {dtype} cannot be recorded; the supported types are {', '.join(_TYPE_NAMES)}")
    return _TYPE_NAMES[name]


def dense_form(tensor: Tensor) -> tuple[str, list[int]]:
    """The type and shape of a row-major tensor that fills the same storage."""
    size = storage_of(tensor).nbytes()
    name = _TYPE_NAMES.get(str(tensor.dtype).removeprefix("torch."))
    if name is None or size % tensor.element_size():
        return "u8", [size]
    if tensor.numel() * tensor.element_size() != size:
        return name, [size // tensor.element_size()]
    axes = range(tensor.dim())
    return name, [tensor.shape[a] for a in (axes if tensor.is_contiguous() else sorted(axes, key=tensor.stride)[::-1])]


def address_of(tensor: Tensor) -> int:
    return allocation_of(tensor).address + int(tensor.storage_offset() * tensor.element_size())


def view_of(tensor: Tensor) -> View:
    shape, strides = list(tensor.shape), list(tensor.stride())
    return {"address": address_of(tensor), "type": type_name(tensor.dtype), "shape": shape, "strides": strides}


def bytes_of(tensor: Tensor) -> bytes:
    """The elements in row-major order, as the CPU's storage has them."""
    with unobserved():
        dense = torch.empty(tensor.shape, dtype=tensor.dtype, device="cpu").copy_(tensor.detach())
        return bytes(dense.reshape(-1).view(torch.uint8).numpy())


def may_overlap(one: Tensor, other: Tensor) -> bool:
    def span(tensor: Tensor) -> range:
        last = sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True))
        start = tensor.storage_offset() * tensor.element_size()
        return range(start, start + (last + 1) * tensor.element_size())

    if not torch._C._has_storage(other) or storage_of(one) is not storage_of(other):
        return False
    return max(span(one).start, span(other).start) < min(span(one).stop, span(other).stop)


def is_known(tensor: Tensor) -> bool:
    known = allocation_of(tensor).known
    if tensor.numel() == 0:
        return True
    return known if isinstance(known, bool) else bool(_bytes_under(tensor, known).all())


def set_known(tensor: Tensor, known: bool) -> None:
    allocation = allocation_of(tensor)
    if allocation.shared or allocation.known is known or tensor.numel() == 0:
        return
    if tensor.is_contiguous() and tensor.numel() * tensor.element_size() == allocation.size:
        allocation.known = known
        return
    if isinstance(allocation.known, bool):
        allocation.known = (np.ones if allocation.known else np.zeros)(allocation.size, bool)
    _bytes_under(tensor, allocation.known)[...] = known


def _bytes_under(tensor: Tensor, flags: Array) -> Array:
    width = tensor.element_size()
    strides = [*(stride * width for stride in tensor.stride()), 1]
    return np.ndarray((*tensor.shape, width), bool, flags, tensor.storage_offset() * width, strides)
