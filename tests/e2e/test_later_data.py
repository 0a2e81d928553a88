"""Recordings that have inputs for each launch."""

import shutil

import h5py
import numpy as np
import pytest
from edited_recordings import (
    assert_refused,
    copy_as_version_2,
    data_of,
    findings_of,
    keep_stages,
    manifest_of,
    write_data,
)


def add_launches(folder, *launches):
    with manifest_of(folder) as manifest:
        manifest["later_data"] = [write_data(folder, ranks, f"launch{i}_") for i, ranks in enumerate(launches, 1)]


def scaled(ranks, factor):
    return [{key: tensor * np.float32(factor) for key, tensor in tensors.items()} for tensors in ranks]


@pytest.fixture
def ring(root, tmp_path):
    return keep_stages(copy_as_version_2(root / "configs/recordings/ring_sum", tmp_path / "ring"), "CodegenPreproc")


@pytest.mark.parametrize(
    ("options", "factors"), [([], [1, 2, 4]), (["--launches", 2], [1, 2]), (["--launches", 5], [1, 2, 4, 1, 2])]
)
def test_launches_take_the_recorded_inputs_in_turn(flowverify, ring, options, factors):
    first = data_of(ring)
    add_launches(ring, scaled(first, 2), scaled(first, 4))
    run = flowverify("ring", "--capture", "outputs", "--warnings-as-errors", *options)
    assert run.status == 0, run.stdout + run.stderr
    names = [*(f"y@{launch}" for launch in range(len(factors) - 1)), "y"]
    with h5py.File(flowverify.folder / "flowverify-results.h5") as file:
        stage = file["cases/ring/CodegenPreproc"]
        assert list(stage) == names
        for name, factor in zip(names, factors, strict=True):
            np.testing.assert_array_equal(stage[name][3], first[3]["golden/y"] * factor)


def test_each_launch_is_held_to_its_own_golden(flowverify, ring):
    later = scaled(data_of(ring), 2)
    later[2]["golden/y"][1, 3] += 1
    add_launches(ring, later)
    ((kind, message),) = findings_of(flowverify.verify("ring").cases["ring"])
    assert (kind, message.split(" is ")[0]) == ("mismatch", "y[1, 3] on rank 2 in launch 1")
    assert flowverify("ring", "--launches", 1).status == 0


@pytest.mark.parametrize(("options", "launches"), [([], 3), (["--launches", 1], 1)])
def test_shapes_may_differ_between_launches_and_be_replayed(flowverify, root, tmp_path, options, launches):
    folder = copy_as_version_2(root / "tests/recordings/new_front_end", tmp_path / "rows")
    keep_stages(folder, "CodegenPreproc")

    def launch(rows):
        x = np.random.default_rng(rows).normal(size=(rows, 8)).astype(np.float32)
        golden = np.stack([x[: 2 if i < 3 else i + 1].max(0) for i in range(rows)])
        return [{"input/x": x, "input/y": np.zeros_like(x), "golden/y": golden}]

    add_launches(folder, launch(7), launch(2))
    run = flowverify("rows", "--capture", "all", *options)
    assert run.status == 0, run.stdout + run.stderr
    with h5py.File(flowverify.folder / "flowverify-results.h5") as file:
        shapes = [output.shape for output in file["cases/rows/tensor_graph"].values()]
    assert shapes == [(1, 5, 8), (1, 7, 8), (1, 2, 8)][:launches]
    shutil.rmtree(folder)
    replayed = flowverify("replay", "flowverify-results.h5", "--stage", "CodegenPreproc")
    assert replayed.status == 0, replayed.stdout + replayed.stderr


def test_a_launch_must_fit_the_compiled_kernel(flowverify, ring):
    first = data_of(ring)
    add_launches(ring, [{key: tensor[:2] for key, tensor in tensors.items()} for tensors in first])
    assert_refused(
        flowverify("ring"),
        "dimension 0 of 'x' differs between ranks or launches, but the kernel was compiled for f32[4, 16]",
    )
    add_launches(ring, [{key: tensor.astype(np.float16) for key, tensor in tensors.items()} for tensors in first])
    assert_refused(
        flowverify("ring"),
        "launch1_0.safetensors: 'input/x' is f16[4, 16], but on rank 0 in launch 0 it is f32 with 2 dimensions",
    )


def test_the_kernels_of_a_chain_need_the_same_launches(flowverify, root, tmp_path):
    dispatch, combine = (
        keep_stages(copy_as_version_2(root / "tests/recordings" / name, tmp_path / name))
        for name in ("dispatch", "combine")
    )
    (tmp_path / "moe.toml").write_text('recording = ["dispatch", "combine"]\n')
    add_launches(dispatch, scaled(data_of(dispatch), 2))
    assert_refused(flowverify("moe.toml"), "since the numbers of their recorded launches are 1 and 2")

    later = scaled(data_of(combine), 2)
    add_launches(combine, later)
    assert flowverify("moe.toml").status == 1  # twice the tokens at twice the scale give four times the result
    for tensors in later:
        tensors["input/scale"] /= 2
    add_launches(combine, later)
    run = flowverify("moe.toml")
    assert run.status == 0, run.stdout + run.stderr
