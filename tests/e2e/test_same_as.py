"""Recordings in which the caller passes one tensor for two arguments."""

import shutil

import h5py
import numpy as np
import pytest
from edited_recordings import (
    assert_refused,
    copy_as_version_2,
    data_of,
    edited,
    keep_stages,
    manifest_of,
    write_data,
)


def in_place(folder):
    """Makes y the same tensor as x."""
    with manifest_of(folder) as manifest:
        manifest["arguments"][1]["same_as"] = "x"
    write_data(folder, [tensors | {"input/y": tensors["input/x"]} for tensors in data_of(folder)])
    return folder


@pytest.fixture
def ring(root, tmp_path):
    return in_place(copy_as_version_2(root / "configs/recordings/ring_sum", tmp_path / "ring"))


def wait_after_the_put(folder):
    """The sum then overwrites x only once the put has read it."""
    with edited(keep_stages(folder) / "stages/00_tensor_graph.json") as bodies:
        operations = {op["opcode"]: op for functions in bodies.values() for op in functions[0]["operations"]}
        operations["SHMEM_WAIT_UNTIL"]["ioperands"][0] = operations["SHMEM_PUT"]["ooperands"][0]


def test_a_write_that_does_not_follow_a_read_through_the_other_name_is_a_race(flowverify, ring):
    case = flowverify.verify("ring").cases["ring"]
    for stage in case["stages"]:
        race = stage["findings"][0]
        assert (race["kind"], {site["line"] for site in race["sites"]}) == ("race", {22, 25}), stage["name"]
        assert any(note.startswith("y is the same tensor as x; PyPTO does not know that") for note in race["notes"])


@pytest.mark.parametrize("named", [["x"], ["y"], ["x", "y"]])
def test_a_golden_under_either_name_serves_both(flowverify, ring, named):
    wait_after_the_put(ring)
    ranks = data_of(ring)
    goldens = [tensors.pop("golden/y") for tensors in ranks]
    write_data(ring, [own | {f"golden/{n}": golden for n in named} for own, golden in zip(ranks, goldens, strict=True)])
    run = flowverify("ring", "--launches", 2, "--capture", "all")
    assert run.status == 0, run.stdout + run.stderr
    with h5py.File(flowverify.folder / "flowverify-results.h5") as file:
        for name in ("x", "y"):
            np.testing.assert_array_equal(file[f"cases/ring/tensor_graph/{name}"], goldens)
    assert "# y is the same memory as x" in flowverify("print", "ring").stdout
    shutil.rmtree(ring)
    assert flowverify("replay", "flowverify-results.h5", "--rank", 1).status == 0


def test_the_runtime_orders_nothing_between_the_names(flowverify, root, tmp_path):
    """Row i of y is the maximum of rows of x that other iterations overwrite."""
    folder = in_place(copy_as_version_2(root / "tests/recordings/new_front_end", tmp_path / "rows"))
    keep_stages(folder, "CodegenPreproc")
    stages = flowverify.verify("rows").cases["rows"]["stages"]
    assert [stage["findings"][0]["kind"] for stage in stages] == ["race", "race"]


def test_the_two_inputs_must_be_equal(flowverify, ring):
    ranks = data_of(ring)
    ranks[2]["input/y"][0, 0] += 1
    write_data(ring, ranks)
    assert_refused(flowverify("ring"), "rank2.safetensors: 'y' is the same tensor as 'x', but their inputs differ")
    ranks[2]["input/y"] = ranks[2]["input/x"][:2]
    write_data(ring, ranks)
    assert_refused(flowverify("ring"), "'y' is the same tensor as 'x', but their inputs are f32[2, 16] and f32[4, 16]")


def test_a_chain_refuses_it(flowverify, ring):
    (flowverify.folder / "chain.toml").write_text('recording = ["ring", "ring"]\n')
    assert_refused(
        flowverify("chain.toml"), "it cannot be in a chain, since its argument 'y' is the same tensor as 'x'"
    )
