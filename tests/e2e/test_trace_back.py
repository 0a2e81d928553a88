"""A recording's wrong elements are traced back too, though its goldens come from files and have no history."""

import re
import shutil

import pytest
from edited_recordings import data_of, replace_in_stages, write_data


@pytest.fixture
def pypto_ring(root, flowverify):
    return shutil.copytree(root / "configs/recordings/ring_sum", flowverify.folder / "ring")


@pytest.fixture
def triton_ring(root, flowverify):
    return shutil.copytree(root / "tests/recordings/triton_ring", flowverify.folder / "ring")


def edit_kernel(recording, old, new):
    (file,) = recording.glob("kernels/*_source.mlir")
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def notes_of(flowverify, kind):
    run = flowverify.verify("ring")
    assert run.status == 1, run.stdout + run.stderr
    findings = run.cases["ring"]["stages"][0]["findings"]
    notes = next(finding["notes"] for finding in findings if finding["kind"] == kind)
    assert all(note in run.stdout for note in notes)
    return "\n".join(notes)


def test_terms_that_a_pypto_kernel_lacks_are_found_from_the_golden(flowverify, pypto_ring):
    ranks = data_of(pypto_ring)
    total = sum(tensors["input/x"] for tensors in ranks)
    write_data(pypto_ring, [tensors | {"golden/y": total} for tensors in ranks])
    notes = notes_of(flowverify, "mismatch")
    assert re.search(r"it would match the golden with x\[.*\] of ranks 1-2 added", notes)
    assert re.search(r"line 22 on rank 3: puts x\[.*\) into inbox\[.*\] on rank 0", notes)
    assert "astray" not in notes


def test_a_term_of_the_wrong_sign_is_found_from_the_golden(flowverify, pypto_ring):
    replace_in_stages(pypto_ring, '"opcode":"ADD"', '"opcode":"SUB"')
    assert re.search(r"of rank 3 in place of minus x\[.*\] of rank 3", notes_of(flowverify, "mismatch"))


def test_a_triton_store_to_another_rank_is_followed_to_the_sum_before_it(flowverify, triton_ring):
    add = '%40 = "arith.addf"(%4, %4) : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32> loc(#loc5)'
    edit_kernel(triton_ring, '"tt.store"(%1, %4)', add + '\n"tt.store"(%1, %40)')
    notes = notes_of(flowverify, "mismatch")
    assert re.search(r"line 19 on rank 3 \(program = 0\): puts \d+ into inbox\[\d\] on rank 0", notes)
    assert re.search(r"astray here: both sides of this sum hold x\[\d\] of rank 3", notes)


def test_a_triton_output_that_is_another_ranks_golden(flowverify, triton_ring):
    edit_kernel(triton_ring, '"tt.splat"(%inbox)', '"tt.splat"(%x)')
    assert "y[0:8] equals the golden of rank 1" in notes_of(flowverify, "mismatch")


def test_lanes_that_a_triton_store_masks_off_are_followed_to_that_store(flowverify, triton_ring):
    mask = """%40 = "arith.constant"() <{value = dense<7> : tensor<8xi32>}> : () -> tensor<8xi32> loc(#loc5)
    %41 = "arith.cmpi"(%lanes, %40) <{predicate = 2 : i64}> : (tensor<8xi32>, tensor<8xi32>) -> tensor<8xi1> loc(#loc5)
    "tt.store"(%1, %4, %41) : (tensor<8x!tt.ptr<f32>>, tensor<8xf32>, tensor<8xi1>)"""
    edit_kernel(triton_ring, '"tt.store"(%1, %4) : (tensor<8x!tt.ptr<f32>>, tensor<8xf32>)', mask)
    notes = notes_of(flowverify, "uninitialized-read")
    assert "nothing writes inbox[7] on rank 0; the nearest write is of inbox[0:7], by line 19 on rank 3" in notes
