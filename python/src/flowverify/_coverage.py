"""What ran of a case's source, summed over its ranks and runs."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Line:
    file: str
    line: int
    runs: int
    left_out: bool
    """Whether constants kept it out of every program that ran."""
    does: tuple[str, ...]
    """Its part in the protocol, such as `("signal", "put")`."""


@dataclass(frozen=True)
class Branch:
    """An `if` or a loop."""

    file: str
    line: int
    kind: Literal["if", "loop"]
    constant: bool
    """Whether constants decided it in every program that ran."""
    taken: int
    """How often the condition held, or the loop began its first iteration."""
    skipped: int
    guards: tuple[str, ...]
    """The parts of the protocol that depend on which way it goes."""


@dataclass(frozen=True)
class Coverage:
    lines: tuple[Line, ...] = ()
    branches: tuple[Branch, ...] = ()

    @property
    def never_ran(self) -> list[Line]:
        return [line for line in self.lines if not line.runs]

    @property
    def missed_branches(self) -> list[Branch]:
        """Each `if` that did not go both ways and each loop whose body never ran, with the protocol's guards first."""
        missed = [each for each in self.branches if not each.taken or (each.kind == "if" and not each.skipped)]
        return sorted(missed, key=lambda each: not each.guards)
