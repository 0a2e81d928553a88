"""Reports on recordings speak as the kernel's author would, and say what each pass did."""

import json
import re
import shutil

import pytest

WAITS = "two_counts.py:32: a wait for 2 became a wait for 1"


def without_times(text):
    return re.sub(r"\d+\.\d\d s", "", text)


def spoken(case):
    """All the sentences of a case's findings."""
    findings = [finding for stage in case["stages"] for finding in stage["findings"]]
    return "\n".join(line for finding in findings for line in (finding["message"], *finding["notes"]))


@pytest.mark.parametrize("name", ["ring_sum_racy", "two_counts"])
def test_the_readme_shows_what_the_program_prints(flowverify, root, name):
    blocks = re.findall(
        r"^```console\n\$ build/flowverify-dist (.*?)\n(.*?)^```", (root / "README.md").read_text(), re.S | re.M
    )
    ((command, shown),) = [block for block in blocks if name in block[0]]
    run = flowverify.verify(*(root / path for path in command.split()))
    assert without_times(shown) in without_times(run.stdout)


def test_every_report_says_what_the_pass_changed(flowverify, root):
    run = flowverify.verify(root / "configs/recordings/two_counts", "--junit", "r.xml", "--html", "r.html")
    assert run.cases["two_counts"]["blame"]["changes"] == [WAITS]
    for report in ("r.xml", "r.html"):
        assert WAITS in (flowverify.folder / report).read_text()
    assert WAITS in flowverify.verify("report", "flowverify-results.h5").stdout


def test_a_replay_has_the_same_names_and_lines_without_the_recording(flowverify, root):
    copy = shutil.copytree(root / "configs/recordings/two_counts", flowverify.folder / "two_counts")
    run = flowverify.verify(copy)
    shutil.rmtree(copy)
    replay = flowverify("replay", "flowverify-results.h5", "--case", "two_counts", "--rank", 0)
    for expected in ("rows.signal[0, 0] == 1", "two_counts.py:32", "peer = 0"):
        assert expected in run.stdout
        assert expected in replay.stdout


def test_a_pass_that_changes_only_what_no_run_shows_is_not_idle(flowverify, root):
    recording = root / "configs/recordings/ring_sum"
    stages = {stage["name"]: stage for stage in flowverify.verify(recording).cases["ring_sum"]["stages"]}
    assert stages["InsertSync"]["same_as"]
    assert not stages["InsertSync"]["changed_nothing"]
    assert not stages["tensor_graph"]["changed_nothing"]
    listed = json.loads((recording / "recording.json").read_text())["stages"]
    empty = [stage["name"] for stage in listed if (recording / stage["file"]).read_text() == "{}"]
    assert empty
    assert all(stages[name]["changed_nothing"] for name in empty)


def test_a_signal_that_loses_its_dependency_is_named(flowverify, root):
    recording = shutil.copytree(root / "configs/recordings/ring_sum", flowverify.folder / "edited")
    manifest = json.loads((recording / "recording.json").read_text())
    manifest["stages"] = manifest["stages"][:2]
    (recording / "recording.json").write_text(json.dumps(manifest))
    bodies = json.loads((recording / manifest["stages"][0]["file"]).read_text())
    operations = {each["opcode"]: each for (function,) in bodies.values() for each in function["operations"]}
    operations["SHMEM_SIGNAL"]["ioperands"][0] = operations["SHMEM_PUT"]["ioperands"][0]
    (recording / manifest["stages"][1]["file"]).write_text(json.dumps(bodies))
    (case,) = flowverify.verify(recording).cases.values()
    assert case["blame"]["changes"] == ["ring.py:23: the signal no longer follows the put on line 22"]


def test_shared_recordings_get_no_made_up_name_and_no_advice_that_pypto_cannot_follow(flowverify, recordings):
    cases = flowverify.verify(*(recordings / "realistic").iterdir(), *(recordings / "protocols").iterdir()).cases
    for name, case in cases.items():
        assert not re.search(
            r">=|`fence`|`quiet`|loop_idx|\b(slot\d|t\d+\[|window(_\d+)?\[|signals(_\d+)?\[)", spoken(case)
        ), name
    assert "goes to inbox.signal[1, 0] instead" in spoken(cases["counter_stride"])
    assert "tiled differently" in spoken(cases["mm_rs_tile"])
    assert any("tiled differently" in change for change in cases["mm_rs_tile"]["blame"]["changes"])
    assert cases["merged_waits"]["blame"]["changes"] == ["merged_waits.py:17: a wait for 2 became a wait for 1"]


def test_the_shipped_recordings_find_what_they_expect(flowverify, root):
    run = flowverify.verify(root / "configs/recordings")
    assert run.status == 0, run.stdout
    assert {name: case["first_bad_stage"] for name, case in run.cases.items()} == {
        "ring_sum": None,
        "ring_sum_racy": "tensor_graph",
        "two_counts": "SubgraphToFunction",
    }
