"""What the host assumes when it takes values on the device to be known, and the checks that follow all ranks' calls.

Operations on such values are recorded as they are, so an assumption matters only if the host itself used one.

| origin of the value | the assumption |
| --- | --- |
| symmetric memory | No peer has written it. That can hold only while the rank is quiet |
| a private tensor whose address was taken | No peer has such an address |
| a stream that may be held up by a wait | No work that the host gives to another stream later overtakes it |

A rank is quiet until it launches a kernel, signals, waits for a signal or writes to a peer. While it is quiet, only
meetings of all ranks order it after its peers. So what it wrote to its own symmetric memory is still there, unless a
peer stopped being quiet before one of those meetings, which `check` rules out, or races with it, which is a finding.
Libraries need this to fill their buffers and read them back as they start.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Flag

import numpy as np

from .._error import Error
from .._tensors import Array


class Origin(Flag):
    """What known values were computed from. Operations on any but constants are recorded as they are."""

    CONSTANTS = 0
    INPUTS = 1
    SYMMETRIC_MEMORY = 2
    ADDRESSED_MEMORY = 4
    HELD_STREAM = 8


@dataclass
class Assumptions:
    """Those of one rank."""

    first_uses: dict[Origin, str] = field(default_factory=dict)
    """For each origin, where the host first used a value that has it."""
    is_quiet: bool = True
    meetings: int = 0
    """How many the rank came to while it was quiet."""
    meetings_before_read: int = 0
    """How many it had come to when it last took symmetric memory to be known."""
    addressed: list[range] = field(default_factory=list)
    """The private allocations whose address was taken."""
    numbers: Array = field(default_factory=lambda: np.zeros(0, np.uint64))
    """Sorted, all that the host gave the device and that could be addresses."""
    overtaking: str | None = None
    """Describes an access that may overtake one of a held stream's."""


def check(ranks: Sequence[Assumptions]) -> None:
    doubts = {
        Origin.SYMMETRIC_MEMORY: _early_writer,
        Origin.ADDRESSED_MEMORY: _holder_of_an_address,
        Origin.HELD_STREAM: _overtaking,
    }
    for origin, doubt in doubts.items():
        use = next((own.first_uses[origin] for own in ranks if origin in own.first_uses), None)
        if use is not None and (why := doubt(ranks)):
            raise Error(f"{use} cannot be recorded: {why}")


def _overtaking(ranks: Sequence[Assumptions]) -> str | None:
    return next((own.overtaking for own in ranks if own.overtaking), None)


def _early_writer(ranks: Sequence[Assumptions]) -> str | None:
    needed = max(own.meetings_before_read for own in ranks)
    early = next((rank for rank, own in enumerate(ranks) if not own.is_quiet and own.meetings < needed), None)
    return None if early is None else f"it needs symmetric memory, which rank {early} may have written by then"


def _holder_of_an_address(ranks: Sequence[Assumptions]) -> str | None:
    for owner, own in enumerate(ranks):
        bounds = np.array([(each.start, each.stop) for each in own.addressed], np.uint64).reshape(-1, 2)
        for holder, other in enumerate(ranks):
            if holder != owner and np.diff(np.searchsorted(other.numbers, bounds)).any():
                return f"it needs a tensor whose address was taken, and rank {holder} has an address of rank {owner}'s"
    return None
