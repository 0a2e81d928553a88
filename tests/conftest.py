"""Fixtures for tests that run the program: $FLOWVERIFY_DIST, or else build/flowverify-dist."""

import json
import os
import subprocess
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import h5py
import pytest

ROOT = Path(__file__).resolve().parents[1]


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str
    report: dict | None  # what --json wrote

    @property
    def cases(self):
        assert self.report, self.stderr
        return {case["name"]: case for case in self.report["cases"]}


class Flowverify:
    """Runs the program in a folder, and knows which processes came of that."""

    def __init__(self, program, folder):
        self.program = program
        self.folder = folder
        self.marker = uuid.uuid4().hex
        self.environment = {name: value for name, value in os.environ.items() if name != "GITHUB_ACTIONS"} | {
            "FLOWVERIFY_TEST_MARKER": self.marker,
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
            "OMPI_MCA_rmaps_base_oversubscribe": "1",
            "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
        }

    def start(self, *arguments, mpirun=None, env=None, **options):
        """With `mpirun`, under that many ranks of mpirun. Without it the program starts its own."""
        launcher = ["mpirun", "-n", str(mpirun)] if mpirun else []
        return subprocess.Popen(
            [*launcher, self.program, *map(str, arguments)],
            cwd=self.folder,
            env=self.environment | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **options,
        )

    def finish(self, process, timeout=600):
        try:
            stdout, stderr = process.communicate(timeout=timeout)
        finally:
            process.terminate()
        return Run(process.returncode, stdout, stderr, None)

    def __call__(self, *arguments, **options):
        return self.finish(self.start(*arguments, **options))

    def verify(self, *arguments, **options):
        """The same, with --json."""
        report = self.folder / "report.json"
        report.unlink(missing_ok=True)
        run = self(*arguments, "--json", report, **options)
        run.report = json.loads(report.read_text()) if report.exists() else None
        return run

    def processes(self):
        """The environment of each live process that this object started, directly or not, by its id."""
        found = {}
        for file in Path("/proc").glob("[0-9]*/environ"):
            with suppress(OSError):
                if self.marker in (text := file.read_text(errors="replace")):
                    found[int(file.parent.name)] = text.split("\0")
        return found


@pytest.fixture(scope="session")
def root():
    """The project's source folder."""
    return ROOT


@pytest.fixture(scope="session")
def program():
    return Path(os.environ.get("FLOWVERIFY_DIST", ROOT / "build" / "flowverify-dist")).resolve()


@pytest.fixture(scope="session")
def flowverify_in(program):
    """Makes a `Flowverify` for a folder, for fixtures that outlive one test."""
    return lambda folder: Flowverify(program, folder)


@pytest.fixture
def flowverify(flowverify_in, tmp_path):
    """Runs the program in `tmp_path`."""
    return flowverify_in(tmp_path)


@pytest.fixture(scope="session")
def contents_of():
    """Reads all of a results file, but for how long things took and how the job was started."""

    def read(path):
        with h5py.File(path) as file:
            names = []
            file.visit(names.append)
            datasets = {name: file[name][()] for name in names if isinstance(file[name], h5py.Dataset)}
        heaps = {heap: datasets.pop(f"tables/{heap}") for heap in ("text", "integers", "reals")}
        del datasets["tables/settings"]

        def resolved(values):
            if values.dtype.names is None:
                return values.tobytes()
            heap = values.dtype.names[0]
            if heap not in heaps:
                return [resolved(values[field]) for field in values.dtype.names]
            return [heaps[heap][start : start + size].tobytes() for start, size in values.tolist()]

        return {
            (name, column): resolved(rows if column is None else rows[column])
            for name, rows in datasets.items()
            for column in rows.dtype.names or [None]
            if column not in ("seconds", "nanoseconds")
        }

    return read


@pytest.fixture(scope="session")
def recordings():
    """The folder that holds protocols/, distributed/, single/, realistic/ and bench/."""
    if not os.environ.get("FLOWVERIFY_RECORDINGS"):
        pytest.skip("FLOWVERIFY_RECORDINGS is not set")
    return Path(os.environ["FLOWVERIFY_RECORDINGS"]).resolve()
