"""Checking the recordings of a job."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import _prints, _recording, _workspace
from ._graphs import Switches
from ._job import Compiled, Job
from ._results import Results
from ._workspace import NewCase


@dataclass(frozen=True)
class Checker:
    job: Job
    program: Path
    work: Path
    """It gets the recording and the results."""
    arguments: Sequence[str]
    """They come last, and an option among them takes the place of one that the kernel's switches ask for."""

    def run(self, compiled: Compiled, *, first: bool = False) -> Results:
        """Only the `first` run of a job runs the kernel's own prints and saves."""
        name = _workspace.folder_name(compiled[0].kernel)
        case = NewCase(name, ".", lambda draft: self.job.write(compiled, draft), _recording.replaceable)
        options = _saving(compiled[0].switches)
        if self.job.takes_pyptos_rule(compiled):
            options["--compare"] = "pypto"
        if compiled[0].supporting:
            options["--stages"] = ",".join(compiled[0].asked)
        given = {argument.partition("=")[0] for argument in self.arguments}
        asked = [word for option, value in options.items() if option not in given for word in (option, value)]
        return _workspace.run(
            self.work, case, self.program, _prints.options([*asked, *self.arguments], first_run=first)
        )


def _saving(switches: Switches) -> dict[str, str]:
    if switches.tensor_folder is None:
        return {}
    switches.tensor_folder.mkdir(parents=True, exist_ok=True)
    stamp = f"{time.strftime('%Y%m%d_%H%M%S')}_{time.time_ns() // 1000 % 10**6:06}"
    return {"--capture": "all", "--csv": str(switches.tensor_folder / f"verify_{stamp}")}
