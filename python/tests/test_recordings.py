"""The recordings in the repository, checked through every pass with no PyPTO."""

import shutil

import pytest

import flowverify


@pytest.mark.parametrize(
    "folder",
    [
        "configs/recordings/ring_sum",
        "tests/recordings/convolution",
        "tests/recordings/loop_barrier",
        "tests/recordings/new_front_end",
        "tests/recordings/two_groups",
    ],
)
def test_sound_kernels_pass_every_stage(root, folder):
    result = flowverify.verify(root / folder)
    assert result.passed, result
    assert len(result.case().stages) == len(list((root / folder / "stages").iterdir()))
    assert result.findings == []


@pytest.mark.parametrize(
    ("folder", "source"),
    [("configs/recordings/ring_sum_racy", "ring.py"), ("tests/recordings/loop_barrier_missing", "loop_barrier.py")],
)
def test_races_name_the_put_and_the_get(root, folder, source):
    case = flowverify.verify(root / folder, stages="first").case()
    assert (case.verdict, case.first_bad_stage) == ("fail", "tensor_graph")
    (race,) = [finding for finding in case.stage().findings if finding.kind == "race"]
    lines = (root / folder / "sources" / source).read_text().splitlines()
    named = " ".join(lines[site.line - 1] for site in race.sites)
    assert "shmem_put" in named
    assert "shmem_get" in named


def edited(folder, copy, old, new):
    shutil.copytree(folder, copy)
    first = copy / "stages" / "00_tensor_graph.json"
    first.write_text(first.read_text().replace(old, new))
    return copy


def test_a_put_that_adds_needs_zeroed_windows(root, tmp_path):
    adding = edited(root / "tests/recordings/dispatch", tmp_path / "adding", '"mode":"set"', '"mode":"add"')
    assert flowverify.verify(adding, stages="first").findings[0].kind == "uninitialized-read"
    assert flowverify.verify(adding, stages="first", zeroed_windows=True).passed


def test_a_counter_that_is_not_reset_fails_the_second_launch(root, tmp_path):
    kept = edited(root / "tests/recordings/dispatch", tmp_path / "kept", '"clear":true', '"clear":false')
    assert flowverify.verify(kept, stages="first").passed
    assert flowverify.verify(kept, stages="first", launches=2).verdict == "fail"
