"""Asking another process for a compilation, and for the stages that it must record."""

import shutil
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from .. import _progress
from .._graphs import Graphs, Stages
from . import support
from .releases import Release


@dataclass(frozen=True)
class Request:
    stages: Stages
    supporting: frozenset[str]
    """More stages to record."""
    folder: Path
    """For the graphs."""
    scratch: Path
    """For PyPTO's own files."""

    def wanted(self, passes: Sequence[str]) -> list[str]:
        by_word = {"all": passes, "quick": passes[-1:], "first": []}
        chosen = by_word[self.stages] if isinstance(self.stages, str) else self.stages
        return [name for name in passes if name in chosen or name in self.supporting]


Ask = Callable[[Request, Callable[[], None]], Graphs]
"""Has another process compile, and calls its second argument now and then while it waits."""


def compile_by(ask: Ask, release: Release, kernel: str, stages: Stages, folder: Path) -> Graphs:
    """Compiles once more if the graphs turn out to need a stage that was not recorded."""
    named = set() if isinstance(stages, str) else set(stages)

    def attempt(supporting: Iterable[str]) -> Graphs:
        with (
            tempfile.TemporaryDirectory(prefix="flowverify-dumps-") as scratch,
            _progress.shown(f"compiling {kernel}") as tick,
        ):

            def waiting() -> None:
                dumped = [each for dumps in Path(scratch).iterdir() for each in release.pass_folders(dumps)]
                tick(f"{len(dumped)} passes dumped" if len(dumped) > 1 else "")

            return ask(Request(stages, frozenset(supporting) - named, folder, Path(scratch).resolve()), waiting)

    graphs = attempt(support.for_blame(named, release.passes()))
    if not graphs.lacking:
        return graphs
    for made in folder.iterdir():
        shutil.rmtree(made)
    return attempt(graphs.supporting | graphs.lacking)
