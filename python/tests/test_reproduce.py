"""The command in a report works after `verify` has returned."""

import re
import shutil
import subprocess
import tempfile

import numpy as np
import pytest

import flowverify

NAMES = ["plain", "two words", 'it\'s "quoted"', "a*b?[c]", "-n", "$(false) `false` \\ ;", "{rank}", "a\nb\u202e", "é"]


def reproduce(result, folder):
    (command,) = re.findall(r"^to reproduce: (.*)$", result.report, re.MULTILINE)
    return subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True, check=False)


def errors(report):
    return re.findall(r"^error.*", report, re.MULTILINE)


@pytest.mark.parametrize("name", NAMES)
def test_a_failure_is_reproduced_with_its_data(kernels, tmp_path, monkeypatch, name):
    shutil.copy(kernels / "shift.fv", tmp_path / f"{name}.fv")
    monkeypatch.chdir(tmp_path)
    x = np.full((2, 8), 123, np.float32)
    result = flowverify.verify(f"{name}.fv", ranks=1, inputs=[{"x": x}], golden=[{"y": x}], params={"SCALE": 2})
    assert [path.name for path in tmp_path.iterdir()] == [f"{name}.fv"]
    (tmp_path / "elsewhere").mkdir()
    again = reproduce(result, tmp_path / "elsewhere")
    assert (again.returncode, errors(again.stdout)) == (1, errors(result.report))
    assert "246" in again.stdout


def test_an_unchecked_result_is_reproduced_from_an_awkward_temporary_folder(kernels, tmp_path, monkeypatch):
    (tmp_path / "it's a *").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "it's a *"))
    assert reproduce(flowverify.verify(kernels / "shift.fv", ranks=2), tmp_path).returncode == 3


def test_a_recorded_kernels_failure_is_reproduced(shipped_kernel, tmp_path):
    inputs = [{"x": np.full((4, 16), rank + 1, np.float32), "y": np.zeros((4, 16), np.float32)} for rank in range(4)]
    kernel = shipped_kernel("ring_sum_racy")
    result = flowverify.verify(kernel, ranks=4, inputs=inputs, stages="first", rtol=0, atol=0)
    again = reproduce(result, tmp_path)
    assert again.returncode == 1
    assert "error[race]" in again.stdout


def test_nothing_is_kept_that_no_command_names(root, kernels, temporary, tmp_path):
    assert flowverify.verify(kernels / "double.fv", ranks=1)
    with pytest.raises(flowverify.Error):
        flowverify.verify(kernels / "double.fv", ranks=1, params={"ABSENT": 1})
    in_place = flowverify.verify(root / "configs/recordings/ring_sum_racy", stages="first")
    in_folder = flowverify.verify(kernels / "shift.fv", ranks=1, folder=tmp_path / "out")
    assert list(temporary.iterdir()) == []
    assert [reproduce(result, tmp_path).returncode for result in (in_place, in_folder)] == [1, 3]
