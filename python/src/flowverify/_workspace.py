"""One run of the program in a folder, which gets the case and the results. Other calls may share the folder."""

import dataclasses
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from . import _folder, _program
from ._error import Error
from ._load import is_results_file, load
from ._results import Results
from ._triton.files import cases_in

_RESULTS = "results.h5"


@dataclasses.dataclass(frozen=True)
class NewCase:
    """A case that has yet to be written, in a folder of its own beside the results."""

    folder: str
    entry: str
    """What to give to the program, relative to the case's folder."""
    write: Callable[[Path], None]
    """Writes the case into an empty folder."""
    replaceable: _folder.Replaceable


def folder_name(kernel: str) -> str:
    """A kernel's name, with `_` for whatever would spoil the path of its case.

    The program would fill in `{rank}`, and would escape what it cannot print in the command that reproduces a failure.
    """
    name = "".join(letter if letter.isprintable() and letter not in "{}" else "_" for letter in kernel)
    return f"{name}_" if name in (".", "..", _RESULTS) else name


def check(work: Path, case_folder: str, replaceable: _folder.Replaceable) -> None:
    """Refuses a folder as `run` would for a new case, but changes nothing. Call it before any long work."""
    _folder.check(work, _earlier_results)
    _folder.check(work / case_folder, replaceable)


def run(work: Path, case: Path | NewCase, program: Path, arguments: Sequence[str]) -> Results:
    if isinstance(case, Path):
        _folder.check(work, _earlier_results)
        with _folder.locked(work):
            _delete_results(work)
            return _results_of(program, [*arguments, *cases_in(case)], work)

    place = work / case.folder
    check(work, case.folder, case.replaceable)
    with _folder.drafting() as draft:
        case.write(draft)  # The user's functions and the compiler may be slow, so they run outside the lock.
        with _folder.locked(work):
            _folder.check(place, case.replaceable)  # It may have changed meanwhile, and a refusal deletes nothing.
            _delete_results(work)
            _folder.replace(place, case.replaceable, draft)
            return _results_of(program, [*arguments, *cases_in(place / case.entry)], work)


def _earlier_results(work: Path) -> list[Path]:
    path = work / _RESULTS
    if not os.path.lexists(path):
        return []
    if not (_folder.is_plain_file(path) and (path.stat().st_size == 0 or is_results_file(path))):
        raise _folder.refusal(path, "a results file of flowverify-dist")
    return [path]


def _delete_results(work: Path) -> None:
    """Were the run to die, an earlier verdict must not stand in for it."""
    for path in _earlier_results(work):
        path.unlink()


def _results_of(program: Path, arguments: Sequence[str | Path], work: Path) -> Results:
    done = _program.run(program, arguments, work / _RESULTS)
    results = dataclasses.replace(load(work / _RESULTS), report=done.report)
    if results.verdict != done.verdict:
        raise Error(f"the results say {results.verdict}, but the exit status says {done.verdict}:\n{done.report}")
    return results
