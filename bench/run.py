"""Prints each figure beside its baseline from the same run: python bench/run.py BUILD [GROUP...]"""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import jobs


def show(work: str, figure: float, baseline: float, unit: str, target: str, met: bool) -> None:
    verdict = "" if met else "  MISSED"
    print(f"{work:56}{figure:9.2f}{baseline:9.2f} {unit:6}{figure / baseline:7.2f}  {target}{verdict}", flush=True)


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
    "recordings": lambda build: show_jobs(jobs.recordings(build)),
    "moe": lambda build: show_jobs(jobs.moe(build)),
    "search": lambda build: show_jobs(jobs.search(build)),
    "growth": lambda build: show_jobs(jobs.growth(build)),
    "agents": lambda build: show_jobs(jobs.agents(build)),
    "protocols": lambda build: show_jobs(jobs.protocols(build)),
    "barriers": lambda build: show_jobs(jobs.barriers(build)),
    "analysis": lambda build: show_jobs(jobs.analysis(build)),
    "kernels": show_kernels,
    "triton": show_triton,
}

if __name__ == "__main__":
    print(f"{'work':56}{'figure':>9}{'baseline':>9} {'':6}{'ratio':>7}  target")
    for group in sys.argv[2:] or GROUPS:
        GROUPS[group](Path(sys.argv[1]).resolve())
