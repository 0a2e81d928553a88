"""Recordings of PyPTO's own kernels, beside a bare MPI start."""

import os
from collections.abc import Iterator
from pathlib import Path

from jobs import Job, Row, bare_start, costs


def recordings(build: Path) -> Iterator[Row]:
    if "FLOWVERIFY_RECORDINGS" not in os.environ:
        print("skipped: the recordings in ../shared are absent")
        return
    folder = Path(os.environ["FLOWVERIFY_RECORDINGS"])
    bare = bare_start(build, 8)
    for case in [*sorted((folder / "bench").iterdir()), folder / "distributed/moe_dispatch_8"]:
        command = [build / "flowverify-dist", case]
        floor, first, every = costs(bare, Job(8, [*command, "--stages", "first"]), Job(8, command))
        yield Row(f"{case.name}, first stage", first.seconds, floor.seconds, "s", 3)
        yield Row(f"{case.name}, every stage", every.seconds, floor.seconds, "s", 6)
        yield Row(f"{case.name}, largest rank", every.megabytes, 200, "MB", 1)
