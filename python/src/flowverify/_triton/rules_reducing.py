"""The rules for reductions, scans, matrix products and sorts."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch

from . import emit
from .emit import Unrecordable
from .memory import Tensor

Axes = int | Sequence[int] | None


def _along_one_axis(x: Tensor, axes: Axes) -> tuple[Tensor, int]:
    """The tensor with the axes to reduce made into one, and which that is. No axes stand for all."""
    listed = [axes] if isinstance(axes, int) else axes or range(x.dim())
    reduced = sorted(axis % x.dim() for axis in listed) if x.dim() else []
    if len(reduced) == 1:
        return x, reduced[0]
    kept = [axis for axis in range(x.dim()) if axis not in reduced]
    shape = [*(x.shape[axis] for axis in kept), math.prod(x.shape[axis] for axis in reduced)]
    return emit.reshaped(x.permute([*kept, *reduced]), shape), len(kept)


def _reduce(operation: str, out: Tensor, x: Tensor, axes: Axes, result: Any) -> None:
    x, axis = _along_one_axis(x, axes)
    emit.compute(operation, [x], out.view([*x.shape[:axis], *x.shape[axis + 1 :]]), result, axis=axis)


def _summed_as(dtype: Any) -> Any:
    return dtype if dtype.is_floating_point or dtype.itemsize >= 4 else torch.int32


def _total(operation: str, out: Tensor, x: Tensor, axes: Axes = None, *_: Any, **__: Any) -> None:
    _reduce(operation, out, emit.on_device(x, out.dtype), axes, _summed_as(out.dtype))


def _reduction(operation: str, result: Any, out: Tensor, x: Tensor, axes: Axes = None, *_: Any) -> None:
    _reduce(operation, out, x, axes, result or x.dtype)


def extreme(name: str, out: Any, x: Tensor, axis: int | None = None, *_: Any) -> None:
    if axis is None:
        _reduce(name, out, x, None, x.dtype)
    else:
        _reduce(f"arg{name}", out[1], x, axis, torch.int32)
        _reduce(name, out[0], x, axis, x.dtype)


def _variance(out: Tensor, x: Tensor, axes: Axes, *, correction: Any, keepdim: bool) -> None:
    working = emit.widened(x.dtype)
    x, axis = _along_one_axis(emit.on_device(x, working), axes)
    mean, total = (emit.new([*x.shape[:axis], 1, *x.shape[axis + 1 :]], working) for _ in range(2))
    deviation = emit.apply("subtract", [x, emit.compute("mean", [x], mean, axis=axis, keepdims=1)], working)
    emit.compute("sum", [emit.apply("multiply", [deviation, deviation], working)], total, axis=axis, keepdims=1)
    count = max(x.shape[axis] - (1 if correction is None else correction), 0)
    emit.elementwise("divide", [total.view(out.shape), count], out, working)


def _scan(operation: str, out: Tensor, x: Tensor, axis: int, **_: Any) -> None:
    x, out = torch.atleast_1d(emit.on_device(x, out.dtype), out)
    emit.compute(operation, [x], out, _summed_as(out.dtype), axis=axis % x.dim())


def _product(out: Tensor, a: Tensor, b: Tensor, *_: Any) -> None:
    emit.compute("matmul", [emit.on_device(a), emit.on_device(b)], out)


def _add_product(out: Tensor, addend: Tensor, a: Tensor, b: Tensor, *_: Any, beta: Any, alpha: Any) -> None:
    working = emit.widened(out.dtype)
    product = emit.compute("matmul", [emit.on_device(a), emit.on_device(b)], emit.new(out.shape, working))
    if alpha != 1:
        product = emit.apply("multiply", [product, alpha], working)
    if beta == 0:  # The addend is then not read, and may hold anything.
        emit.copy(out, product)
    else:
        scaled = addend if beta == 1 else emit.apply("multiply", [addend, beta], working)
        emit.elementwise("add", [product, scaled], out, working)


def _scaled_product(out: Tensor, a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor, bias: Any, *_: Any) -> None:
    is_by_row = tuple(scale_a.shape) == (len(a), 1) and tuple(scale_b.shape) == (1, b.shape[1])
    if scale_a.dtype != torch.float32 or not (is_by_row or scale_a.numel() == scale_b.numel() == 1):
        raise Unrecordable("with scales for blocks")
    if out.itemsize == 1:
        raise Unrecordable("with a result of 8 bits")
    result = emit.compute("matmul", [a, b], emit.new(out.shape, torch.float32))
    for scale in (scale_a, scale_b):
        result = emit.apply("multiply", [result, scale], torch.float32)
    emit.copy(out, result if bias is None else emit.apply("add", [result, bias], torch.float32))


def _count(out: Tensor, comparison: str, a: Tensor, b: Tensor) -> None:
    """How often the comparison holds along the last axis."""
    _reduce("sum", out, emit.apply(comparison, [a, b], torch.result_type(a, b), torch.bool), -1, torch.int32)


def _histogram(out: Tensor, x: Tensor, bins: int, low: Any, high: Any) -> None:
    if low >= high:
        raise Unrecordable("without its bounds")
    x, working = emit.reshaped(x, [-1]), emit.widened(x.dtype) if x.is_floating_point() else torch.int64
    scaled = emit.apply("multiply", [emit.apply("subtract", [x, low], working), bins], working)
    position = emit.apply("floor_divide", [scaled, high - low], working)
    # The last bin holds its upper bound too.
    position = emit.apply("subtract", [position, emit.apply("equal", [x, high], working, torch.bool)], working)
    _count(out, "equal", position, torch.arange(bins, dtype=working, device="cpu")[:, None])


def _search(out: Tensor, ordered: Tensor, values: Any, *, right: bool, side: Any, **_: Any) -> None:
    """The position is the number of elements that come before, so it needs no `sorter`."""
    values = values if isinstance(values, torch.Tensor) else emit.on_device(values, torch.result_type(ordered, values))
    rows = ordered if ordered.dim() == 1 else ordered.unsqueeze(-2)
    _count(out, "less_equal" if right or side == "right" else "less", rows, values.unsqueeze(-1))


def _take_in_order(out: tuple[Tensor, Tensor], x: Tensor, axis: int, descending: bool) -> None:
    """Gives as many values and positions as `out` has room for."""
    x, values, positions = torch.atleast_1d(x, *out)
    axis %= x.dim()
    order = emit.compute("argsort", [x], emit.new(x.shape, torch.int32), axis=axis, descending=int(descending))
    first = order.narrow(axis, 0, values.shape[axis])
    emit.copy(positions, first)
    emit.compute("take_along_axis", [x, first], values, axis=axis)


def _sort(out: tuple[Tensor, Tensor], x: Tensor, dim: int = -1, descending: bool = False, **_: Any) -> None:
    _take_in_order(out, x, dim, descending)


RULES: dict[str, Callable[..., object]] = {
    **{name: partial(_total, name) for name in ("sum", "prod", "mean")},
    **{f"a{name}": partial(_reduction, name, None) for name in ("max", "min")},
    **{name: partial(_reduction, name, torch.bool) for name in ("any", "all")},
    **{name: partial(_reduction, name, torch.int32) for name in ("argmax", "argmin")},
    **{name: partial(_scan, name) for name in ("cumsum", "cumprod")},
    **dict.fromkeys(("mm", "bmm", "_int_mm"), _product),
    **dict.fromkeys(("addmm", "baddbmm"), _add_product),
    "mv": lambda out, a, b: _product(out[:, None], a, b[:, None]),
    "dot": lambda out, a, b: _product(out[None, None], a[None], b[:, None]),
    "_scaled_mm": _scaled_product,
    "histc": _histogram,
    "searchsorted": _search,
    "var": _variance,
    "sort": _sort,
    "topk": lambda out, x, k, dim, largest, _: _take_in_order(out, x, dim, largest),
}
