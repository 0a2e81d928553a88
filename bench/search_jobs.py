"""The search for a trigger."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jobs import DEEPSEEK, NO_SEARCH, ROOT, Job, Row, run_once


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
