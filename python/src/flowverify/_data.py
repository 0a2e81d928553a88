"""Every rank's inputs and goldens, from the user's functions to tensor files."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.numpy

from ._error import Error
from ._tensors import Array, copy_like, snapshot

Tensors = Mapping[str, Any]
"""One rank's NumPy arrays or PyTorch tensors, by argument name."""

Inputs = Callable[[int], Tensors] | Sequence[Tensors]
"""`inputs(rank)`, or a list with an entry for each rank."""

Golden = Callable[[int, list[Tensors]], Tensors] | Sequence[Tensors]
"""`golden(rank, inputs)`, where `inputs` holds the inputs of all ranks, or a list with an entry for each rank."""


@dataclass(frozen=True)
class RankData:
    inputs: dict[str, Array]
    goldens: dict[str, Array]


def gather(ranks: int, inputs: Inputs, golden: Golden | None) -> list[RankData]:
    """Calls the user's functions once for each rank."""
    if ranks < 1:
        raise Error(f"ranks must be at least 1, not {ranks}")
    given, kept = [], []
    for rank in range(ranks):
        given.append(inputs(rank) if callable(inputs) else _entry(inputs, rank, ranks, "inputs"))
        kept.append(_snapshots(given[rank], f"inputs of rank {rank}"))  # Now: the next call may refill its buffers.

    def goldens(rank: int) -> Tensors:
        if golden is None:
            return {}
        if not callable(golden):
            return _entry(golden, rank, ranks, "golden")
        # Fresh copies for each call, so that a reference may work in place.
        return golden(rank, [{n: copy_like(kept[r][n], given[r][n]) for n in kept[r]} for r in range(ranks)])

    data = [RankData(kept[rank], _snapshots(goldens(rank), f"golden of rank {rank}")) for rank in range(ranks)]
    _check_outputs_start_alike(data)
    return data


def write(data: Sequence[RankData], folder: Path) -> list[Path]:
    """Writes `rank0.safetensors` and so on, and returns their paths."""
    folder.mkdir(exist_ok=True)
    paths = [_path(folder, rank) for rank in range(len(data))]
    for own, path in zip(data, paths, strict=True):
        tensors = {f"input/{name}": array for name, array in own.inputs.items()}
        tensors |= {f"golden/{name}": array for name, array in own.goldens.items()}
        path.write_bytes(safetensors.numpy.save(tensors))  # save_file would make it readable by its owner alone.
    return paths


def written(folder: Path) -> list[Path]:
    """The files that `write` left in the folder: those from rank 0 on, with no gap, that hold what it writes."""
    return list(itertools.takewhile(_is_data_file, (_path(folder, rank) for rank in itertools.count())))


def _path(folder: Path, rank: int) -> Path:
    return folder / f"rank{rank}.safetensors"


def _is_data_file(path: Path) -> bool:
    if not path.is_file():
        return False
    try:
        with safetensors.safe_open(path, "numpy") as file:
            names = file.keys()
            return not file.metadata() and all(name.startswith(("input/", "golden/")) for name in names)
    except safetensors.SafetensorError:
        return False


def _check_outputs_start_alike(data: Sequence[RankData]) -> None:
    """All ranks run one program, in which an output either starts unwritten or does not."""
    for name in dict.fromkeys(name for own in data for name in own.goldens):
        given = [name in own.inputs for own in data]
        if any(given) and not all(given):
            raise Error(
                f"inputs has the output {name!r} on rank {given.index(True)} but not on rank {given.index(False)}; "
                "give it on every rank, or leave it out on every rank so that it starts unwritten"
            )


def _entry(entries: Sequence[Tensors], rank: int, ranks: int, role: str) -> Tensors:
    if not isinstance(entries, Sequence):
        raise Error(f"{role} must be a function or a list with a dict for each rank, not a {type(entries).__name__}")
    if len(entries) != ranks:
        raise Error(f"{role} has {len(entries)} entries, but ranks is {ranks}")
    return entries[rank]


def _snapshots(tensors: Tensors, place: str) -> dict[str, Array]:
    if not isinstance(tensors, Mapping):
        raise Error(f"{place}: expected a dict from argument names to tensors, got a {type(tensors).__name__}")
    return {name: snapshot(tensor, f"{place}: {name!r}") for name, tensor in tensors.items()}
