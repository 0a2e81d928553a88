"""What became of each launch, on its way from whichever process checked it to pytest."""

import json
import os
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

from .._results import Verdict
from .settings import Settings


class LaunchError(AssertionError):
    """A launch did not pass. Its test fails even if it catches this."""


class NeedsDevice(RuntimeError):
    """A test asked for something that only an NPU can do. It is skipped."""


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
        path = Path(settings.scratch, f"{time.time_ns()}-{os.getpid()}.partial")
        path.write_text(json.dumps(asdict(self)))
        path.rename(path.with_suffix(".outcome"))


_WORDS = {"pass": "passed", "fail": "failed verification", "unchecked": "could not be checked"}


def collect(settings: Settings) -> list[Outcome]:
    """Those that were posted since the last call, in order."""
    outcomes = []
    for path in sorted(Path(settings.scratch).glob("*.outcome")):
        outcomes.append(Outcome(**json.loads(path.read_bytes())))
        path.unlink()
    return outcomes
