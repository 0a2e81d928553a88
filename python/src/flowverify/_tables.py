"""The tables of a results file, as rows of plain Python values."""

from collections import defaultdict
from typing import Any

import h5py
import numpy as np

Row = dict[str, Any]

# What a column holds in a file that was written before it was added.
_ADDED_COLUMNS = {
    "agent": "",
    "calls": "",
    "changed_nothing": False,
    "exploration_runs": 0,
    "exploration_dropped": 0,
    "exploration_every_input": False,
    "exploration_summary": "",
    "exploration_trigger": "",
    "schedules_explored": None,
    "schedules_complete": None,
    "schedules_sampled": None,
}


class Tables:
    def __init__(self, file: h5py.File) -> None:
        self._tables = file["tables"]
        self._text = self._read("text").tobytes()
        self._integers = self._read("integers")

    def rows(self, table: str, *columns: str) -> list[Row]:
        """The given columns, with text and enums as strings and shapes as tuples."""
        cells = self._read(table)
        values = [self._column(cells, column) for column in columns]
        return [dict(zip(columns, row, strict=True)) for row in zip(*values, strict=True)]

    def by_owner(self, table: str, owner: str, *columns: str) -> dict[int, list[tuple[int, Row]]]:
        """Rows with their numbers, under the number of the row that owns them, which is in the column `owner`."""
        owned = defaultdict(list)
        for number, row in enumerate(self.rows(table, owner, *columns)):
            owned[row.pop(owner)].append((number, row))
        return owned

    def _read(self, table: str) -> Any:
        dataset = self._tables[table]
        cells = dataset[()]
        if cells.view(np.uint8).sum(dtype=np.uint64) != dataset.attrs["byte_sum"]:
            raise ValueError(f"the table {table} is damaged")
        return cells

    def _column(self, cells: Any, name: str) -> list[Any]:
        if name in _ADDED_COLUMNS and name not in cells.dtype.names:
            return [_ADDED_COLUMNS[name]] * len(cells)
        return self._decode(cells[name], cells.dtype[name])

    def _decode(self, column: Any, dtype: Any) -> list[Any]:
        values: list[Any] = column.tolist()
        if dtype.names == ("integers", "size"):
            return [tuple(self._integers[start : start + size].tolist()) for start, size in values]
        if dtype.names == ("text", "size"):
            return [self._text[start : start + size].decode(errors="replace") for start, size in values]
        if choices := h5py.check_enum_dtype(dtype):
            names = {number: name for name, number in choices.items()}
            return [names[number] for number in values]
        return values
