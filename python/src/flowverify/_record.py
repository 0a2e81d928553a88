"""`record`: a PyPTO kernel and its data to a recording."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from . import _data, _folder, _recording, _tolerance
from ._data import Golden, Inputs, RankData
from ._error import Error
from ._pypto.kernel import Argument, Graphs, Kernel
from ._pypto.notes import Group
from ._tensors import Array, describe

Groups = Mapping[str, Sequence[Sequence[int]]]
"""For each group's name, a partition of the ranks."""


def record(
    kernel: Any,
    folder: str | os.PathLike[str],
    *,
    inputs: Inputs,
    golden: Golden | None = None,
    ranks: int = 1,
    params: Mapping[str, Any] | None = None,
    groups: Groups | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    rms: float | None = None,
) -> Path:
    """Compiles a `pypto.frontend.jit` kernel once, without a device, and writes its recording.

    Args:
        kernel: The decorated function.
        folder: Where to write. A recording that is already there is replaced, and nothing else ever is.
        inputs: `inputs(rank)` gives that rank's tensors by argument name. An output that is left out, on every
            rank, starts unwritten and is shaped like its golden.
        golden: `golden(rank, inputs)` gives that rank's expected outputs by name, from the list of all ranks' inputs.
        ranks: How many ranks run the kernel.
        params: The kernel's arguments that are not tensors.
        groups: For each group that is smaller than `ranks`, its name and the ranks of each part.
        rtol: Relative tolerance. The program chooses one for each output if it is left out.
        atol: Absolute tolerance, likewise.
        rms: A bound on each output's root-mean-square error, in units of its type's rounding.

    Returns:
        The folder, as an absolute path.

    Raises:
        Error: The arguments do not fit the kernel, the folder cannot be replaced, or PyPTO is missing, unsupported or
            rejects the kernel.
    """
    target = Path(os.path.realpath(folder))
    tolerance = _tolerance.given(rtol, atol, rms)
    _folder.check(target, _recording.replaceable)
    with _folder.drafting() as draft:
        write(
            kernel, draft, inputs=inputs, golden=golden, ranks=ranks, params=params, groups=groups, tolerance=tolerance
        )
        _folder.replace(target, _recording.replaceable, draft)
    return target


def write(
    kernel: Any,
    folder: Path,
    *,
    inputs: Inputs,
    ranks: int,
    tolerance: Mapping[str, float],
    golden: Golden | None = None,
    params: Mapping[str, Any] | None = None,
    groups: Groups | None = None,
) -> None:
    """Writes the recording into an empty folder, whose path is absolute."""
    jit = Kernel(kernel)
    given = _data.gather(ranks, inputs, golden)
    data = [_complete(own, rank, jit) for rank, own in enumerate(given)]
    for argument in jit.arguments:
        _check_same_on_all_ranks(argument, [own.inputs[argument.name] for own in data])

    graphs = jit.compile(list(data[0].inputs.values()), params or {}, folder)
    manifest = {
        "format": _recording.FORMAT,
        "version": 1,
        "producer": jit.producer,
        "kernel": jit.name,
        **({"chip": graphs.chip} if graphs.chip else {}),
        "ranks": ranks,
        "groups": _partitions(graphs.groups, groups or {}, ranks),
        "arguments": _arguments(jit.arguments, graphs, given[0]),
        **({"tolerance": tolerance} if tolerance else {}),
        "data": [path.relative_to(folder).as_posix() for path in _data.write(data, folder / "data")],
        "control": graphs.control,
        "stages": graphs.stages,
    }
    (folder / _recording.MANIFEST).write_text(json.dumps(manifest) + "\n")


def _complete(own: RankData, rank: int, kernel: Kernel) -> RankData:
    """The rank's data with an input for every argument, in the kernel's order. Zeros stand for those left out."""
    names = [argument.name for argument in kernel.arguments]
    for role, tensors in (("inputs", own.inputs), ("golden", own.goldens)):
        if unknown := [name for name in tensors if name not in names]:
            raise Error(f"{role} of rank {rank}: {kernel.name} has no tensor {unknown[0]!r}, only {', '.join(names)}")
    inputs = {name: np.zeros_like(golden) for name, golden in own.goldens.items()} | own.inputs
    if missing := [name for name in names if name not in inputs]:
        raise Error(f"rank {rank} has neither an input nor a golden for {missing[0]!r} of {kernel.name}")
    for name, golden in own.goldens.items():
        if golden.shape != inputs[name].shape:
            raise Error(f"golden of rank {rank}: {name!r} is {describe(golden)}, its input {describe(inputs[name])}")
    return RankData({name: inputs[name] for name in names}, own.goldens)


def _check_same_on_all_ranks(argument: Argument, tensors: Sequence[Array]) -> None:
    """The kernel is compiled once, for rank 0's tensors."""

    def compiled_for(tensor: Array) -> tuple[str, list[int]]:
        return tensor.dtype.name, [-1 if axis in argument.dynamic_axes else n for axis, n in enumerate(tensor.shape)]

    for rank, tensor in enumerate(tensors):
        if compiled_for(tensor) != compiled_for(tensors[0]):
            raise Error(
                f"{argument.name!r} is {describe(tensors[0])} on rank 0 but {describe(tensor)} on rank {rank}; "
                "only dynamic axes may differ between ranks"
            )


def _arguments(arguments: Sequence[Argument], graphs: Graphs, given: RankData) -> list[dict[str, Any]]:
    entries = []
    for argument, slots in zip(arguments, graphs.slots, strict=True):
        entry: dict[str, Any] = {"name": argument.name, "slots": slots}
        if argument.nz:
            entry["format"] = "nz"
        if argument.name not in given.inputs:
            entry["unwritten"] = True
        entries.append(entry)
    return entries


def _partitions(used: Sequence[Group], given: Groups, ranks: int) -> list[list[list[int]]]:
    """A partition of the ranks for each group index."""
    names = [group.name for group in used]
    if unknown := [name for name in given if name not in names]:
        raise Error(f"groups names {unknown[0]!r}, but the kernel uses {names or 'no group'}")
    everyone = list(range(ranks))
    partitions = [[everyone] for _ in range(max((group.index + 1 for group in used), default=0))]
    for group in used:
        parts = [[int(rank) for rank in part] for part in given.get(group.name, [everyone])]
        if sorted(rank for part in parts for rank in part) != everyone:
            raise Error(f"group {group.name!r}: {parts} must hold each of the ranks 0 to {ranks - 1} once")
        if wrong := [part for part in parts if group.size not in (None, len(part))]:
            raise Error(
                f"the kernel gives group {group.name!r} {group.size} ranks, but it would have {wrong[0]}; "
                f"change ranks, or split them with groups={{{group.name!r}: [[...], [...]]}}"
            )
        partitions[group.index] = parts
    return partitions
