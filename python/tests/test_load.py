import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

import flowverify
from flowverify._stored import member_names


@pytest.fixture(scope="module")
def saved(kernels, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    flowverify.verify(kernels / "double.fv", ranks=2, capture="all", folder=folder)
    return folder / "results.h5"


@pytest.fixture
def copy(saved, tmp_path):
    return shutil.copy(saved, tmp_path / "copy.h5")


def test_a_stage_from_before_schedules_had_one_which_was_all(root):
    results = flowverify.load(root / "tests/reports/version_1/results.h5")
    assert results.case().stage().schedules == flowverify.Schedules(explored=1, complete=True)
    assert not results.sampled


def test_a_sampled_pass_says_so(copy):
    with h5py.File(copy, "r+") as file:
        stages = file["tables/stages"]
        rows = stages[()]
        rows["schedules_explored"], rows["schedules_complete"], rows["schedules_sampled"] = 64, False, True
        stages[...] = rows
        stages.attrs["byte_sum"] = stages[()].view(np.uint8).sum(dtype=np.uint64)
    results = flowverify.load(copy)
    assert results.case().stage().schedules == flowverify.Schedules(explored=64, sampled=True)
    assert results.case().sampled
    assert repr(results) == "<Results pass: 64 schedules sampled>"


def test_outputs_and_captures(saved):
    results = flowverify.load(saved)
    assert results.passed
    stage = results.case("double").stage()
    y = stage.output("y")
    assert (y.shape, y.dtype) == ((2, 4), np.float32)
    np.testing.assert_array_equal(stage.output("y", rank=1), y[1])

    on_rank_1 = [capture for capture in stage.captures() if (capture.rank, capture.line) == (1, 2)]
    first_read = next(capture for capture in on_rank_1 if not capture.output)
    np.testing.assert_array_equal(2 * first_read.values, y[1])
    assert on_rank_1[-1].output
    np.testing.assert_array_equal(on_rank_1[-1].values, y[1])


def test_asking_for_what_is_not_there_lists_what_is(saved):
    results = flowverify.load(saved)
    with pytest.raises(flowverify.Error, match="no case 'other'; it has double"):
        results.case("other")
    with pytest.raises(flowverify.Error, match="no captured output 'z'; it has y"):
        results.case().stage().output("z")
    with pytest.raises(flowverify.Error, match="no rank 2"):
        results.case().stage().output("y", rank=2)


def test_files_that_are_not_results(tmp_path):
    with pytest.raises(flowverify.Error, match="no such file"):
        flowverify.load(tmp_path / "absent.h5")
    (tmp_path / "text.h5").write_text("hello")
    h5py.File(tmp_path / "other.h5", "w").close()
    for name in ("text.h5", "other.h5"):
        with pytest.raises(flowverify.Error, match=f"{name} is not a whole results file"):
            flowverify.load(tmp_path / name)


def test_sites_and_captures_name_their_agent(kernels, tmp_path):
    stage = flowverify.verify(kernels / "two_writers.fv", ranks=1, capture="all", folder=tmp_path).case().stage()
    race = next(finding for finding in stage.findings if finding.kind == "race")
    assert {site.agent for site in race.sites} == {"stream = 0", "stream = 1"}
    assert {capture.agent for capture in stage.captures()} == {"stream = 0", "stream = 1"}


def test_a_file_from_before_agents_has_only_main_agents():
    results = flowverify.load(Path(__file__).parents[2] / "tests/reports/version_1/results.h5")
    assert {site.agent for finding in results.findings for site in finding.sites} == {""}


def test_a_later_format_is_refused(copy):
    with h5py.File(copy, "r+") as file:
        file.attrs["format_version"] = 2
    with pytest.raises(flowverify.Error, match="format version 2"):
        flowverify.load(copy)


def test_a_changed_verdict_is_noticed(copy):
    with h5py.File(copy, "r+") as file:
        run = file["tables/run"][()]
        run["verdict"] += 1
        file["tables/run"][...] = run
    with pytest.raises(flowverify.Error, match="the table run is damaged"):
        flowverify.load(copy)


def test_member_names():
    names = ["a/b%", "..", "", "x", "x", "é" * 150]
    assert member_names(names) == ["a%2Fb%25", "%2E%2E", "%", "x", "x~2", "é" * 100]
