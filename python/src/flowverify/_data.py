"""The files that hold each rank's inputs and goldens."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import safetensors.numpy

from ._tensors import Array

FOLDER = "data"


@dataclass(frozen=True)
class RankData:
    inputs: dict[str, Array]
    goldens: dict[str, Array] = field(default_factory=dict)


Launch = Sequence[RankData]
"""By rank."""


def write(launch: Launch, folder: Path, prefix: str = "") -> list[Path]:
    """Writes `<prefix>rank0.safetensors` and so on, and returns their paths."""
    folder.mkdir(exist_ok=True)
    paths = list(itertools.islice(_paths(folder, prefix), len(launch)))
    for own, path in zip(launch, paths, strict=True):
        tensors = {f"input/{name}": array for name, array in own.inputs.items()}
        tensors |= {f"golden/{name}": array for name, array in own.goldens.items()}
        path.touch()
        mode = path.stat().st_mode
        safetensors.numpy.save_file(tensors, path)
        path.chmod(mode)  # It has replaced the file with one that only its owner may read.
    return paths


def prefix_of(launch: int | str) -> str:
    """For the files of a launch that has its own."""
    return f"launch{launch}-"


def written(folder: Path) -> list[Path]:
    """The files that `write` left in the folder: those from rank 0 on, with no gap, that hold what it writes."""

    def with_prefix(prefix: str) -> list[Path]:
        return list(itertools.takewhile(_is_data_file, _paths(folder, prefix)))

    launches = itertools.takewhile(bool, (with_prefix(prefix_of(launch)) for launch in itertools.count()))
    return with_prefix("") + [path for paths in launches for path in paths]


def _paths(folder: Path, prefix: str) -> Iterator[Path]:
    return (folder / f"{prefix}rank{rank}.safetensors" for rank in itertools.count())


def _is_data_file(path: Path) -> bool:
    if not path.is_file():
        return False
    try:
        with safetensors.safe_open(path, "numpy") as file:
            names = file.keys()
            return not file.metadata() and all(name.startswith(("input/", "golden/")) for name in names)
    except safetensors.SafetensorError:
        return False
