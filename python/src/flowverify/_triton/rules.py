"""How PyTorch's operations become steps: the table, with the rules for copies and for elementwise operations.

A rule has the name of an operation of ATen's, and serves its in-place and `out=` forms too. It gets the tensor to
write, or a tuple of them, and then the operation's arguments, with their defaults. It writes that tensor last, since in
place it is also an operand.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch

from . import emit, memory, rules_indexing, rules_reducing
from .emit import Operand
from .memory import Tensor

Rule = Callable[..., object]

_SAME_NAME = """abs sign relu floor ceil trunc reciprocal sqrt rsqrt exp exp2 expm1 log log2 log10 log1p sigmoid erf
    erfc sin cos tan sinh cosh tanh floor_divide remainder fmod maximum minimum copysign hypot gcd fmax fmin"""
_ARITHMETIC = {
    **{name: name for name in _SAME_NAME.split()},
    **{f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")},
    **{f"bitwise_{name}": f"bitwise_{name}" for name in ("and", "or", "xor")},
    **{"neg": "negative", "sgn": "sign", "mul": "multiply", "pow": "power", "bitwise_not": "invert"},
    **{"bitwise_left_shift": "left_shift", "bitwise_right_shift": "right_shift", "leaky_relu": "leaky_relu"},
    **{"__lshift__": "left_shift", "__rshift__": "right_shift"},
    **{"__ilshift__": "left_shift", "__irshift__": "right_shift", "clamp_min": "maximum", "clamp_max": "minimum"},
}
_ON_TRUTH_VALUES = {
    **dict.fromkeys(("add", "maximum", "bitwise_or"), "logical_or"),
    **dict.fromkeys(("multiply", "minimum", "bitwise_and"), "logical_and"),
    **{"bitwise_xor": "logical_xor", "invert": "logical_not"},
}
_PREDICATES = {
    **{"eq": "equal", "ne": "not_equal", "lt": "less", "le": "less_equal", "gt": "greater", "ge": "greater_equal"},
    **{name: name for name in ("logical_and", "logical_or", "logical_xor", "logical_not", "isnan", "isinf", "signbit")},
}


def _common_type(operands: Sequence[Operand]) -> Any:
    return torch.result_type(*operands) if len(operands) == 2 else operands[0].dtype


def _arithmetic(operation: str, out: Tensor, *operands: Operand) -> None:
    working = _common_type(operands)
    if out.dtype.is_floating_point and not working.is_floating_point:
        working = out.dtype
    if any(memory.find(each) is None and emit.number(float(each), working).item() != each for each in operands):
        working = emit.widened(working)  # PyTorch does not round a number to the type of a narrow tensor.
    if working == torch.bool:
        operation = _ON_TRUTH_VALUES.get(operation, operation)
    emit.elementwise(operation, operands, out, working)


def _predicate(operation: str, out: Tensor, *operands: Operand) -> None:
    emit.elementwise(operation, operands, out, _common_type(operands), torch.bool)


def _add(operation: str, out: Tensor, a: Operand, b: Operand, alpha: Any = 1) -> None:
    if alpha != 1:
        is_on_device = memory.find(b) is not None
        b = emit.apply("multiply", [b, alpha], emit.widened(out.dtype)) if is_on_device else b * alpha
    _arithmetic(operation, out, a, b)


def _divide(out: Tensor, a: Operand, b: Operand, rounding_mode: str | None = None) -> None:
    if rounding_mode != "trunc":
        _arithmetic("floor_divide" if rounding_mode else "divide", out, a, b)
    elif (working := _common_type([a, b])).is_floating_point:
        emit.elementwise("trunc", [emit.apply("divide", [a, b], working)], out, working)
    else:
        multiple = emit.apply("subtract", [a, emit.apply("fmod", [a, b], working)], working)
        emit.elementwise("floor_divide", [multiple, b], out, working)


def _round(out: Tensor, x: Tensor, decimals: int = 0) -> None:
    emit.compute("round", [x], out, x.dtype, decimals=decimals)


def _where(out: Tensor, condition: Tensor, a: Operand, b: Operand) -> None:
    emit.compute("where", [emit.on_device(condition), emit.typed(a, out.dtype), emit.typed(b, out.dtype)], out)


def _clamp(out: Tensor, x: Tensor, low: Operand, high: Operand) -> None:
    if low is None or high is None:
        _arithmetic("minimum" if low is None else "maximum", out, x, high if low is None else low)
    else:
        emit.elementwise("clip", [x, low, high], out, out.dtype)


def _extreme(name: str, out: Any, x: Tensor, *more: Any) -> None:
    """`max` and `min` take one tensor, two tensors, or a tensor and an axis."""
    if more and isinstance(more[0], torch.Tensor):
        _arithmetic(f"{name}imum", out, x, more[0])
    else:
        rules_reducing.extreme(name, out, x, *more)


def _cat(out: Tensor, tensors: Sequence[Tensor], dim: int) -> None:
    start = 0
    for tensor in tensors:
        if tensor.numel() > 0:
            emit.copy(out.narrow(dim, start, tensor.shape[dim]), tensor)
            start += tensor.shape[dim]


def _triangle(operation: str, out: Tensor, x: Tensor, diagonal: int) -> None:
    emit.compute(operation, [x, emit.typed(diagonal, torch.int32)], out)


RULES: dict[str, Rule] = {
    **{name: partial(_arithmetic, operation) for name, operation in _ARITHMETIC.items()},
    **{name: partial(_predicate, operation) for name, operation in _PREDICATES.items()},
    **dict.fromkeys(("clone", "_to_copy"), lambda out, x, *_, **__: emit.copy(out, x)),
    **dict.fromkeys(("copy", "fill"), lambda out, _, source, *__: emit.copy(out, source)),
    **{name: partial(_extreme, name) for name in ("max", "min")},
    **{name: partial(_triangle, name) for name in ("triu", "tril")},
    "add": partial(_add, "add"),
    "sub": partial(_add, "subtract"),
    "rsub": lambda out, a, b, alpha=1: _add("subtract", out, b, a, alpha),
    "div": _divide,
    "round": _round,
    "where": _where,
    "masked_fill": lambda out, x, mask, value: _where(out, mask, value, x),
    "clamp": _clamp,
    "cat": _cat,
    **rules_reducing.RULES,
    **rules_indexing.RULES,
}
