"""What more ranks cost when they have little to do."""

from collections.abc import Iterator
from pathlib import Path

from jobs import PROGRAMS, Job, Row, costs, in_8_processes, parameters, peak_gigabytes


def barriers(build: Path) -> Iterator[Row]:
    command = [build / "flowverify-dist", PROGRAMS / "barriers.fv"]
    fewer, more = in_8_processes(256, command), in_8_processes(1024, command)
    baseline, cost = costs(fewer, more)
    work = "barriers on 1,024 ranks beside 256, in 8 processes"
    yield Row(f"{work}, time", cost.seconds, baseline.seconds, "s", 6)
    yield Row(f"{work}, memory", peak_gigabytes(more), peak_gigabytes(fewer), "GB", 6)


def idle(build: Path) -> Iterator[Row]:
    """Start-up is the same job with one exchange, and is subtracted. It varies, so the exchanges are many."""
    command = [build / "flowverify-dist", PROGRAMS / "idle_ranks.fv"]

    def seconds_of_play(processes: int, *options: str) -> float:
        start_up, whole = costs(*(Job(processes, [*command, *options, *parameters(N=n)]) for n in (1, 200_000)))
        return whole.seconds - start_up.seconds

    alone = seconds_of_play(2)
    work = "a ping-pong among 64 ranks beside 2"
    yield Row(f"{work}, in 64 processes", seconds_of_play(64), alone, "s", 3)
    yield Row(f"{work}, in 8 processes", seconds_of_play(8, "--ranks-per-process", "8"), alone, "s", 3)
