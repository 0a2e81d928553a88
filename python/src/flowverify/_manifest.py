"""Writing a recording, from compiled graphs and data."""

import json
import shutil
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from . import _data
from ._data import Launch, RankData
from ._error import Error
from ._graphs import Argument, Graphs
from ._groups import Partitions
from ._recording import FORMAT, MANIFEST, VERSION
from ._tensors import Array, describe
from ._tolerance import Tolerance

Manifest = dict[str, Any]


@dataclass(frozen=True)
class Data:
    """All of a recording that does not come from the compiler."""

    launches: Sequence[Launch]
    """A rank has an input for each argument of its own kernel."""
    unwritten: Collection[str] = ()
    same_as: Mapping[str, str] = field(default_factory=dict)
    """For an argument that is one memory with an earlier one, that one."""
    tolerance: Tolerance = field(default_factory=Tolerance)


def write(folder: Path, graphs: Sequence[Graphs], groups: Partitions, data: Data) -> None:
    """Fills an empty folder. `graphs` has an entry for each rank."""
    first = graphs[0]
    ranks_of: dict[bytes, list[int]] = {}
    if any(own is not first for own in graphs):
        for rank, own in enumerate(graphs):
            ranks_of.setdefault(own.digest, []).append(rank)
    if len(ranks_of) > 1:
        names = dict.fromkeys(argument.name for own in graphs for argument in own.arguments)
        program: Manifest = {
            "kernel": "+".join(dict.fromkeys(own.kernel for own in graphs)),
            "arguments": [{"name": name} for name in names],
            "variants": [
                {"ranks": ranks} | _add_graphs(graphs[ranks[0]], folder, f"-rank{ranks[0]}")
                for ranks in ranks_of.values()
            ],
        }
    else:
        program = _add_graphs(first, folder, "")
    chip = {"chip": first.chip} if first.chip else {}
    heading = {"format": FORMAT, "producer": first.producer, **chip, "ranks": len(graphs), "groups": groups}
    write_with_data(folder, heading | program, data)


def write_with_data(folder: Path, manifest: Manifest, data: Data) -> None:
    """Writes the data files and the manifest. Whatever that says about data already is replaced."""
    names = [argument["name"] for argument in manifest["arguments"]]
    if unknown := [name for name in data.tolerance.by_output if name not in names]:
        raise Error(f"tolerance names {unknown[0]!r}, but {manifest['kernel']} has only {', '.join(names)}")
    first, *later = _write_launches(folder, data.launches, names)
    replaced = {
        "version": VERSION,
        "arguments": [_with_data(argument, data) for argument in manifest["arguments"]],
        "tolerance": manifest.get("tolerance", {}) | dict(data.tolerance.general),
        "data": first,
        "later_data": later,
    }
    whole = {
        key: value for key, value in (manifest | replaced).items() if value or key not in ("tolerance", "later_data")
    }
    (folder / MANIFEST).write_text(json.dumps(whole) + "\n")


def _add_graphs(graphs: Graphs, folder: Path, suffix: str) -> Manifest:
    """Copies the files, with `suffix` in the name of each stage's."""
    renamed = _add_sources(graphs.folder / "sources", folder / "sources", suffix)
    (folder / "stages").mkdir(exist_ok=True)
    stages = []
    for stage in graphs.stages:
        if "file" not in stage:
            stages.append(stage)
            continue
        text = (graphs.folder / stage["file"]).read_bytes()
        for old, new in renamed.items():
            text = text.replace(f'"file":{json.dumps(old)}'.encode(), f'"file":{json.dumps(new)}'.encode())
        stages.append(stage | {"file": stage["file"].removesuffix(".json") + suffix + ".json"})
        (folder / stages[-1]["file"]).write_bytes(text)
    arguments = list(map(_entry, graphs.arguments))
    return {"kernel": graphs.kernel, "arguments": arguments, "control": graphs.control, "stages": stages}


def _add_sources(sources: Path, folder: Path, suffix: str) -> dict[str, str]:
    """Gives the new name of each file whose own is taken by another rank's file."""
    renamed = {}
    for source in sorted(sources.glob("*")):
        copy = folder / source.name
        if copy.exists() and copy.read_bytes() != source.read_bytes():
            copy = copy.with_stem(copy.stem + suffix)
            renamed[source.name] = copy.name
        folder.mkdir(exist_ok=True)
        shutil.copyfile(source, copy)
    return renamed


def _entry(argument: Argument) -> Manifest:
    return {"name": argument.name, "slots": argument.slots} | ({"format": "nz"} if argument.nz else {})


def _with_data(argument: Manifest, data: Data) -> Manifest:
    name = argument["name"]
    # A general bound that is given anew goes before an older one of the argument's own.
    older = {key: value for key, value in argument.get("tolerance", {}).items() if key not in data.tolerance.general}
    replaced = {
        "unwritten": name in data.unwritten,
        "same_as": data.same_as.get(name),
        "tolerance": older | dict(data.tolerance.by_output.get(name, {})),
    }
    return {key: value for key, value in (argument | replaced).items() if value or key not in replaced}


def _write_launches(folder: Path, launches: Sequence[Launch], names: Sequence[str]) -> list[list[str]]:
    repeats = all(launch is launches[0] for launch in launches)
    files: list[list[str]] = []
    for number, launch in enumerate(launches[:1] if repeats else launches):
        prefix = "" if repeats else _data.prefix_of(number)
        paths = _data.write(_with_every_argument(launch, names), folder / _data.FOLDER, prefix)
        files.append([path.relative_to(folder).as_posix() for path in paths])
    return files * len(launches) if repeats else files


def _with_every_argument(launch: Launch, names: Sequence[str]) -> Launch:
    """A rank gets an empty tensor for an argument that only other ranks' kernels have."""
    empty: dict[str, Array] = {}
    for name in names:
        (first_rank, first), *others = (
            (rank, own.inputs[name]) for rank, own in enumerate(launch) if name in own.inputs
        )
        for rank, other in others:
            if (other.dtype, other.ndim) != (first.dtype, first.ndim):
                raise Error(
                    f"{name!r} is {describe(first)} on rank {first_rank} but {describe(other)} on rank {rank}; "
                    "its element type and its number of axes must be the same on all ranks"
                )
        empty[name] = np.empty([0] * first.ndim, first.dtype)
    return [RankData(empty | own.inputs, own.goldens) for own in launch]
