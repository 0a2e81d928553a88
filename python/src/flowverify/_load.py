"""`load`: a results file to `Results`."""

import os
from pathlib import Path

import h5py

from ._coverage import Branch, Coverage, Line
from ._error import Error
from ._results import Case, Exploration, Finding, Results, Schedules, Site, Stage
from ._stored import StoredTensors, member_names
from ._tables import Row, Tables

_FORMAT_VERSION = 1
_SCHEDULE_COLUMNS = ("schedules_explored", "schedules_complete", "schedules_sampled")
_EXPLORATION_COLUMNS = tuple(f"exploration_{name}" for name in ("runs", "dropped", "every_input", "summary", "trigger"))
_LINE_COLUMNS = ("file", "line", "runs", "left_out", "does")
_BRANCH_COLUMNS = ("file", "line", "kind", "constant", "taken_times", "skipped_times", "taken_holds", "skipped_holds")


def load(path: str | os.PathLike[str]) -> Results:
    """Opens a results file that `flowverify-dist` wrote.

    Raises:
        Error: The file is missing, damaged, of another kind or of a later format.
    """
    try:
        file = h5py.File(path, "r")
        version = file.attrs["format_version"]
        if version != _FORMAT_VERSION:
            raise Error(f"{path} has format version {version}, and this package reads {_FORMAT_VERSION}; upgrade it")
        return _Reader(file).results()
    except FileNotFoundError:
        raise Error(f"{path}: no such file") from None
    except (OSError, LookupError, ValueError) as error:
        raise Error(f"{path} is not a whole results file: {error}") from error


def is_results_file(path: Path) -> bool:
    """Whether `flowverify-dist` wrote the file, in any version of the format."""
    try:
        with h5py.File(path, "r") as file:
            return "format_version" in file.attrs and all(f"tables/{n}" in file for n in ("run", "cases", "stages"))
    except OSError:
        return False


def _words(*lists: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(word for each in lists for word in each.split(", ") if word))


def _exploration_of(row: Row) -> Exploration:
    runs, dropped, every_input, summary, trigger = (row[column] for column in _EXPLORATION_COLUMNS)
    return Exploration(runs, dropped, every_input, summary or None, trigger or None)


def _branch_of(row: Row) -> Branch:
    file, line, kind, constant, taken, skipped, *holds = (row[column] for column in _BRANCH_COLUMNS)
    return Branch(file, line, kind, constant, taken, skipped, _words(*holds))


class _Reader:
    def __init__(self, file: h5py.File) -> None:
        self._file = file
        self._tables = tables = Tables(file)
        self._stages = tables.by_owner(
            "stages", "case", "name", "verdict", "why_unchecked", "changed_nothing", "same_as", *_SCHEDULE_COLUMNS
        )
        self._findings = tables.by_owner("findings", "stage", "kind", "severity", "standing", "message")
        self._sites = tables.by_owner("sites", "finding", "rank", "file", "line", "context", "agent", "calls")
        self._notes = tables.by_owner("finding_notes", "finding", "text")
        # A file from before this table lacks it.
        self._skipped = tables.by_owner("skipped_stages", "case", "name") if "tables/skipped_stages" in file else {}
        self._prints = tables.by_owner("prints", "case", "text") if "tables/prints" in file else {}
        self._lines = tables.by_owner("lines", "case", *_LINE_COLUMNS) if "tables/lines" in file else {}
        self._branches = tables.by_owner("branches", "case", *_BRANCH_COLUMNS) if "tables/branches" in file else {}

    def results(self) -> Results:
        (run,) = self._tables.rows("run", "verdict")
        rows = self._tables.rows(
            "cases", "name", "ranks", "verdict", "first_bad_stage", "input_error", *_EXPLORATION_COLUMNS
        )
        groups = member_names(row["name"] for row in rows)
        cases = (
            Case(
                name=row["name"],
                ranks=row["ranks"],
                verdict=row["verdict"],
                first_bad_stage=row["first_bad_stage"] or None,
                input_error=row["input_error"] or None,
                stages=self._stages_of(case, f"/cases/{groups[case]}"),
                skipped_stages=tuple(stage["name"] for _, stage in self._skipped.get(case, ())),
                exploration=_exploration_of(row),
                coverage=self._coverage_of(case),
                _prints=tuple(each["text"] for _, each in self._prints.get(case, ())),
            )
            for case, row in enumerate(rows)
        )
        return Results(run["verdict"], tuple(cases))

    def _coverage_of(self, case: int) -> Coverage:
        lines = (
            Line(row["file"], row["line"], row["runs"], row["left_out"], _words(row["does"]))
            for _, row in self._lines.get(case, ())
        )
        return Coverage(tuple(lines), tuple(_branch_of(row) for _, row in self._branches.get(case, ())))

    def _stages_of(self, case: int, group: str) -> tuple[Stage, ...]:
        members = member_names(row["name"] for _, row in self._stages[case])
        return tuple(
            Stage(
                name=row["name"],
                verdict=row["verdict"],
                why_unchecked=row["why_unchecked"] or None,
                findings=self._findings_of(stage),
                changed_nothing=row["changed_nothing"],
                schedules=self._schedules_of(case, stage, row),
                _stored=StoredTensors(self._file, f"{group}/{member}", case, stage),
            )
            for (stage, row), member in zip(self._stages[case], members, strict=True)
        )

    def _schedules_of(self, case: int, stage: int, row: Row) -> Schedules:
        if row["same_as"] and not row["schedules_explored"]:
            stage, row = next((each for each in self._stages[case] if each[1]["name"] == row["same_as"]), (stage, row))
        if row["schedules_explored"] is not None:
            return Schedules(*(row[column] for column in _SCHEDULE_COLUMNS))
        # Before these columns no program had a choice. Only a stage with something unsupported could go without a run.
        is_supported = all(finding["kind"] != "unsupported" for _, finding in self._findings[stage])
        has_run = is_supported or stage in self._tables.by_owner("times", "stage")
        return Schedules(1, complete=True) if has_run else Schedules()

    def _findings_of(self, stage: int) -> tuple[Finding, ...]:
        return tuple(
            Finding(
                **row,
                sites=tuple(Site(**site) for _, site in self._sites[finding]),
                notes=tuple(note["text"] for _, note in self._notes[finding]),
            )
            for finding, row in self._findings[stage]
        )
