"""`pass_verify_print` and `pass_verify_save`, with a real PyPTO."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import flowverify

pytest.importorskip("pypto.frontend")
pypto = pytest.importorskip("pypto")
dist = pypto.distributed

HAS_NEW_FRONT_END = hasattr(pypto, "pil")
OLD_FRONT_END = {"new_ir": False} if HAS_NEW_FRONT_END else {}
FRONT_ENDS = [OLD_FRONT_END, {"new_ir": True}] if HAS_NEW_FRONT_END else [OLD_FRONT_END]
X = np.arange(6, dtype=np.float32).reshape(3, 2)


@pytest.fixture(autouse=True)
def output(tmp_path, monkeypatch):
    """The folder in which PyPTO would make its output folders."""
    monkeypatch.setenv("TILE_FWK_OUTPUT_DIR", str(tmp_path / "output"))
    return tmp_path / "output"


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_a_kernel_that_passes_prints_and_saves_valid_parts(front_end, output, capsys):
    @pypto.frontend.jit(**front_end)
    def double(x: pypto.Tensor([3, 2], pypto.DT_FP32), y: pypto.Tensor([3, 2], pypto.DT_FP32)):
        pypto.set_vec_tile_shapes(2, 8)
        pypto.pass_verify_print("two\nlines #op_attr_cond{0} 100%41")
        for i in pypto.loop(2, name="ROWS", idx_name="i"):
            rows = pypto.view(x, [2, 2], [i * 2, 0], valid_shape=[(3 - i * 2).min(2), 2])
            pypto.pass_verify_print("thirds ", i, ": ", rows / 3.0)
            doubled = rows * 2.0
            pypto.pass_verify_save(doubled, "rows_$i", i=i)
            pypto.assemble(doubled, [i * 2, 0], y)
            pypto.pass_verify_print("so far ", y, cond=i == 0)

    data = {"inputs": lambda _: {"x": X}, "golden": lambda *_: {"y": 2 * X}}
    result = flowverify.verify(double, ranks=1, stages=["AutoCast", "ExpandFunction"], **data)
    assert result.passed, result
    assert result.findings == []
    (folder,) = output.glob("output_*/tensor")
    assert capsys.readouterr().out.splitlines() == [
        *("two", "lines #op_attr_cond{0} 100%41"),
        *("thirds 0: f32[2, 2]", "[[0 0.3333]", " [0.6667 1]]"),
        *("so far f32[3, 2]", "[[0 2]", " [4 6]", " [? ?]]"),
        *("thirds 1: f32[1, 2]", "[[1.333 1.667]]"),
        f"note: saved 2 tensors in {folder}",
    ]
    first, last = sorted(folder.glob("*.data"))
    assert re.fullmatch(r"rows_0_\d{16}\.data rows_1_\d{16}\.data", f"{first.name} {last.name}")
    assert (first.read_bytes(), last.read_bytes()) == ((2 * X[:2]).tobytes(), (2 * X[2:]).tobytes())
    assert last.with_suffix(".csv").read_text() == "key,value\ndtype,7\nshape,1x2\nelement_count,2\n"


def test_printing_what_a_peer_sent_hides_no_race(output, capsys):
    @pypto.frontend.jit(**OLD_FRONT_END)
    def swap(x: pypto.Tensor([1, 8], pypto.DT_INT32), y: pypto.Tensor([1, 8], pypto.DT_INT32)):
        inbox = dist.create_shmem_tensor("pair", 2, pypto.DT_INT32, [1, 8])
        me = dist.my_symbolic_pe("pair")
        for _ in pypto.loop(1, name="SWAP", idx_name="i"):
            pypto.set_vec_tile_shapes(1, 8)
            sent = dist.shmem_put(x, [0, 0], inbox, 1 - me, pred=[x])
            arrived = dist.shmem_barrier_all(inbox, pred=[sent])
            pypto.pass_verify_print(me, " got ", dist.shmem_get(inbox, me, pred=[arrived]))
            y[:, :] = dist.shmem_get(inbox, me, pred=[x])

    result = flowverify.verify(swap, ranks=2, inputs=lambda rank: {"x": np.full((1, 8), rank + 5, np.int32)})
    assert "race" in {finding.kind for finding in result.findings}
    assert capsys.readouterr().out.splitlines() == [
        *("[rank 0] 0 got i32[1, 8]", "[rank 0] [[6 6 6 6 6 6 6 6]]"),
        *("[rank 1] 1 got i32[1, 8]", "[rank 1] [[5 5 5 5 5 5 5 5]]"),
        *result.report.splitlines(),
    ]
    assert result.report.startswith("FAIL")
    assert not list(output.glob("*/tensor"))


FAILING_TEST = """
import pypto
import torch

def test_it():
    pypto.set_print_options(edgeitems=1, precision=2, threshold=4, linewidth=80)
    x, y = torch.arange(8.0).reshape(1, 8) / 3, torch.zeros(1, 8)
    a, b = pypto.from_torch(x, "x"), pypto.from_torch(y, "y")
    pypto.set_verify_golden_data(goldens=[None, x + 1])
    with pypto.function("copy", a, b):
        for i in pypto.loop(1, name="ONCE", idx_name="i"):
            pypto.set_vec_tile_shapes(1, 8)
            pypto.pass_verify_print("seen ", i, " ", a)
            pypto.pass_verify_save(a, "a")
            b.move(a * 2.0)
    pypto.runtime._device_run_once_data_from_host(a, b)
"""


def test_a_failing_test_captures_its_prints_once(tmp_path, output):
    pytest.importorskip("torch")
    (tmp_path / "test_it.py").write_text(FAILING_TEST)
    paths = [str(Path(flowverify.__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "-p", "pytest_flowverify.options", "--flowverify", "test_it.py"]
    command += ["--flowverify-stages=first"]
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
    assert "error[mismatch]" in run.stdout, run.stdout + run.stderr
    (saved,) = output.glob("output_*/tensor/*.data")
    captured = re.split(r"(?m)^[-=]{5}.*\n", run.stdout.partition("Captured stdout call")[2].partition("\n")[2])[0]
    assert captured == f"seen 0 f32[1, 8]\n[[0 ... 2.3]]\nnote: saved 1 tensor in {saved.parent}\n"
