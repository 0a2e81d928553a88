"""What a run of pytest tells every process that launches kernels for it."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

from .._graphs import Stages
from .._job import check_stages

VARIABLE = "FLOWVERIFY_PYTEST"


@dataclass(frozen=True)
class Settings:
    program: str
    architecture: int | None
    stages: str | None
    arguments: list[str]
    failures: str
    """The folder that keeps what this run's failures leave."""
    scratch: str
    """A temporary folder that the run's processes share."""
    address: str
    """Where the ranks meet."""
    secret: str

    def as_variable(self) -> str:
        return json.dumps(asdict(self))

    @property
    def first_stages(self) -> Stages:
        """Those of a kernel's first compilation, before its own options are known."""
        return check_stages(self.stages or "quick")

    @property
    def current_test(self) -> str:
        """It is kept in a file, since a pool of workers may outlive the test that started it."""
        return Path(self.scratch, "test").read_text(encoding="utf-8", errors="surrogateescape")

    def begin_test(self, test: str) -> None:
        Path(self.scratch, "next").write_text(test, encoding="utf-8", errors="surrogateescape")
        Path(self.scratch, "next").replace(Path(self.scratch, "test"))


_current: Settings | None = None


def current() -> Settings:
    """They are remembered, since a test may replace the whole environment."""
    global _current
    if VARIABLE in os.environ:
        _current = Settings(**json.loads(os.environ[VARIABLE]))
    assert _current is not None
    return _current
