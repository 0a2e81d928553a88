import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy

import flowverify
from flowverify import Error, _data
from flowverify._gather import Wishes, gather
from flowverify._tensors import snapshot, to_torch


def first_launch(ranks, inputs, golden):
    return gather(Wishes(ranks, inputs, golden)).launches[0]


def test_importing_the_package_needs_neither_torch_nor_pypto():
    code = "import sys, flowverify; print([name for name in ('torch', 'pypto') if name in sys.modules])"
    folder = flowverify.__path__[0] + "/.."
    assert subprocess.check_output([sys.executable, "-c", code], cwd=folder, text=True) == "[]\n"


def test_files_hold_each_ranks_inputs_and_goldens(tmp_path):
    data = first_launch(
        2,
        lambda rank: {"x": np.arange(6, dtype=">i4").reshape(2, 3).T + rank},
        lambda rank, inputs: {"y": inputs[1 - rank]["x"].astype(ml_dtypes.bfloat16)},
    )
    second = safetensors.numpy.load_file(_data.write(data, tmp_path)[1])
    assert second["input/x"].tolist() == [[1, 4], [2, 5], [3, 6]]
    assert second["golden/y"].dtype == ml_dtypes.bfloat16
    assert second["golden/y"].tolist() == [[0, 3], [1, 4], [2, 5]]


def test_inputs_survive_a_reused_buffer_and_a_reference_that_works_in_place():
    buffer = np.zeros(1)

    def make_inputs(rank):
        buffer[:] = rank + 1
        return {"x": buffer}

    def reference(rank, inputs):
        total = inputs[0]["x"]
        total += inputs[1]["x"]
        return {"y": total}

    data = first_launch(2, make_inputs, reference)
    assert [own.inputs["x"].item() for own in data] == [1, 2]
    assert [own.goldens["y"].item() for own in data] == [3, 3]


@pytest.mark.parametrize(
    ("ranks", "inputs", "message"),
    [
        (0, [], "at least 1"),
        (2, [{}], "inputs has 1 entries, but ranks is 2"),
        (1, {"x": np.zeros(1)}, "a function or a list"),
        (1, lambda rank: [np.zeros(1)], "inputs of rank 0: expected a dict"),
        (1, lambda rank: {"x": [1.0]}, "inputs of rank 0: 'x' is a list"),
        (1, lambda rank: {"x": np.zeros(1, complex)}, "'x' has element type complex128"),
    ],
)
def test_bad_inputs_are_named(ranks, inputs, message):
    with pytest.raises(Error, match=message):
        first_launch(ranks, inputs, None)


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float8_e4m3fn", "float8_e5m2", "int64", "bool"])
def test_torch_tensors_keep_their_values(dtype):
    torch = pytest.importorskip("torch")
    tensor = torch.arange(6.0, requires_grad=True).reshape(2, 3).T.to(getattr(torch, dtype))
    array = snapshot(tensor, "x")
    assert array.dtype.name == dtype
    assert array.astype(float).tolist() == tensor.float().tolist()
    assert to_torch(array).float().tolist() == tensor.float().tolist()


def test_torch_tensors_of_odd_shapes():
    torch = pytest.importorskip("torch")
    assert snapshot(torch.tensor(3.0), "x").shape == ()
    assert snapshot(torch.zeros(0, 4), "x").shape == (0, 4)
    assert snapshot(torch.tensor([2.0]).expand(3), "x").tolist() == [2, 2, 2]
    assert snapshot(torch.arange(8.0)[::2], "x").tolist() == [0, 2, 4, 6]
