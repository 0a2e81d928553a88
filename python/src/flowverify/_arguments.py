"""Fitting what a user gave to the arguments of a kernel."""

from collections.abc import Sequence

import numpy as np

from ._data import Launch, RankData
from ._error import Error
from ._gather import why_not_drawn
from ._tensors import Array, Declared, describe


def complete(launch: Launch, kernel: str, declared: Sequence[Declared]) -> Launch:
    """The data with an input for every argument, in the kernel's order. Zeros stand for the outputs left out."""
    return [_complete(own, rank, kernel, {each.name: each for each in declared}) for rank, own in enumerate(launch)]


def check_golden(name: str, golden: Array, start: Array, place: str, noun: str = "its input") -> None:
    """A golden may lack the last rows of its output."""
    if golden.ndim != start.ndim or golden.shape[1:] != start.shape[1:] or golden.shape[:1] > start.shape[:1]:
        raise Error(f"{place}: {name!r} is {describe(golden)}, {noun} {describe(start)}")


def check_one_compilation_serves(declared: Sequence[Declared], data: dict[str, RankData]) -> None:
    """`data` is by the words that say whose it is. The kernel is compiled for the first."""
    (first_owner, first), *others = data.items()
    for argument in declared:
        expected = first.inputs[argument.name]
        for owner, own in others:
            tensor = own.inputs[argument.name]
            if _compiled_for(tensor, argument) != _compiled_for(expected, argument):
                raise Error(
                    f"{argument.name!r} is {describe(expected)} {first_owner} but {describe(tensor)} {owner}; "
                    "only dynamic axes may differ between launches, and between ranks that have the same params"
                )


def _complete(own: RankData, rank: int, kernel: str, declared: dict[str, Declared]) -> RankData:
    for role, tensors in (("inputs", own.inputs), ("golden", own.goldens)):
        if unknown := [name for name in tensors if name not in declared]:
            raise Error(f"{role} of rank {rank}: {kernel} has no tensor {unknown[0]!r}, only {', '.join(declared)}")
    left_out = (name for name in own.goldens if name not in own.inputs)
    inputs = own.inputs | {name: _start_of(declared[name], own.goldens[name]) for name in left_out}
    if missing := [name for name in declared if name not in inputs]:
        cause = why_not_drawn(missing[0], declared)
        raise Error(f"rank {rank} has neither an input nor a golden for {missing[0]!r} of {kernel}: {cause}")
    for name, golden in own.goldens.items():
        check_golden(name, golden, inputs[name], f"golden of rank {rank}")
    return RankData({name: inputs[name] for name in declared}, own.goldens)


def _start_of(output: Declared, golden: Array) -> Array:
    """The golden gives only what the kernel does not, since it may be of a wider type or have fewer rows."""
    shape = golden.shape if output.shape is None or output.dynamic_axes else output.shape
    return np.zeros(shape, golden.dtype if output.dtype is None else output.dtype)


def _compiled_for(tensor: Array, argument: Declared) -> tuple[str, list[int]]:
    return tensor.dtype.name, [-1 if axis in argument.dynamic_axes else n for axis, n in enumerate(tensor.shape)]
