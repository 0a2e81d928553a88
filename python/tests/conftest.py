import functools
import json
import shutil
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from flowverify import _prepare
from flowverify._graphs import Argument, Graphs, Group
from flowverify._pypto import releases
from flowverify._tensors import Declared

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

    def __init__(self, name):
        self.name = self.__name__ = name
        self.declared = [Declared(argument["name"]) for argument in shipped_manifest(name)["arguments"]]
        self.compilations = []
        """The stages that each was asked for."""

    def call(self, tensors, params, architecture):
        """The parameter `like` picks another recording."""
        return SimpleNamespace(compile=functools.partial(self.compile, params.get("like", self.name)))

    def take_goldens(self):
        return {}

    def compile(self, name, stages, folder):
        self.compilations.append(stages)
        shipped, manifest = ROOT / "configs/recordings" / name, shipped_manifest(name)
        names = [stage["name"] for stage in manifest["stages"]]
        wanted = {"all": names, "quick": names[-1:], "first": []}[stages] if isinstance(stages, str) else stages
        shutil.copytree(shipped / "sources", folder / "sources")
        (folder / "stages").mkdir()
        changed = {}
        for stage in manifest["stages"]:
            changed |= json.loads((shipped / stage["file"]).read_text())
            if stage["name"] in (names[0], *wanted):
                (folder / stage["file"]).write_text(json.dumps(changed, separators=(",", ":")))
                changed = {}
            else:
                del stage["file"]
        slots = {argument["name"]: argument["slots"] for argument in manifest["arguments"]}
        arguments = [Argument(each.name, slots.get(each.name, [99])) for each in self.declared]
        groups = [Group(name="ring", index=0, size=None)]
        return Graphs(name, "pypto 0.2.1", folder, arguments, manifest["stages"], manifest["control"], groups)


def shipped_manifest(name):
    return json.loads((ROOT / "configs/recordings" / name / "recording.json").read_text())


@pytest.fixture
def shipped_kernel(monkeypatch):
    """Makes kernels by name that `record` and `verify` accept without PyPTO."""
    monkeypatch.setattr(_prepare, "Kernel", lambda kernel: kernel)
    return ShippedKernel


@pytest.fixture(scope="session")
def jit():
    """`jit(new_ir)` is PyPTO's decorator for that front end. It skips the test if the installed PyPTO lacks it."""
    pytest.importorskip("pypto.frontend")  # Plain "pypto" is also a folder of the C++ tests.
    import pypto

    def decorator(new_ir=False, **options):
        if releases.installed().tracer() is not None:
            return pypto.frontend.jit(new_ir=new_ir, **options)
        if new_ir:
            pytest.skip("the new front end needs PyPTO 0.2.1")
        return pypto.frontend.jit(**options)

    return decorator
