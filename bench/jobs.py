"""Whole MPI jobs, timed from outside, each beside a baseline job."""

import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parent.parent
DEEPSEEK = ROOT / "configs/moe_deepseek.fv"
NO_SEARCH = ("--explore", "0")
ONE_LAUNCH = ("--launches", "1", *NO_SEARCH)  # as the baselines make
REPEATS = 3


class Row(NamedTuple):
    work: str
    figure: float
    baseline: float
    unit: str
    at_most: float  # the greatest ratio that meets the target


class Job(NamedTuple):
    ranks: int
    command: Sequence[str | Path]
    status: int = 0


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # the peak resident memory of the largest rank


def start(job: Job, folder: str) -> subprocess.Popen[bytes]:
    command = [ROOT / "launch/mpirun.sh", "-n", str(job.ranks), *job.command]
    # Open MPI otherwise spends most of a short job probing for networks, baseline and all.
    environment = {**os.environ, "OMPI_MCA_pml": "ob1", "OMPI_MCA_orte_execute_quiet": "1"}
    return subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL)


def check_status(process: subprocess.Popen[bytes], job: Job) -> None:
    if process.returncode != job.status:
        raise subprocess.CalledProcessError(process.returncode, process.args)


def kilobytes_of_ranks(mpirun: int) -> int:
    """Shared pages count once."""
    total = 0
    with suppress(OSError):
        lists = Path(f"/proc/{mpirun}/task").glob("*/children")
        for rank in " ".join(children.read_text() for children in lists).split():
            total += sum(map(int, re.findall(r"^Pss: +(\d+)", Path(f"/proc/{rank}/smaps_rollup").read_text(), re.M)))
    return total


def peak_gigabytes(job: Job) -> float:
    """Of all ranks together. Sampling takes time, so this is a run of its own."""
    peak = 0
    with tempfile.TemporaryDirectory() as folder, start(job, folder) as process:
        while process.poll() is None:
            peak = max(peak, kilobytes_of_ranks(process.pid))
            time.sleep(0.05)
    check_status(process, job)
    if peak == 0:
        raise RuntimeError("this kernel does not list a process's children in /proc")
    return peak / 2**20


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


def recordings(build: Path) -> Iterator[Row]:
    if "FLOWVERIFY_RECORDINGS" not in os.environ:
        print("skipped: the recordings in ../shared are absent")
        return
    folder = Path(os.environ["FLOWVERIFY_RECORDINGS"])
    bare = Job(8, [build / "bench/bench_bare_window"])
    for case in [*sorted((folder / "bench").iterdir()), folder / "distributed/moe_dispatch_8"]:
        command = [build / "flowverify-dist", case]
        floor, first, every = costs(bare, Job(8, [*command, "--stages", "first"]), Job(8, command))
        yield Row(f"{case.name}, first stage", first.seconds, floor.seconds, "s", 3)
        yield Row(f"{case.name}, every stage", every.seconds, floor.seconds, "s", 6)
        yield Row(f"{case.name}, largest rank", every.megabytes, 200, "MB", 1)


def moe(build: Path) -> Iterator[Row]:
    for ranks in (8, 64):
        command = [build / "flowverify-dist", DEEPSEEK]
        job, later = Job(ranks, [*command, *ONE_LAUNCH]), Job(ranks, [*command, *NO_SEARCH])
        plain, ours, with_later = costs(Job(ranks, [build / "bench/bench_alltoallv_moe"]), job, later)
        yield Row(f"DeepSeek-V3 MoE, {ranks} ranks", ours.seconds, plain.seconds, "s", 4)
        yield Row(f"DeepSeek-V3 MoE, {ranks} ranks together", peak_gigabytes(job), 12, "GB", 1)
        yield Row(f"DeepSeek-V3 MoE, {ranks} ranks, later launches too", with_later.seconds, ours.seconds, "s", 4)


def search(build: Path) -> Iterator[Row]:
    """What the default search for a trigger adds to each shipped case that has something to search."""

    def cases(*options: str) -> list[dict[str, Any]]:
        with tempfile.TemporaryDirectory() as folder:
            report = Path(folder) / "report.json"
            run_once(Job(8, [build / "flowverify-dist", ROOT / "configs", DEEPSEEK, "--json", report, *options]))
            return list(json.loads(report.read_text())["cases"])

    for own, searched in zip(cases(*NO_SEARCH), cases(), strict=True):
        if runs := searched["exploration"]["runs"]:
            yield Row(f"{own['name']}, {runs} more runs", searched["seconds"] - own["seconds"], 3, "s", 1)


def many_operations(count: int) -> str:
    steps = "\n".join(f"  t = t * 0.5 + x[{i % 8}]" for i in range(count))
    body = f"  t = zeros(f32[64])\n{steps}\n  y[:] = t\n"
    return f"kernel k(in x: f32[8, 64], out y: f32[64]) {{\n{body}}}\nreference {{\n{body}}}\n"


def many_findings(count: int) -> str:
    puts = "\n".join(f"  put(x, w[{i}] @ 0)" for i in range(count))
    return f"kernel k(in x: f32[64]) {{\n  window w: f32[{count}, 64]\n{puts}\n}}\n"


def growth(build: Path) -> Iterator[Row]:
    program = build / "flowverify-dist"
    with tempfile.TemporaryDirectory() as folder:

        def written(text: str, status: int) -> Job:
            path = Path(folder) / f"{len(text)}.fv"
            path.write_text(text)
            return Job(8, [program, path], status)

        pairs = {
            "tokens": [Job(8, [program, DEEPSEEK, *ONE_LAUNCH, "--param", f"T={count}"]) for count in (128, 1280)],
            "operations": [written(many_operations(count), 0) for count in (5_000, 50_000)],
            "findings": [written(many_findings(count), 1) for count in (500, 5_000)],
        }
        for name, jobs in pairs.items():
            usual, tenfold = costs(*jobs)
            yield Row(f"ten times the {name}, time", tenfold.seconds, usual.seconds, "s", 12)
            yield Row(f"ten times the {name}, memory", tenfold.megabytes, usual.megabytes, "MB", 12)


def agents(build: Path) -> Iterator[Row]:
    command = [build / "flowverify-dist", ROOT / "bench/programs/agents.fv"]
    for number, pattern in enumerate(("each signals", "one signals after a sync", "a proxy counts them")):
        jobs = [Job(8, [*command, "--param", f"PATTERN={number}", "--param", f"AGENTS={on}"]) for on in (0, 1)]
        as_loops, as_agents = costs(*jobs)
        yield Row(f"128 agents on 8 ranks, {pattern}", as_agents.seconds, as_loops.seconds, "s", 2)


def protocols(build: Path) -> Iterator[Row]:
    program = build / "flowverify-dist"
    shape = ["TOKENS=128", "HIDDEN=7168", "LOCAL_EXPERTS=32", "TOP_K=8", "SCALED_TOGETHER=128", "BLOCKS=128"]
    as_deepseek = [word for setting in shape for word in ("--param", setting)]
    plain, real = costs(
        Job(8, [program, DEEPSEEK, *ONE_LAUNCH]),
        Job(8, [program, ROOT / "configs/protocols/deepep_low_latency.fv", *ONE_LAUNCH, *as_deepseek]),
    )
    yield Row("DeepEP's low-latency pair beside DeepSeek-V3 MoE", real.seconds, plain.seconds, "s", 3)

    command = [program, ROOT / "bench/programs/poll.fv"]
    usual, tenfold = costs(*(Job(2, [*command, "--param", f"N={count}"]) for count in (4_000_000, 40_000_000)))
    yield Row("ten times the polled elements, time", tenfold.seconds, usual.seconds, "s", 12)
    yield Row("ten times the polled elements, memory", tenfold.megabytes, usual.megabytes, "MB", 12)


def barriers(build: Path) -> Iterator[Row]:
    command = [build / "flowverify-dist", ROOT / "bench/programs/barriers.fv"]
    fewer, more = costs(Job(64, command), Job(128, command))
    yield Row("barriers on 128 ranks beside 64, largest rank", more.megabytes, fewer.megabytes, "MB", 2)


def analysis(build: Path) -> Iterator[Row]:
    """Processor time, from bench/analysis.cpp."""
    command = [
        str(build / "bench/bench_analysis"),
        "--benchmark_format=json",
        str(ROOT / "configs/moe.fv"),
        str(DEEPSEEK),
    ]
    for run in json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["benchmarks"]:
        name = Path(run["name"].split("/iterations")[0])
        if "growth" in run:
            yield Row(f"analysis of ten times {name}", run["growth"], 1, "times", 12)
        else:
            yield Row(f"analysis beside the run of {name.name}", run["of_run"], 1, "times", 0.2)
