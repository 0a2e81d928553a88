"""What `record` says about tolerances and outputs, and what the program makes of it. These need no PyPTO."""

import json

import numpy as np
import pytest
import safetensors.numpy

import flowverify
from flowverify._tensors import Declared

X = np.linspace(1, 2, 64, dtype=np.float32).reshape(4, 16)


def make_inputs(rank):
    return {"x": X + rank}


def with_zeroed_output(rank):
    return make_inputs(rank) | {"y": np.zeros_like(X)}


def ring_sum(rank, inputs):
    return {"y": inputs[rank]["x"] + inputs[rank - 1]["x"]}


@pytest.fixture
def record(shipped_kernel, tmp_path):
    def run(**arguments):
        arguments = {"ranks": 4, "inputs": make_inputs, "golden": ring_sum} | arguments
        flowverify.record(shipped_kernel("ring_sum"), tmp_path, **arguments)
        return json.loads((tmp_path / "recording.json").read_text())

    return run


@pytest.mark.parametrize("bounds", [{}, {"rtol": 0.5}, {"atol": 0}, {"rms": 2}, {"rtol": 0, "atol": 1, "rms": 3}])
def test_only_the_users_tolerances_are_recorded(record, bounds):
    manifest = record(**bounds)
    assert manifest.get("tolerance") == (bounds or None)
    assert not any("tolerance" in argument for argument in manifest["arguments"])


@pytest.mark.parametrize("value", [-1, float("inf"), "tight"])
def test_a_bad_bound_is_refused(record, value):
    with pytest.raises(flowverify.Error, match="rms must be a finite number"):
        record(rms=value)


def test_an_output_that_is_left_out_is_unwritten_and_its_zeros_give_its_type(record, tmp_path):
    assert [argument.get("unwritten") for argument in record()["arguments"]] == [None, True]
    start = safetensors.numpy.load_file(tmp_path / "data/rank3.safetensors")["input/y"]
    assert (start.dtype, start.shape, start.any()) == (X.dtype, X.shape, False)


def test_an_output_that_is_given_is_not_unwritten(record):
    assert not any("unwritten" in argument for argument in record(inputs=with_zeroed_output)["arguments"])


@pytest.mark.parametrize(("giver", "other"), [(0, 1), (2, 0)])
def test_an_output_is_left_out_on_all_ranks_or_none(record, giver, other):
    with pytest.raises(flowverify.Error, match=f"output 'y' on rank {giver} but not on rank {other}"):
        record(inputs=lambda rank: with_zeroed_output(rank) if rank == giver else make_inputs(rank))


@pytest.mark.parametrize("bounds", [{}, {"rtol": 1e-4}, {"atol": 1e-4}, {"rms": 2}])
def test_the_program_reads_a_manifest_with_few_bounds(shipped_kernel, bounds):
    kernel = shipped_kernel("ring_sum")
    result = flowverify.verify(kernel, ranks=4, inputs=make_inputs, golden=ring_sum, stages="first", **bounds)
    assert result.passed, result


@pytest.mark.parametrize("zeroed", [False, True])
def test_an_output_that_is_never_written_fails_unless_the_host_zeroes_it(shipped_kernel, zeroed):
    kernel = shipped_kernel("ring_sum")
    kernel.declared.append(Declared("z"))

    def inputs(rank):
        return make_inputs(rank) | ({"z": np.zeros_like(X)} if zeroed else {})

    def golden(rank, inputs):
        return ring_sum(rank, inputs) | {"z": np.zeros_like(X)}

    result = flowverify.verify(kernel, ranks=4, inputs=inputs, golden=golden, stages="first")
    assert (result.verdict == "fail") != zeroed, result
