"""Refusals, tested with stand-ins for PyPTO."""

import enum
import sys
from types import SimpleNamespace

import pytest

import flowverify
from flowverify._pypto import releases


def install(folder, monkeypatch, number):
    info = folder / f"pypto-{number}.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: pypto\nVersion: {number}\n")
    monkeypatch.syspath_prepend(folder)


def test_no_pypto(tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(flowverify.Error, match=r"not installed.*pip install pypto"):
        patch.setattr(sys, "path", [])
        flowverify.record(None, tmp_path, inputs=[{}])


@pytest.mark.parametrize("number", ["0.1.3", "0.3.0"])
def test_another_version(tmp_path, monkeypatch, number):
    install(tmp_path, monkeypatch, number)
    with pytest.raises(flowverify.Error, match=f"PyPTO {number} is installed, and its dumps are not understood"):
        flowverify.record(None, tmp_path / "out", inputs=[{}])


def test_a_build_that_numbers_types_differently(tmp_path, monkeypatch):
    install(tmp_path, monkeypatch, "0.2.1")
    enums = {name: enum.Enum(name, numbers) for name, numbers in releases._NUMBERING.items()}
    types = releases._NUMBERING["DataType"] | releases.FromSource.own_element_types
    enums["DataType"] = enum.Enum("DataType", types)
    bindings = SimpleNamespace(**dict.fromkeys([*releases._BINDINGS, *releases.FromSource.own_bindings]), **enums)
    monkeypatch.setitem(sys.modules, "pypto", SimpleNamespace(pypto_impl=bindings))
    assert releases.installed().bindings is bindings

    bindings.DataType = enum.Enum("DataType", types | {"DT_BF16": 9})
    with pytest.raises(flowverify.Error, match=r"numbers DataType\.DT_BF16 differently"):
        releases.installed()


def test_a_kernel_of_pypto_pro_is_refused_by_name(tmp_path):
    kernel = type("_TileJitKernel", (), {"__module__": "pypto_pro.runtime.jit"})()
    with pytest.raises(flowverify.Error, match="written in pypto_pro, which is another language"):
        flowverify.record(kernel, tmp_path)
