"""What became of each launch, on its way from whichever process checked it to pytest."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from .._results import Verdict
from .settings import Settings


class LaunchError(AssertionError):
    """A launch did not pass. Its test fails even if it catches this."""


@dataclass(frozen=True)
class Outcome:
    test: str
    kernel: str
    place: str
    """The file and line that launched it."""
    verdict: Verdict
    report: str = ""
    page: str = ""
    warnings: list[str] = field(default_factory=list)
    stages_checked: int = 0
    stages_skipped: int = 0

    @property
    def headline(self) -> str:
        return f"{self.place}: {self.kernel} {_WORDS[self.verdict]}"

    def post(self, settings: Settings) -> None:
        self._write(settings, ".outcome")

    @contextmanager
    def unless_finished(self, settings: Settings) -> Iterator[None]:
        """This is the outcome if the block is still running when its test ends, or if its process is killed."""
        path = self._write(settings, ".unfinished")
        try:
            yield
        finally:
            path.unlink(missing_ok=True)

    def _write(self, settings: Settings, suffix: str) -> Path:
        path = Path(settings.scratch, f"{time.time_ns()}-{os.getpid()}.partial")
        path.write_text(json.dumps(asdict(self)))
        return path.rename(path.with_suffix(suffix))


_WORDS = {"pass": "passed", "fail": "failed verification", "unchecked": "could not be checked"}


def collect(settings: Settings, *, with_unfinished: bool = False) -> list[Outcome]:
    """Those that were posted since the last call, in order."""
    outcomes = []
    for pattern in ("*.unfinished", "*.outcome") if with_unfinished else ("*.outcome",):
        for path in sorted(Path(settings.scratch).glob(pattern)):
            with suppress(FileNotFoundError):  # A launch has finished just now.
                outcomes.append(Outcome(**json.loads(path.read_bytes())))
                path.unlink()
    return outcomes
