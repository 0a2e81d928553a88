"""What a run found."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from ._coverage import Coverage
from ._error import Error
from ._stored import Capture, StoredTensors
from ._tensors import Array

Verdict = Literal["pass", "fail", "unchecked"]


@dataclass(frozen=True)
class Site:
    """One run of a source line."""

    rank: int
    file: str
    line: int
    context: str
    """The indices of the loops and `parallel`s around it, such as `block = 3, peer = 1`."""
    agent: str = ""
    """Those of the `parallel`s alone, such as `block = 3`. Empty for a rank's main agent."""
    calls: str = ""
    """The calls that led to the line, innermost first, such as `ring.py:12, model.py:40`."""


@dataclass(frozen=True)
class Finding:
    kind: str
    """`mismatch`, `race`, `deadlock` and so on."""
    severity: Literal["error", "warning", "unchecked"]
    standing: Literal["counts", "expected", "waived"]
    message: str
    sites: tuple[Site, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Schedules:
    """How far the search of a stage's choices went."""

    explored: int = 0
    """How many were run. It is 1 if no read had a choice, and 0 if the stage did not run."""
    complete: bool = False
    """Whether they cover every way in which the choices can go."""
    sampled: bool = False
    """Whether the stage was accepted although they do not, as `sample=True` allows."""


@dataclass(frozen=True)
class Stage:
    """A kernel as written, or after one compiler pass."""

    name: str
    verdict: Verdict
    why_unchecked: str | None
    """Set where no finding says why."""
    findings: tuple[Finding, ...]
    _stored: StoredTensors = field(repr=False, compare=False)
    changed_nothing: bool = False
    """Whether its pass left the kernel as it was, so that this kernel does not test it."""
    schedules: Schedules = Schedules()

    def output(self, argument: str, rank: int | None = None) -> Array:
        """A captured output: one rank's, or all ranks' shaped `[ranks, ...]`."""
        return self._stored.output(argument, rank)

    @property
    def rms(self) -> dict[str, float]:
        """Each float output's overall error against its golden, in units of its type's rounding."""
        return self._stored.overall_errors()

    def captures(self) -> list[Capture]:
        """The tensors that each operation read and wrote, in a run with `capture="all"`."""
        return self._stored.captures()


@dataclass(frozen=True)
class Exploration:
    """What the search for a trigger, which is an input or a parameter that breaks the kernel, did."""

    runs: int = 0
    """Besides the case's own."""
    dropped: int = 0
    """Of those, the ones that broke the reference or its conditioning."""
    every_input: bool = False
    """Whether no input steers the kernel, so that its protocol holds for every input."""
    summary: str | None = None
    trigger: str | None = None
    """Of a failure that it found, such as `all tokens go to expert 0`."""


@dataclass(frozen=True)
class Case:
    name: str
    ranks: int
    verdict: Verdict
    first_bad_stage: str | None
    input_error: str | None
    """Why the case could not be run."""
    stages: tuple[Stage, ...] = field(repr=False)
    """Those that were checked."""
    skipped_stages: tuple[str, ...] = field(default=(), repr=False)
    """The names of the others, which were not recorded, not asked for or not modelled."""
    exploration: Exploration = field(default=Exploration(), repr=False)
    coverage: Coverage = field(default=Coverage(), repr=False)
    _prints: tuple[str, ...] = field(default=(), repr=False, compare=False)

    @property
    def sampled(self) -> bool:
        """Whether some stage was accepted although not all of its schedules were run."""
        return any(stage.schedules.sampled for stage in self.stages)

    def stage(self, name: str | None = None) -> Stage:
        """The stage of that name, or the first."""
        if name in self.skipped_stages:
            raise Error(f"stage {name!r} of case {self.name!r} was not checked")
        return _named(self.stages, name, f"case {self.name!r}", "stage")


@dataclass(frozen=True, repr=False)
class Results:
    verdict: Verdict
    cases: tuple[Case, ...]
    report: str = ""
    """What the program printed. Empty in results from `load`."""

    @property
    def passed(self) -> bool:
        """False also when no error was found but something was left unchecked."""
        return self.verdict == "pass"

    @property
    def sampled(self) -> bool:
        """Whether that holds for any case. A pass is then no proof for the schedules that were left out."""
        return any(case.sampled for case in self.cases)

    @property
    def findings(self) -> list[Finding]:
        """Those of every stage of every case."""
        return [finding for case in self.cases for stage in case.stages for finding in stage.findings]

    def case(self, name: str | None = None) -> Case:
        """The case of that name, or the first."""
        return _named(self.cases, name, "the run", "case")

    def __bool__(self) -> bool:
        return self.passed  # Or `assert verify(...)` could never fail.

    def __repr__(self) -> str:
        # One line: pytest cuts an assertion's message short.
        faults = (f for f in self.findings if f.severity != "warning" and f.standing == "counts")
        reasons = [f"{fault.kind}: {fault.message}" for fault in faults]
        if self.verdict == "unchecked":
            cases = [case for case in self.cases if case.verdict == "unchecked"]
            reasons += [stage.why_unchecked for case in cases for stage in case.stages if stage.why_unchecked]
            reasons += [case.input_error for case in cases if case.input_error]
        if self.passed and self.sampled:
            runs = min(s.schedules.explored for case in self.cases for s in case.stages if s.schedules.sampled)
            reasons = [f"{runs} schedule{'s' * (runs != 1)} sampled"]
        return " ".join(f"<Results {': '.join([self.verdict, *reasons[:1]])}>".splitlines())

    def __str__(self) -> str:
        return self.report or repr(self)


_Named = TypeVar("_Named", Case, Stage)


def _named(items: Sequence[_Named], name: str | None, owner: str, noun: str) -> _Named:
    for item in items:
        if name in (None, item.name):
            return item
    raise Error(f"{owner} has no {noun} {name!r}; it has {', '.join(item.name for item in items) or 'none'}")
