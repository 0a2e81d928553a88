import json
import shutil
import tempfile
from pathlib import Path

import pytest

from flowverify import _record
from flowverify._pypto.kernel import Argument, Graphs
from flowverify._pypto.notes import Group

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def root():
    """The project's source folder."""
    return ROOT


@pytest.fixture(scope="session")
def kernels():
    """The `.fv` programs of these tests."""
    return Path(__file__).resolve().parent / "kernels"


@pytest.fixture(autouse=True)
def temporary(tmp_path_factory, monkeypatch):
    """Where the package makes its temporary folders, and so keeps the cases that do not pass."""
    folder = tmp_path_factory.mktemp("temporary")
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.fixture(scope="session")
def contents():
    """Describes all that lies under a folder, so that a test can tell whether anything changed."""

    def describe(path):
        return path.readlink() if path.is_symlink() else path.is_dir() or path.read_bytes()

    return lambda folder: {str(path.relative_to(folder)): describe(path) for path in folder.rglob("*")}


class ShippedKernel:
    """Stands in for PyPTO. It "compiles" to the graphs of a recording in `configs/recordings`."""

    producer = "pypto 0.2.1"
    arguments = (Argument("x", frozenset(), nz=False), Argument("y", frozenset(), nz=False))

    def __init__(self, name):
        self.name = self.__name__ = name
        self.compilations = 0

    def compile(self, tensors, params, folder):
        self.compilations += 1
        shipped = ROOT / "configs/recordings" / self.name
        for part in ("stages", "sources"):
            shutil.copytree(shipped / part, folder / part)
        manifest = json.loads((shipped / "recording.json").read_text())
        slots = [argument["slots"] for argument in manifest["arguments"]]
        return Graphs(manifest["stages"], manifest["control"], slots, [Group(name="ring", index=0, size=None)])


@pytest.fixture
def shipped_kernel(monkeypatch):
    """Makes kernels by name that `record` and `verify` accept without PyPTO."""
    monkeypatch.setattr(_record, "Kernel", lambda kernel: kernel)
    return ShippedKernel
