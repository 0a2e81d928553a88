"""Checking one launch, on however many ranks take part in it."""

import itertools
import re
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from .. import _arguments, _groups, _prints
from .._bisect import bisect
from .._check import Checker
from .._data import RankData
from .._error import Error
from .._graphs import Compiler
from .._job import Job
from .._manifest import Data
from .._results import Results
from .._tensors import Array
from .outcomes import Outcome
from .settings import Settings

Outputs = dict[str, Array]

_LONGEST_FOLDER_NAME = 150


@dataclass(frozen=True)
class Share:
    """One rank's part in a launch."""

    test: str
    kernel: str
    place: str
    data: RankData
    members: dict[str, list[int]]
    """The ranks in each group that its kernel names."""
    same_as: dict[str, str]
    """For an argument that is the very memory of an earlier one, that one."""
    overlapping: list[tuple[str, str]]
    """The pairs of arguments that share any memory."""

    def outcome_without_verdict(self, why: str) -> Outcome:
        return Outcome(self.test, self.kernel, self.place, "unchecked", why)


def judge(
    settings: Settings, shares: Mapping[int, Share], compilers: Mapping[int, Compiler]
) -> tuple[Outcome, dict[int, Outputs]]:
    """Both mappings are by the test's own ranks. There are outputs only if the launch passed."""
    ranks = sorted(shares)
    first = shares[ranks[0]]
    with tempfile.TemporaryDirectory(dir=settings.scratch) as scratch, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            job = _job(shares, [compilers[rank] for rank in ranks], Path(scratch))
            results, page = _check(settings, job, first.test, ranks)
            outputs = {
                rank: _outputs(results, shares[rank], ranks.index(rank), job) for rank in ranks if results.passed
            }
        except Error as error:
            return first.outcome_without_verdict(str(error)), {}
    renumbered = (
        ""
        if ranks[-1] == len(ranks) - 1 or len(ranks) == 1
        else f"\nIn this report, the ranks from 0 on are the test's {ranks}."
    )
    outcome = Outcome(
        first.test,
        first.kernel,
        first.place,
        results.verdict,
        report=results.report + renumbered,
        page=page,
        warnings=list(dict.fromkeys([*(str(each.message) for each in caught), *_warnings_in(results)])),
        stages_checked=len(results.case().stages),
        stages_skipped=len(results.case().skipped_stages),
    )
    return outcome, outputs


def _job(shares: Mapping[int, Share], compilers: Sequence[Compiler], scratch: Path) -> Job:
    ranks = sorted(shares)
    ordered = [shares[rank] for rank in ranks]
    for rank, share in shares.items():
        for name, golden in share.data.goldens.items():
            _arguments.check_golden(name, golden, share.data.inputs[name], f"set_verify_golden_data on rank {rank}")
    same_as = {
        name: other for name, other in ordered[0].same_as.items() if all(s.same_as.get(name) == other for s in ordered)
    }

    def partitions(used: _groups.Used) -> _groups.Partitions:
        return _groups.partitions(used, lambda rank, group: list(map(ranks.index, ordered[rank].members[group.name])))

    return Job(compilers, Data([[share.data for share in ordered]], same_as=same_as), partitions, scratch)


def _check(settings: Settings, job: Job, test: str, ranks: Sequence[int]) -> tuple[Results, str]:
    """Gives the page too, for a launch that did not pass. Only such a launch leaves anything behind."""
    # The test's own assertions judge the numbers, so an output needs no golden.
    checker = Checker(job, Path(settings.program), job.scratch / "work", ["--optional-goldens", *settings.arguments])
    compiled = job.compile(settings.stages)
    results = checker.run(compiled, first=True)
    _prints.show(results, f"The ranks from 0 on are the test's {ranks}." if ranks[-1] >= len(ranks) > 1 else "")
    if results.passed:
        return results, ""

    kept = _new_folder(Path(settings.failures), test)
    page = kept / "report.html"
    keeper = replace(checker, work=kept, arguments=[*checker.arguments, "--html", str(page)])
    closer = bisect(job, compiled, results, keeper.run) if settings.stages in (None, "quick") else results
    return keeper.run(compiled) if closer is results else closer, str(page)


def _new_folder(failures: Path, test: str) -> Path:
    name = re.sub(r"[^\w.=+-]+", "_", test, flags=re.ASCII).strip("._")[-_LONGEST_FOLDER_NAME:] or "collection"
    try:
        failures.mkdir(parents=True, exist_ok=True)
        (failures / ".gitignore").write_text("*\n")
        for number in itertools.count(1):
            folder = failures / (name if number == 1 else f"{name}-{number}")
            if not folder.exists():
                break
        folder.mkdir()
    except OSError as error:
        raise Error(f"the launch did not pass, and its results cannot be kept in {failures}: {error}") from error
    return folder


def _outputs(results: Results, share: Share, position: int, job: Job) -> Outputs:
    """As the last stage left them, which is what a device would run."""
    stage = results.case().stages[-1]
    names = [name for name in share.data.inputs if stage._stored.has_output(name)]
    same_as = job.data.same_as
    for one, other in share.overlapping:
        if (one in names or other in names) and same_as.get(one, one) != same_as.get(other, other):
            raise Error(f"the arguments {one!r} and {other!r} share part of their memory, and the kernel writes to it")
    return {name: _as_argument(stage.output(name, position), share.data.inputs[name]) for name in names}


def _as_argument(output: Array, argument: Array) -> Array:
    """The results hold narrow floats widened, which loses nothing."""
    with np.errstate(invalid="ignore"):
        return output.astype(argument.dtype, copy=False).reshape(argument.shape)


def _warnings_in(results: Results) -> list[str]:
    found = (each for each in results.findings if each.severity == "warning" and each.standing == "counts")
    return [f"{each.kind}: {each.message}" + "".join(f" ({s.file}:{s.line})" for s in each.sites[:1]) for each in found]
