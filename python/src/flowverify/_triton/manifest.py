"""Writing a recording from what the ranks sent back. docs/triton-recordings.md describes the format."""

import json
import linecache
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import triton

from .. import _arguments, _data
from .._data import Launch, RankData
from .._error import Error
from .._tensors import Array, describe
from .._tolerance import Tolerance
from . import autotuning, files, iris, places
from .addresses import rank_stride
from .kernel import Kernel
from .rank import CONSTANTS
from .session import Call, Recorded
from .streams import Step

Json = dict[str, Any]


def write(folder: Path, name: str, ranks: Sequence[Recorded], data: Sequence[Launch], tolerance: Tolerance) -> None:
    """Fills an empty folder. `data` has the inputs that steps read, and the goldens."""
    targets = {own.target for own in ranks}
    if len(targets) > 1:
        raise Error(f"the ranks compiled for different targets, {' and '.join(sorted(targets))}; give `target`")
    kernels = {kernel: n for n, kernel in enumerate(dict.fromkeys(each for own in ranks for each in own.kernels))}
    arguments = _Arguments(ranks, data)
    launches = [
        {
            "data": paths,
            "steps": [[_step(each, own, kernels, arguments) for each in own.calls[number].steps] for own in ranks],
        }
        for number, paths in enumerate(arguments.write(folder))
    ]
    named = {file for own in ranks for call in own.calls for step in call.steps for file, _ in step["where"]}
    chosen = autotuning.label(choice for own in ranks for choice in own.choices)
    manifest = {
        "format": files.FORMAT,
        "version": files.VERSION,
        "producer": f"triton {triton.__version__}",
        "target": targets.pop(),
        "name": name,
        "ranks": len(ranks),
        "barrier_before_release": False,
        "barrier_after_acquire": False,
        **{key: value for own in ranks for key, value in own.facts.items()},
        "arguments": arguments.entries(tolerance),
        **({"tolerance": tolerance.general} if tolerance.general else {}),
        "stages": max(([stage for stage, _ in kernel.stages] for kernel in kernels), key=len, default=["source"]),
        "kernels": _write_kernels(folder, kernels),
        "allocations": [each for own in ranks for each in own.allocations],
        "multicasts": [each for own in ranks for each in own.multicasts],
        "rank_stride": rank_stride(len(ranks)),
        "streams": [own.streams for own in ranks],
        "launches": launches,
        "sources": _copy_sources(folder, named.union(*(kernel.files for kernel in kernels))),
        "notes": [f"The autotuner's choice is {chosen}."] * bool(chosen)
        + list(dict.fromkeys(note for own in ranks for note in own.notes)),
    }
    lines = (f"{json.dumps(key)}: {json.dumps(value, allow_nan=False)}" for key, value in manifest.items())
    (folder / files.MANIFEST).write_text("{\n" + ",\n".join(lines) + "\n}\n")


def _step(step: Step, own: Recorded, kernels: dict[Kernel, int], arguments: "_Arguments") -> Step:
    if step["op"] == "launch":
        return step | {"kernel": kernels[own.kernels[step["kernel"]]]}
    return step | {"argument": arguments.of_input(step["argument"])} if step["op"] == "input" else step


class _Arguments:
    """The tensors of the data files. One that a rank or a launch lacks has no elements there."""

    def __init__(self, ranks: Sequence[Recorded], data: Sequence[Launch]) -> None:
        self._outputs = dict.fromkeys(name for own in ranks for call in own.calls for name in call.outputs)
        self._launches = [
            [self._data(own.calls[number], launch[rank], _place(rank, number)) for rank, own in enumerate(ranks)]
            for number, launch in enumerate(data)
        ]
        self._examples: dict[str, tuple[Array, str]] = {}
        for number, launch in enumerate(self._launches):
            for rank, own in enumerate(launch):
                for name, array in own.inputs.items():
                    first, owner = self._examples.setdefault(name, (array, _place(rank, number)))
                    if (first.dtype, first.ndim) != (array.dtype, array.ndim):
                        raise Error(
                            f"{name!r} is {describe(first)} on {owner} but {describe(array)} on "
                            f"{_place(rank, number)}; its type and its number of dimensions must not differ"
                        )

    def of_input(self, name: str) -> str:
        """An input needs another name if an output has its own."""
        return f"{name} as given" if name in self._outputs else name

    def _data(self, call: Call, given: RankData, place: str) -> RankData:
        read = {step["argument"] for step in call.steps if step["op"] == "input"}
        inputs = {self.of_input(name): array for name, array in given.inputs.items() if name in read}
        if call.constants:
            inputs[CONSTANTS] = np.frombuffer(call.constants, np.uint8)
        inputs |= {name: np.zeros(shape, dtype) for name, (dtype, shape) in call.outputs.items()}
        for name, golden in given.goldens.items():
            if name not in call.outputs:
                returned = ", ".join(call.outputs) or "nothing"
                raise Error(f"golden of {place} has {name!r}, but the host function returned {returned}")
            _arguments.check_golden(name, golden, inputs[name], f"golden of {place}", "the output")
        return RankData(inputs, given.goldens)

    def entries(self, tolerance: Tolerance) -> list[Json]:
        if unknown := [name for name in tolerance.by_output if name not in self._outputs]:
            raise Error(f"tolerance names {unknown[0]!r}, but the outputs are {', '.join(self._outputs) or 'none'}")
        return [
            {"name": name}
            | ({"output": True} if name in self._outputs else {})
            | ({"tolerance": tolerance.by_output[name]} if name in tolerance.by_output else {})
            for name in self._examples
        ]

    def write(self, folder: Path) -> list[list[str]]:
        """The files of each launch. If all launches have the same data, they share their files."""
        launches = [[self._completed(own) for own in launch] for launch in self._launches]
        are_same = all(_is_same(a, b) for later in launches[1:] for a, b in zip(launches[0], later, strict=True))
        written = [
            _data.write(launch, folder / _data.FOLDER, "" if are_same else _data.prefix_of(number))
            for number, launch in enumerate(launches[:1] if are_same else launches)
        ]
        listed = [[str(path.relative_to(folder)) for path in paths] for paths in written]
        return listed * len(launches) if are_same else listed

    def _completed(self, own: RankData) -> RankData:
        absent = {
            name: np.zeros((0,) * example.ndim, example.dtype)
            for name, (example, _) in self._examples.items()
            if name not in own.inputs
        }
        goldens = {name: array for name, array in absent.items() if name in self._outputs and array.ndim}
        return RankData(own.inputs | absent, own.goldens | goldens)


def _place(rank: int, launch: int) -> str:
    return f"rank {rank}" + (f" in launch {launch}" if launch else "")


def _is_same(one: RankData, other: RankData) -> bool:
    def contents(own: RankData) -> list[Any]:
        return [{name: (describe(a), a.tobytes()) for name, a in part.items()} for part in (own.inputs, own.goldens)]

    return contents(one) == contents(other)


def _write_kernels(folder: Path, kernels: Iterable[Kernel]) -> list[Json]:
    paths: dict[str, str] = {}
    entries = []
    for number, kernel in enumerate(kernels):
        for position, (stage, text) in enumerate(kernel.stages):
            if text not in paths:
                stem = re.sub(r"[^\w.-]", "_", f"{number}_{kernel.name[:80]}_{position:02}_{stage[:80]}")
                paths[text] = f"kernels/{stem}.mlir"
                (folder / "kernels").mkdir(exist_ok=True)
                (folder / paths[text]).write_text(text, encoding="utf-8")
        sizes = {"warps": kernel.warps, "threads_in_warp": kernel.threads_in_warp}
        entries.append({"name": kernel.name, **sizes, "stages": [paths[text] for _, text in kernel.stages]})
    return entries


def _copy_sources(folder: Path, named: Iterable[str]) -> dict[str, Json]:
    sources: dict[str, Json] = {}
    for file in sorted(named):
        entry: Json = {"name": _unused(_short_name(Path(file)), [each["name"] for each in sources.values()])}
        folders = map(places.folder_of, ("triton", "torch"))
        if any(map(Path(file).is_relative_to, folders)) or iris.is_library(file):
            entry["library"] = True
        linecache.checkcache(file)
        if text := "".join(linecache.getlines(file)):  # It also has the cells of a notebook.
            base = re.sub(r"[^\w.-]", "_", Path(file).name)
            entry["copy"] = _unused(f"sources/{base}", [each.get("copy") for each in sources.values()])
            (folder / "sources").mkdir(exist_ok=True)
            (folder / entry["copy"]).write_text(text, encoding="utf-8")
        sources[file] = entry
    return sources


def _short_name(path: Path) -> str:
    """From the working folder, unless the file is outside it or is installed. Otherwise from its package."""
    if path.is_relative_to(Path.cwd()) and Path.cwd().parent != Path.cwd() and "site-packages" not in path.parts:
        return str(path.relative_to(Path.cwd()))
    packages = [parent for parent in path.parents if (parent / "__init__.py").exists()]
    return str(path.relative_to(packages[-1].parent)) if packages else path.name


def _unused(name: str, taken: Sequence[str | None]) -> str:
    path, number = Path(name), 1
    while name in taken:
        number += 1
        name = str(path.with_name(f"{path.stem}-{number}{path.suffix}"))
    return name
