"""Prints each figure beside its baseline from the same run: python bench/run.py BUILD [GROUP...]"""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import analysis
import endless_jobs
import growth_jobs
import jobs
import moe_jobs
import protocol_jobs
import rank_jobs
import recording_jobs
import ring_jobs
import search_jobs
import stage_jobs


def show(work: str, figure: float, baseline: float, unit: str, target: str, met: bool) -> None:
    verdict = "" if met else "  MISSED"
    print(f"{work:64}{figure:9.2f}{baseline:9.2f} {unit:6}{figure / baseline:7.2f}  {target}{verdict}", flush=True)


def show_jobs(rows: Iterable[jobs.Row]) -> None:
    for row in rows:
        show(*row[:4], f"<= {row.at_most}", row.figure <= row.at_most * row.baseline)


def show_kernels(build: Path) -> None:
    import kernels  # it loads PyTorch, which the other groups do without

    for row in kernels.measure(build / "bench/bench_kernels"):
        show(row.work, row.figure, row.baseline, row.unit, f">= {row.target}", row.ratio >= row.target)


def show_triton(build: Path) -> None:
    import triton_jobs  # likewise

    show_jobs(triton_jobs.measure(build))


GROUPS: dict[str, Callable[[Path], None]] = {
    "recordings": lambda build: show_jobs(recording_jobs.recordings(build)),
    "moe": lambda build: show_jobs(moe_jobs.moe(build)),
    "deployment": lambda build: show_jobs(moe_jobs.deployment(build)),
    "search": lambda build: show_jobs(search_jobs.search(build)),
    "barriers": lambda build: show_jobs(rank_jobs.barriers(build)),
    "idle": lambda build: show_jobs(rank_jobs.idle(build)),
    "ring": lambda build: show_jobs(ring_jobs.ring(build)),
    "tokens": lambda build: show_jobs(growth_jobs.tokens(build)),
    "loops": lambda build: show_jobs(growth_jobs.loops(build)),
    "unrolled": lambda build: show_jobs(growth_jobs.unrolled(build)),
    "launches": lambda build: show_jobs(growth_jobs.launches(build)),
    "stages": lambda build: show_jobs(stage_jobs.stages(build)),
    "endless": lambda build: show_jobs(endless_jobs.endless(build)),
    "agents": lambda build: show_jobs(protocol_jobs.agents(build)),
    "protocols": lambda build: show_jobs(protocol_jobs.protocols(build)),
    "analysis": lambda build: show_jobs(analysis.analysis(build)),
    "kernels": show_kernels,
    "triton": show_triton,
}

if __name__ == "__main__":
    if unknown := set(sys.argv[2:]) - set(GROUPS):
        sys.exit(f"no such group: {', '.join(sorted(unknown))}; there are {', '.join(GROUPS)}")
    print(f"{'work':64}{'figure':>9}{'baseline':>9} {'':6}{'ratio':>7}  target")
    for group in sys.argv[2:] or GROUPS:
        GROUPS[group](Path(sys.argv[1]).resolve())
