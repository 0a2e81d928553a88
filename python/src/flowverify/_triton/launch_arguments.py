"""The values of a launch, as one argument for each parameter of the kernel's IR."""

import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
import torch
from triton.runtime.jit import TensorWrapper

from . import memory
from .memory import Tensor
from .rank import current

_FLOATS = {"fp16": np.float16, "bf16": ml_dtypes.bfloat16, "fp32": np.float32, "f32": np.float32, "fp64": np.float64}
_ELEMENTS = {
    **{f"{kind}{bits}": f"{kind}{bits}" for kind in "iu" for bits in (8, 16, 32, 64)},
    **{"fp16": "f16", "bf16": "bf16", "fp32": "f32", "fp64": "f64", "fp8e4nv": "e4m3", "fp8e5": "e5m2"},
}


@dataclass(frozen=True)
class Argument:
    name: str
    value: Any
    """As the manifest has it."""
    tensor: Tensor | None = None


def check_grid(kernel: str, grid: Sequence[Any]) -> list[int]:
    try:
        sizes = [operator.index(size) for size in grid]
    except TypeError:
        current().refuse(f"the grid of the kernel {kernel} is {tuple(grid)}, and its sizes must be integers")
    limits = (2**31 - 1, 65535, 65535) if current().target.startswith("cuda") else (2**31 - 1,) * 3
    if not all(0 <= size <= limit for size, limit in zip(sizes, limits, strict=False)):
        current().refuse(f"the grid of the kernel {kernel} is {tuple(sizes)}, and a GPU takes sizes from 0 to {limits}")
    return sizes


def flatten(kernel: str, signature: Mapping[str, Any], values: Sequence[Any]) -> list[Argument]:
    """The signature gives Triton's type for each of the values, constants included."""
    if len(values) != len(signature):
        current().refuse(f"the kernel {kernel} takes {len(signature)} arguments with its constants, not {len(values)}")
    pairs = zip(signature.items(), values, strict=True)
    return [argument for (name, kind), value in pairs for argument in _arguments(kernel, name, kind, value)]


def let_escape(tensors: Iterable[Tensor]) -> None:
    for tensor in tensors:
        memory.allocation_of(tensor).escaped = True


def _arguments(kernel: str, name: str, kind: Any, value: Any) -> Iterator[Argument]:
    if isinstance(kind, tuple):
        for position, pair in enumerate(zip(kind, value, strict=True)):
            yield from _arguments(kernel, f"{name}[{position}]", *pair)
    elif kind.startswith("*"):
        yield _pointer(kernel, name, value)
    elif kind.startswith("tensordesc<"):
        yield from _descriptor(kernel, name, kind.removeprefix("tensordesc<").partition("[")[0], value)
    elif kind in _FLOATS:
        with np.errstate(over="ignore"):
            yield Argument(name, int.from_bytes(np.array(float(value), _FLOATS[kind]).tobytes(), "little"))
    elif kind in ("i1", "u1"):
        yield Argument(name, int(bool(value)))
    elif kind[0] in "iu":
        yield Argument(name, _as_signed(operator.index(value), 64))
    elif kind != "constexpr":
        current().refuse(f"the argument {name} of the kernel {kernel} is a {kind}, which cannot be recorded")


def _as_signed(number: int, bits: int) -> int:
    half = 1 << bits - 1
    return (number + half) % (2 * half) - half


def _pointer(kernel: str, name: str, value: Any) -> Argument:
    while isinstance(value, TensorWrapper):
        value = value.base
    if not isinstance(value, torch.Tensor):
        return Argument(name, int(value.data_ptr() if hasattr(value, "data_ptr") else value or 0))
    if not current().is_on_device(value):
        current().refuse(f'the argument {name} of the kernel {kernel} is a tensor on the CPU, and must be on "cuda"')
    return Argument(name, current().address_of(value), value)


def _descriptor(kernel: str, name: str, element: str, descriptor: Any) -> Iterator[Argument]:
    """The IR has the descriptor's sizes and strides as parameters of their own, after it."""
    if element not in _ELEMENTS or getattr(descriptor, "round_f32_to_tf32", False):
        what = "round_f32_to_tf32" if element in _ELEMENTS else f"elements of {element}"
        current().refuse(f"the descriptor {name} of the kernel {kernel} has {what}, which cannot be recorded")
    base = _pointer(kernel, name, descriptor.base)
    shape, strides = [int(size) for size in descriptor.shape], [int(stride) for stride in descriptor.strides]
    view = {"address": base.value, "type": _ELEMENTS[element], "shape": shape, "strides": strides}
    yield Argument(name, {"view": view, "padding": getattr(descriptor, "padding", "zero")}, base.tensor)
    yield from (Argument(name, number) for number in (*shape, *strides))
