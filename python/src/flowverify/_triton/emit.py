"""Steps that move and compute tensors, for host operations.

These functions take "cuda" tensors and must run `unobserved`. They add steps, and leave the CPU's storage alone.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch

from . import memory
from .memory import Tensor
from .rank import current

Operand = Any
"""A tensor on the device or on the CPU, or a Python number."""

_LARGEST_EXACT = 2**53


class Unrecordable(Exception):
    """An operation has arguments for which it has no steps. The message says which."""


def new(shape: Sequence[int], dtype: Any) -> Tensor:
    return current().allocate(None, shape, dtype, maker="temporary")


def on_device(value: Operand, dtype: Any = None) -> Tensor:
    """The value as a "cuda" tensor of that type. It is the value itself if that needs no step."""
    if memory.find(value) is not None and dtype in (None, value.dtype):
        return value
    if not isinstance(value, torch.Tensor):
        value = number(value, dtype)
    return copy(new(value.shape, dtype or value.dtype), value)


def number(value: Any, dtype: Any) -> Tensor:
    """On the CPU. An integer wraps, as it does beside a tensor of a narrow type."""
    wide = torch.float64 if isinstance(value, float) else torch.uint64 if value >= 2**63 else torch.int64
    return torch.tensor(value, dtype=wide, device="cpu").to(dtype)


def copy(to: Tensor, source: Operand) -> Tensor:
    """Converts and broadcasts. Returns `to`."""
    rank = current()
    if to.numel() == 0:
        return to
    if memory.find(source) is None:
        values = source.to(to.dtype) if isinstance(source, torch.Tensor) else number(source, to.dtype)
        rank.write_constant(to, memory.bytes_of(values if values.numel() == 1 else values.expand(to.shape)))
    elif (view := rank.view_of(source)) != rank.view_of(to):
        rank.add_step("copy", stream=None, **{"from": view, "to": rank.view_of(to)})
    return to


def compute(operation: str, inputs: Sequence[Operand], out: Tensor, dtype: Any = None, **attributes: Any) -> Tensor:
    """Runs an operation whose result has the type `dtype`, and converts that to `out` if need be. Returns `out`."""
    if dtype not in (None, out.dtype):
        return copy(out, compute(operation, inputs, new(out.shape, dtype), **attributes))
    if out.numel() > 0:
        rank = current()
        listed = [each if isinstance(each, dict) else rank.view_of(each) for each in inputs]
        keys = {"attributes": attributes} if attributes else {}
        rank.add_step("compute", stream=None, operation=operation, inputs=listed, outputs=[rank.view_of(out)], **keys)
    return out


def typed(value: Operand, dtype: Any) -> Any:
    """An input for `compute` that has this type."""
    if isinstance(value, torch.Tensor) and (memory.find(value) is not None or value.dim() > 0):
        return on_device(value, dtype)
    plain = number(value.item() if isinstance(value, torch.Tensor) else value, dtype).item()
    if isinstance(plain, bool) or not math.isfinite(plain) or abs(plain) > _LARGEST_EXACT:
        return on_device(plain, dtype)  # A number in JSON would not hold it.
    return {"type": memory.type_name(dtype), "value": plain}


def elementwise(operation: str, operands: Sequence[Operand], out: Tensor, working: Any, result: Any = None) -> Tensor:
    """The operands are converted to the type `working`, which the result has too unless `result` names another."""
    return compute(operation, [typed(each, working) for each in operands], out, result or working)


def apply(operation: str, operands: Sequence[Operand], working: Any, result: Any = None) -> Tensor:
    """As `elementwise`, into a new tensor."""
    shape = torch.broadcast_tensors(*(each for each in operands if isinstance(each, torch.Tensor)))[0].shape
    return elementwise(operation, operands, new(shape, result or working), working, result)


def reshaped(tensor: Tensor, shape: Sequence[int]) -> Tensor:
    """A view if the strides allow one, and otherwise a copy."""
    try:
        return tensor.view(shape)
    except RuntimeError:
        return copy(new(tensor.shape, tensor.dtype), tensor).view(shape)


def widened(dtype: Any) -> Any:
    """The type in which PyTorch computes with elements of this one."""
    return torch.float32 if dtype.is_floating_point and dtype.itemsize < 4 else dtype
