"""The analysis by itself, as bench/analysis.cpp times it."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path

from jobs import DEEPSEEK, ROOT, Row


def analysis(build: Path) -> Iterator[Row]:
    """Processor time."""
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
        elif "held" in run:
            yield Row(f"time of all shares, {name.name}", run["of_whole"], 1, "times", 2)
            yield Row(f"what one share holds, {name.name}", run["held"], 1, "times", 0.5)
        else:
            yield Row(f"analysis beside the run of {name.name}", run["of_run"], 1, "times", 0.2)
