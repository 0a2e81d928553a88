"""Whole MPI jobs, timed from outside, each beside a baseline job."""

import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = ROOT / "bench/programs"
DEEPSEEK = ROOT / "configs/moe_deepseek.fv"
NO_SEARCH = ("--explore", "0")
ONE_LAUNCH = ("--launches", "1", *NO_SEARCH)  # as the baselines make
REPEATS = 3
PASSED, FAILED, UNCHECKED = 0, 1, 3  # exit statuses


class Row(NamedTuple):
    work: str
    figure: float
    baseline: float
    unit: str
    at_most: float  # the greatest ratio that meets the target


class Job(NamedTuple):
    processes: int
    command: Sequence[str | Path]
    status: int = PASSED


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # the peak resident memory of the largest process


def start(job: Job, folder: str) -> subprocess.Popen[bytes]:
    command = [ROOT / "launch/mpirun.sh", "-n", str(job.processes), *job.command]
    # Open MPI otherwise spends most of a short job probing for networks, baseline and all.
    environment = {**os.environ, "OMPI_MCA_pml": "ob1", "OMPI_MCA_orte_execute_quiet": "1"}
    environment["HWLOC_COMPONENTS"] = "-pci,-linuxio"
    return subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL)


def check_status(process: subprocess.Popen[bytes], job: Job) -> None:
    if process.returncode != job.status:
        raise subprocess.CalledProcessError(process.returncode, process.args)


def kilobytes_in(process: str, file: str, field: str) -> int:
    return sum(map(int, re.findall(rf"^{field}:\s+(\d+)", Path(f"/proc/{process}/{file}").read_text(), re.M)))


def watch(job: Job, kilobytes_of: Callable[[str], int]) -> tuple[float, float]:
    """The seconds of one run, and the peak gigabytes of all its processes together."""
    peak = 0
    began = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder, start(job, folder) as process:
        while process.poll() is None:
            with suppress(OSError):
                lists = Path(f"/proc/{process.pid}/task").glob("*/children")
                peak = max(peak, sum(map(kilobytes_of, " ".join(one.read_text() for one in lists).split())))
            time.sleep(0.05)
        seconds = time.perf_counter() - began
    check_status(process, job)
    if peak == 0:
        raise RuntimeError("this kernel does not list a process's children in /proc")
    return seconds, peak / 2**20


def peak_gigabytes(job: Job) -> float:
    """Counting shared pages once takes time, so this is a run of its own."""
    return watch(job, lambda process: kilobytes_in(process, "smaps_rollup", "Pss"))[1]


def long_run(job: Job) -> tuple[float, float]:
    """For a job that is too long to repeat. Each process counts the pages that it shares."""
    return watch(job, lambda process: kilobytes_in(process, "status", "VmRSS"))


def run_once(job: Job) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        process = start(job, folder)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
    process.returncode = os.waitstatus_to_exitcode(status)
    check_status(process, job)
    return Cost(seconds, usage.ru_maxrss / 1024)


def costs(*jobs: Job) -> list[Cost]:
    """Each job's median. The jobs take turns, so that a slow spell of the machine touches them all."""
    turns = [[run_once(job) for job in jobs] for _ in range(REPEATS)]
    return [Cost(*map(statistics.median, zip(*runs, strict=True))) for runs in zip(*turns, strict=True)]


def parameters(**values: int) -> list[str]:
    return [word for name, value in values.items() for word in ("--param", f"{name}={value}")]


def in_8_processes(ranks: int, command: Sequence[str | Path]) -> Job:
    return Job(8, [*command, "--ranks-per-process", str(ranks // 8)])


def bare_start(build: Path, processes: int) -> Job:
    return Job(processes, [build / "bench/bench_bare_window"])


def tenfold(what: str, usual: Job, larger: Job) -> Iterator[Row]:
    small, large = costs(usual, larger)
    yield Row(f"ten times {what}, time", large.seconds, small.seconds, "s", 12)
    yield Row(f"ten times {what}, memory", large.megabytes, small.megabytes, "MB", 12)
