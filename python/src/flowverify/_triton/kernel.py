"""A compiled kernel, as a recording holds it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Kernel:
    name: str
    warps: int
    threads_in_warp: int
    stages: tuple[tuple[str, str], ...]
    """Each stage's name and its text in MLIR's generic form. The names differ, and the first is `source`."""
    files: frozenset[str]
    """The files that its locations name."""
