"""Dispatch and combine at the shape of DeepSeek-V3."""

from collections.abc import Iterator
from pathlib import Path

from jobs import DEEPSEEK, NO_SEARCH, ONE_LAUNCH, Job, Row, costs, in_8_processes, long_run, parameters, peak_gigabytes


def moe(build: Path) -> Iterator[Row]:
    """Beside a plain program that moves the same tokens."""
    for ranks in (8, 64):
        command = [build / "flowverify-dist", DEEPSEEK]
        job, later = Job(ranks, [*command, *ONE_LAUNCH]), Job(ranks, [*command, *NO_SEARCH])
        plain, ours, with_later = costs(Job(ranks, [build / "bench/bench_alltoallv_moe"]), job, later)
        yield Row(f"DeepSeek-V3 MoE, {ranks} ranks", ours.seconds, plain.seconds, "s", 4)
        yield Row(f"DeepSeek-V3 MoE, {ranks} ranks together", peak_gigabytes(job), 12, "GB", 1)
        yield Row(f"DeepSeek-V3 MoE, {ranks} ranks, later launches too", with_later.seconds, ours.seconds, "s", 4)


def deployment(build: Path) -> Iterator[Row]:
    """With 384 experts. The default settings add three later launches and a run of the search."""
    for settings, options in (("one launch", ONE_LAUNCH), ("by default", ())):
        command: list[str | Path] = [build / "flowverify-dist", DEEPSEEK, *parameters(E=384), *options]
        baseline, _ = long_run(in_8_processes(64, command))
        seconds, gigabytes = long_run(in_8_processes(384, command))
        yield Row(f"MoE on 384 ranks beside 64, in 8 processes, {settings}", seconds, baseline, "s", 8)
        yield Row(f"MoE on 384 ranks, all processes together, {settings}", gigabytes, 16, "GB", 1)
