"""Knowing what symmetric memory holds during start-up, when libraries fill their buffers and read them back.

A rank is quiet until it launches a kernel, signals, waits for a signal or writes to a peer. While it is quiet, only
barriers of all ranks order it after its peers. So what it wrote to its own symmetric memory is still there, unless a
peer stopped being quiet before one of those barriers, which `check` rules out, or races with it, which is a finding.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from .._error import Error


@dataclass
class StartUp:
    is_over: bool = False
    barriers: int = 0
    """How many the rank came to while it was quiet."""
    barriers_before_read: int = 0
    """How many it had come to when it last took symmetric memory to be known."""
    first_use: str | None = None
    """Where the host first used a value that came from symmetric memory."""


def check(ranks: Sequence[StartUp]) -> None:
    use = next((own.first_use for own in ranks if own.first_use), None)
    needed = max(own.barriers_before_read for own in ranks)
    early = next((rank for rank, own in enumerate(ranks) if own.is_over and own.barriers < needed), None)
    if use is not None and early is not None:
        raise Error(f"{use} cannot be recorded: it needs symmetric memory, which rank {early} may have written by then")
