"""`record` replaces an earlier recording and nothing else. These need no PyPTO."""

import itertools
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import flowverify
from flowverify import _recording


@pytest.fixture
def kernel(shipped_kernel):
    return shipped_kernel("ring_sum_racy")


@pytest.fixture
def earlier(root, tmp_path):
    """A recording of four ranks that the real recorder made."""
    return shutil.copytree(root / "configs/recordings/ring_sum", tmp_path / "earlier")


def record(kernel, folder, ranks=2):
    x = np.ones((4, 16), np.float32)
    return flowverify.record(kernel, folder, ranks=ranks, inputs=[{"x": x}] * ranks, golden=[{"y": x + x}] * ranks)


def test_every_recording_in_the_repository_is_replaceable(root):
    manifests = [*root.glob("configs/recordings/*/recording.json"), *root.glob("tests/recordings/*/recording.json")]
    assert manifests
    for manifest in manifests:
        assert manifest in _recording.replaceable(manifest.parent)


def test_stale_files_go_and_a_users_file_beside_them_stays(kernel, earlier, tmp_path, contents, temporary):
    (earlier / "notes.txt").write_text("mine")
    record(kernel, earlier)
    assert contents(earlier) == contents(record(kernel, tmp_path / "new/folder")) | {"notes.txt": b"mine"}
    assert contents(temporary) == {}


def test_a_link_to_a_recording_leads_to_it(kernel, earlier, tmp_path):
    (tmp_path / "link").symlink_to(earlier)
    assert record(kernel, tmp_path / "link") == earlier
    assert (tmp_path / "link").is_symlink()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("data/weights.npy", "mine"),
        ("data/rank1.safetensors", "mine"),
        ("data/rank4.safetensors", "mine"),
        ("data/more/rank0.safetensors", "mine"),
        ("stages/40_Mine.json", "{}"),
        ("sources/helper.py", "mine"),
        ("recording.json", "mine"),
        ("recording.json", "[]"),
        ("recording.json", '{"format": "audio", "stages": [], "data": []}'),
        (".flowverify.lock", "mine"),
    ],
)
def test_a_users_file_is_refused_before_the_compile(kernel, earlier, contents, name, text):
    (earlier / name).parent.mkdir(exist_ok=True)
    (earlier / name).write_text(text)
    before = contents(earlier)
    with pytest.raises(flowverify.Error, match=f"{name.removesuffix('/rank0.safetensors')} is not"):
        record(kernel, earlier)
    assert (contents(earlier), kernel.compilations) == (before, [])


def test_a_users_tensors_under_a_listed_name_are_refused(kernel, earlier):
    safetensors.numpy.save_file({"weights": np.ones(1)}, earlier / "data/rank3.safetensors")
    with pytest.raises(flowverify.Error, match=r"rank3\.safetensors is not part of the recording"):
        record(kernel, earlier)


@pytest.mark.parametrize("name", ["recording.json", "data", "stages", "sources/ring.py", "data/rank0.safetensors"])
@pytest.mark.parametrize("dangling", [False, True])
def test_a_link_within_is_refused(kernel, earlier, tmp_path, contents, name, dangling):
    (earlier / name).rename(tmp_path / "moved")
    (earlier / name).symlink_to(tmp_path / ("absent" if dangling else "moved"))
    before = contents(tmp_path)
    with pytest.raises(flowverify.Error, match="nothing was replaced"):
        record(kernel, earlier)
    assert (contents(tmp_path), kernel.compilations) == (before, [])


def test_a_manifest_cannot_claim_other_files(kernel, earlier, tmp_path):
    manifest = json.loads((earlier / "recording.json").read_text())
    for name in ("../outside.json", "notes.json"):
        (earlier / name).write_text("mine")
        manifest["stages"].append({"name": "mine", "file": name})
    (earlier / "recording.json").write_text(json.dumps(manifest))
    record(kernel, earlier)
    assert (tmp_path / "outside.json").read_text() == (earlier / "notes.json").read_text() == "mine"


@pytest.mark.parametrize("target", [".", "mine.txt", "mine.txt/below"])
def test_what_is_no_recording_is_refused(kernel, tmp_path, contents, target):
    (tmp_path / "mine.txt").write_text("mine")
    with pytest.raises(flowverify.Error, match=r"is not a (recording|folder)"):
        record(kernel, tmp_path / target)
    assert (contents(tmp_path), kernel.compilations) == ({"mine.txt": b"mine"}, [])


def test_a_file_that_appears_during_the_compile_is_refused(kernel, earlier, contents):
    before, compile_ = contents(earlier), kernel.compile
    kernel.compile = lambda *arguments: (earlier / "data/late.txt").write_text("mine") and compile_(*arguments)
    with pytest.raises(flowverify.Error, match=r"late\.txt is not"):
        record(kernel, earlier)
    assert contents(earlier) == before | {"data/late.txt": b"mine"}


def test_a_failed_compile_changes_nothing(kernel, earlier, tmp_path, contents):
    def fail(*arguments):
        raise flowverify.Error("rejected")

    kernel.compile = fail
    before = contents(tmp_path)
    for folder in (earlier, tmp_path / "new"):
        with pytest.raises(flowverify.Error, match="rejected"):
            record(kernel, folder)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("failing", range(8))
@pytest.mark.parametrize(("cause", "raised"), [(OSError, flowverify.Error), (KeyboardInterrupt, KeyboardInterrupt)])
def test_a_failure_at_any_rename_leaves_the_earlier_recording(
    kernel, earlier, contents, monkeypatch, failing, cause, raised
):
    calls, rename = itertools.count(), Path.rename

    def rename_or_fail(source, target):
        if next(calls) == failing:
            raise cause
        return rename(source, target)

    before = contents(earlier)
    monkeypatch.setattr(Path, "rename", rename_or_fail)
    with pytest.raises(raised):
        record(kernel, earlier)
    assert contents(earlier) == before


def test_recordings_made_at_once_do_not_mix(kernel, tmp_path):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda ranks: record(kernel, tmp_path, ranks), range(1, 17)))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data", "recording.json", "sources", "stages"]
    assert len(list((tmp_path / "data").iterdir())) == json.loads((tmp_path / "recording.json").read_text())["ranks"]
