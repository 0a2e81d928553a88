"""Operations that have no rule, and are recorded as the simpler ones that they consist of."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch._decomp import decomposition_table

from . import memory
from .memory import Tensor


def decomposition_of(operation: Any) -> Callable[..., Any] | None:
    """It may return `NotImplemented`."""
    name = operation.overloadpacket.__name__
    if name.startswith("_foreach_") and hasattr(torch.Tensor, name.removeprefix("_foreach_")):
        return partial(_one_by_one, name.removeprefix("_foreach_"))
    found: Callable[..., Any] | None = _OWN.get(str(operation)) or decomposition_table.get(operation)
    return found


def _one_by_one(method: str, tensors: Sequence[Tensor], *more: Any, **named: Any) -> list[Tensor] | None:
    results = [
        getattr(tensor, method)(*(each[n] if isinstance(each, list | tuple) else each for each in more), **named)
        for n, tensor in enumerate(tensors)
    ]
    return None if method.endswith("_") else results


def _bincount(indices: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Any:
    """The result is taken to have `minlength` bins. An index that would make it longer is then out of bounds."""
    with memory.unobserved():
        is_longer = memory.is_known(indices) and bool((indices >= minlength).any())
    if minlength == 0 or is_longer:
        return NotImplemented
    if weights is None:
        weights = torch.ones_like(indices, dtype=torch.int64)
    elif weights.dtype != torch.float32:
        weights = weights.double()
    return weights.new_zeros(minlength).index_add_(0, indices.long(), weights)


def _repeat_interleave(repeats: Tensor, *, output_size: int | None = None) -> Any:
    """Gives the position in `repeats` that each element of the result comes from."""
    if output_size is None or repeats.numel() == 0:
        return NotImplemented
    ends = repeats.cumsum(0)
    _assert(ends[-1] == output_size)
    return torch.searchsorted(ends, torch.arange(output_size), right=True).to(repeats.dtype)


def _assert(condition: Tensor, message: str = "") -> None:
    """A condition that is false becomes an index that is out of bounds."""
    torch.zeros(1).index_select(0, (condition == 0).long().view(1))


_OWN: dict[str, Callable[..., Any]] = {
    "aten.bincount.default": _bincount,
    "aten.repeat_interleave.Tensor": _repeat_interleave,
    "aten._assert_async.default": _assert,
    "aten._assert_async.msg": _assert,
}
