"""How soon a loop that never ends is stopped, beside a bare MPI start."""

from collections.abc import Iterator
from pathlib import Path

from jobs import PROGRAMS, UNCHECKED, Job, Row, bare_start, costs


def endless(build: Path) -> Iterator[Row]:
    for name in ("endless_matmul", "endless_iteration"):
        for ranks in (2, 8):
            job = Job(ranks, [build / "flowverify-dist", PROGRAMS / f"{name}.fv"], UNCHECKED)
            floor, cost = costs(bare_start(build, ranks), job)
            yield Row(f"{name}.fv on {ranks} ranks", cost.seconds, floor.seconds, "s", 100)
