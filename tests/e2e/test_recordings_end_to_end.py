"""Real PyPTO kernels, through every stage, on MPI ranks."""

import json

import pytest


def folders(parent):
    return sorted(path for path in parent.iterdir() if path.is_dir())


def stage_names(recording):
    return [stage["name"] for stage in json.loads((recording / "recording.json").read_text())["stages"]]


def labels_in(name, recordings, root):
    for folder in (recordings, root.parent / "shared" / "recordings"):
        if (folder / name).exists():
            return json.loads((folder / name).read_text())
    return pytest.skip(f"{name} is absent")


def not_passed(run):
    return {
        name: [
            (stage["name"], stage["why_unchecked"], stage["findings"])
            for stage in case["stages"]
            if stage["verdict"] != "pass"
        ][:1]
        for name, case in run.cases.items()
        if case["verdict"] != "pass"
    }


@pytest.mark.parametrize("archive", ["distributed", "single"])
def test_sound_recordings_pass_every_stage(flowverify, recordings, archive):
    cases = [folder for folder in folders(recordings / archive) if not folder.name.startswith("allgather_matmul")]
    run = flowverify.verify(*cases, "--zeroed-windows")
    assert not_passed(run) == {}
    assert run.status == 0
    for folder in cases:
        assert [stage["name"] for stage in run.cases[folder.name]["stages"]] == stage_names(folder)


def test_signals_that_a_pass_sends_to_a_copy_of_their_window_are_found(flowverify, recordings):
    """This is a fault of PyPTO's own. Nothing else is wrong with the kernel."""
    run = flowverify.verify(*(recordings / "distributed").glob("allgather_matmul_*"))
    assert len(run.cases) == 2
    for case in run.cases.values():
        assert case["first_bad_stage"] == "GenerateMoveOp"
        messages = [finding["message"] for stage in case["stages"] for finding in stage["findings"]]
        assert all("is given the copy of a window" in message for message in messages)


def test_protocols_get_their_expected_findings(flowverify, recordings, root):
    labels = labels_in("expected.json", recordings, root)
    run = flowverify.verify(*folders(recordings / "protocols"), "--zeroed-windows", mpirun=4)
    assert run.status == 1
    for name, expected in labels.items():
        case = run.cases[name]
        assert case["verdict"] == expected["verdict"], name
        assert case["first_bad_stage"] == ("tensor_graph" if expected["must"] else None), name
        findings = case["stages"][0]["findings"]
        for must in expected["must"]:
            lines = [
                {site["line"] for site in finding["sites"]} for finding in findings if finding["kind"] == must["kind"]
            ]
            assert any(set(must["lines"]) <= found for found in lines), (name, findings)
        allowed = {must["kind"] for must in expected["must"]} | set(expected["may"])
        assert {finding["kind"] for finding in findings} <= allowed, (name, findings)


def test_realistic_kernels_get_their_verdicts(flowverify, recordings, root):
    labels = labels_in("realistic.json", recordings, root)
    cases = flowverify.verify(*folders(recordings / "realistic")).cases
    assert cases.keys() == labels.keys()
    wrong = {}
    for name, expected in labels.items():
        case = cases[name]
        kinds = {finding["kind"] for stage in case["stages"] for finding in stage["findings"]}
        if (
            case["verdict"] not in expected["verdict"].split("|")
            or not kinds >= set(expected["kinds"])
            or case["first_bad_stage"] != expected.get("first_bad_stage", case["first_bad_stage"])
        ):
            wrong[name] = (case["verdict"], case["first_bad_stage"], kinds)
    assert wrong == {}


def test_only_a_kernel_that_leaves_a_counter_fails_a_later_launch(flowverify, recordings):
    sound = [recordings / "realistic" / name for name in ("two_shot", "ring_attention", "a2av", "mm_rs")]
    faulty = recordings / "realistic/vocab_softmax_no_reset"
    distributed = folders(recordings / "distributed")
    run = flowverify.verify(*sound, *distributed, faulty, "--zeroed-windows", "--launches", 3, "--stages", "first")
    assert list(not_passed(run)) == [faulty.name]
