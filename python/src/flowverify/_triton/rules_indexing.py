"""The rules for gathers and scatters. An update is made in place, so it touches only the elements that it names."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch

from . import emit, memory
from .emit import Operand, Unrecordable
from .memory import Tensor


def _index_select(out: Tensor, x: Tensor, axis: int, indices: Tensor) -> None:
    x, indices, out = torch.atleast_1d(emit.on_device(x), emit.on_device(indices), out)
    emit.compute("take", [x, indices], out, axis=axis % x.dim())


def _lanes(x: Tensor, axis: int, indices: Tensor) -> Tensor:
    """The part of `x` that has lanes along the axis for these indices."""
    return x[tuple(slice(None if each == axis else size) for each, size in enumerate(indices.shape))]


def _gather(out: Tensor, x: Tensor, axis: int, indices: Tensor, **_: Any) -> None:
    x, indices, out = torch.atleast_1d(emit.on_device(x), emit.on_device(indices), out)
    axis %= x.dim()
    emit.compute("take_along_axis", [_lanes(x, axis, indices), indices], out, axis=axis)


def _scatter(out: Tensor, x: Tensor, axis: int, indices: Tensor, values: Operand, reduce: str = "set") -> None:
    out, indices = torch.atleast_1d(emit.copy(out, x), emit.on_device(indices))
    values = emit.on_device(values, out.dtype)
    values = values[tuple(map(slice, indices.shape))] if values.dim() else values.expand(indices.shape)
    axis %= out.dim()
    lanes = _lanes(out, axis, indices)
    if indices.numel() > 0:
        emit.compute("put_along_axis", [lanes, indices, values], lanes, axis=axis, reduce=reduce)


def _scatter_reduce(
    out: Tensor, x: Tensor, axis: int, indices: Tensor, values: Tensor, reduce: str, *, include_self: bool
) -> None:
    if reduce not in ("sum", "prod"):
        raise Unrecordable(f'with the reduction "{reduce}"')
    if not include_self:
        _scatter(out, x, axis, indices, int(reduce == "prod"))
    _scatter(out, x if include_self else out, axis, indices, values, "add" if reduce == "sum" else "multiply")


def _index_add(out: Tensor, x: Tensor, axis: int, indices: Tensor, values: Tensor, alpha: Any) -> None:
    values = emit.on_device(values) if alpha == 1 else emit.apply("multiply", [values, alpha], out.dtype)
    out, indices, values = torch.atleast_1d(emit.copy(out, x), emit.on_device(indices), values)
    emit.compute("index_add", [out, indices, values], out, axis=axis % out.dim())


def _by_axis(x: Tensor, indices: Sequence[Tensor | None]) -> dict[int, Tensor]:
    """The indices for each axis that has some, counted from its start."""
    result = {}
    for axis, each in enumerate(indices):
        if each is None:
            continue
        if each.dtype in (torch.bool, torch.uint8):
            raise Unrecordable("with a mask as an index")
        each = emit.on_device(each, torch.int64)
        is_negative = emit.apply("less", [each, 0], torch.int64, torch.bool)
        from_end = emit.apply("add", [each, x.shape[axis]], torch.int64)
        result[axis] = emit.compute("where", [is_negative, from_end, each], emit.new(each.shape, torch.int64))
    return result


def _indexed_first(tensor: Tensor, axes: Sequence[int], count: int) -> Tensor:
    """The result of indexing these axes, with the `count` axes that the indices make moved to the front."""
    are_adjacent = axes[-1] - axes[0] == len(axes) - 1
    return tensor.movedim([*range(axes[0], axes[0] + count)], [*range(count)]) if are_adjacent and count else tensor


def _index(out: Tensor, x: Tensor, indices: Sequence[Tensor | None]) -> None:
    by_axis = _by_axis(x, indices)
    axes = list(by_axis)
    flat = by_axis[axes[0]]
    for axis in axes[1:]:
        # An index past its own axis must stay outside once the axes are joined.
        inside = _checked(by_axis[axis], x.shape[axis])
        flat = emit.apply("add", [emit.apply("multiply", [flat, x.shape[axis]], torch.int64), inside], torch.int64)
    leading = emit.on_device(x).movedim(axes, [*range(len(axes))])
    joined = emit.reshaped(leading, [math.prod(leading.shape[: len(axes)]), *leading.shape[len(axes) :]])
    emit.compute("take", [joined, flat], _indexed_first(out, axes, flat.dim()), axis=0)


def _checked(indices: Tensor, size: int) -> Tensor:
    """The same indices, through a step that reports any that is not below `size`."""
    all_indices = emit.on_device(torch.arange(size, device="cpu"))
    return emit.compute("take", [all_indices, indices], emit.new(indices.shape, torch.int64), axis=0)


def _index_put(out: Tensor, x: Tensor, indices: Sequence[Tensor | None], values: Operand, add: bool, *_: Any) -> None:
    mask = indices[0]
    if len(indices) == 1 and mask is not None and mask.dtype == torch.bool and values.numel() == 1 and not add:
        mask = emit.on_device(mask)[(..., *[None] * (x.dim() - mask.dim()))]
        emit.compute("where", [mask, emit.typed(values.view([]), out.dtype), x], out)
        return
    by_axis = _by_axis(x, indices)
    axes, positions = list(by_axis), torch.broadcast_tensors(*by_axis.values())
    leading = emit.copy(out, x).movedim(axes, [*range(len(axes))])
    rest, count = list(leading.shape[len(axes) :]), positions[0].dim()
    before = axes[0] if axes[-1] - axes[0] == len(axes) - 1 else 0
    shape = [*rest[:before], *positions[0].shape, *rest[before:]]
    values = emit.on_device(values, out.dtype)
    values = _indexed_first(values[(0,) * (values.dim() - len(shape))].expand(shape), axes, count)
    if values.numel() > 0:
        emit.compute("index_put", [leading, values, *positions], leading, accumulate=int(add))


def _put_slices(out: Tensor, x: Tensor, axis: int, indices: Tensor, values: Operand) -> None:
    values = values if memory.find(values) is not None else emit.on_device(values, out.dtype)
    _index_put(out, x, [*[None] * (axis % x.dim()), indices], values, False)


def _flip(out: Tensor, x: Tensor, axes: Sequence[int]) -> None:
    for axis in axes if x.dim() else ():
        backwards = emit.on_device(torch.arange(x.shape[axis] - 1, -1, -1, device="cpu"))
        x = emit.compute("take", [x, backwards], emit.new(x.shape, x.dtype), axis=axis % x.dim())
    emit.copy(out, x)


RULES: dict[str, Callable[..., object]] = {
    "index_select": _index_select,
    "embedding": lambda out, x, indices, *_: emit.compute("take", [x, emit.on_device(indices)], out, axis=0),
    "gather": _gather,
    "scatter": _scatter,
    "scatter_add": partial(_scatter, reduce="add"),
    "scatter_reduce": _scatter_reduce,
    "index_add": _index_add,
    **dict.fromkeys(("index", "_unsafe_index"), _index),
    **dict.fromkeys(("index_put", "_index_put_impl"), _index_put),
    **dict.fromkeys(("index_copy", "index_fill"), _put_slices),
    "flip": _flip,
}
