"""The tensors in a results file, read when they are asked for."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import h5py
import ml_dtypes
import numpy as np

from ._error import Error
from ._tables import Row, Tables
from ._tensors import Array

_LONGEST_NAME = 200
_NOT_KEPT = -1
# Widened as h5py widens the outputs. NumPy has nothing for hif8 and e1m2, which stay as their bits.
_NARROW_FLOATS = {
    "bf16": ml_dtypes.bfloat16,
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
    "e8m0": ml_dtypes.float8_e8m0fnu,
    "e2m1": ml_dtypes.float4_e2m1fn,
}
_OTHER_TYPES = {
    **{f"{kind}{bits}": f"{kind}{bits // 8}" for kind in "iu" for bits in (8, 16, 32, 64)},
    **{"f16": "f2", "f32": "f4", "f64": "f8", "bool": "?", "i4": "i1", "hif8": "u1", "e1m2": "u1"},
}


@dataclass(frozen=True, eq=False)
class Capture:
    """One tensor that one run of an operation read or wrote."""

    rank: int
    operation: str
    file: str
    line: int
    context: str
    output: bool
    values: Array
    agent: str = ""
    """As in a `Site`."""


@dataclass(frozen=True)
class StoredTensors:
    """One stage's. The file stays open, so they can be read even after it is deleted or replaced."""

    file: h5py.File
    group: str
    case_row: int
    stage_row: int

    def has_output(self, argument: str) -> bool:
        return member_names([argument])[0] in self.file.get(self.group, {})

    def output(self, argument: str, rank: int | None) -> Array:
        outputs = self.file.get(self.group, {})
        (name,) = member_names([argument])
        if name not in outputs:
            raise Error(f"{self.group} has no captured output {argument!r}; it has {', '.join(outputs) or 'none'}")
        dataset = outputs[name]
        if rank is not None and not 0 <= rank < len(dataset):
            raise Error(f"there is no rank {rank}; the case ran on {len(dataset)}")
        where: tuple[Any, ...] = () if rank is None else (rank,)
        if rank is not None and "shapes" in dataset.attrs:
            where += tuple(map(slice, dataset.attrs["shapes"][rank]))
        return np.asarray(dataset[where])

    def overall_errors(self) -> dict[str, float]:
        if "rms" not in self.file["tables/comparisons"].dtype.names:  # The first release did not measure it.
            return {}
        tables = Tables(self.file)
        stages = tables.by_owner("stages", "case", "name", "same_as")[self.case_row]
        own = dict(stages)[self.stage_row]
        ran = next(number for number, row in stages if row["name"] == (own["same_as"] or own["name"]))
        worst: dict[str, float] = {}
        for _, row in tables.by_owner("comparisons", "stage", "tensor", "against_golden", "rms")[ran]:
            if row["against_golden"] and row["rms"] >= 0:
                worst[row["tensor"]] = max(worst.get(row["tensor"], 0.0), row["rms"])
        return worst

    def captures(self) -> list[Capture]:
        tables = Tables(self.file)
        listed = tables.by_owner("operations", "stage", "statement", "text", "file", "line")[self.stage_row]
        operations = {row["statement"]: (row["text"], row["file"], row["line"]) for _, row in listed}
        columns = ("rank", "statement", "context", "agent", "output", "type", "shape", "data")
        rows = tables.by_owner("captures", "stage", *columns)
        return [
            Capture(
                row["rank"],
                *operations[row["statement"]],
                row["context"],
                row["output"],
                self._values(row),
                row["agent"],
            )
            for _, row in rows[self.stage_row]
            if row["data"] != _NOT_KEPT
        ]

    def _values(self, row: Row) -> Array:
        narrow = _NARROW_FLOATS.get(row["type"])
        dtype = np.dtype(narrow or _OTHER_TYPES[row["type"]])
        end = row["data"] + math.prod(row["shape"]) * dtype.itemsize
        values: Array = self.file[f"data/{self.case_row}"][row["rank"], row["data"] : end].view(dtype)
        return (values.astype(np.float32) if narrow else values).reshape(row["shape"])


def member_names(names: Iterable[str]) -> list[str]:
    """What the members of one HDF5 group are called, by the rule in docs/results.md."""
    taken: list[str] = []
    for name in names:
        special = r"\." if name in (".", "..") else r"[/%\x00-\x1f]"
        wanted = ""
        for character in name:
            if len(wanted.encode()) < _LONGEST_NAME:
                wanted += f"%{ord(character):02X}" if re.match(special, character) else character
        wanted = given = wanted or "%"
        copy = 1
        while given in taken:
            copy += 1
            given = f"{wanted}~{copy}"
        taken.append(given)
    return taken
