"""Later stages, blame, capture and replay."""

import json
import re
import shutil

import h5py
import pytest
import samples

ADD_LINE = 25  # of configs/recordings/ring.py


@pytest.fixture(scope="module")
def broken(flowverify_in, tmp_path_factory, root):
    """Results of a recording and a .fv case that each go wrong at a later stage, with their files deleted."""
    flowverify = flowverify_in(tmp_path_factory.mktemp("broken"))
    cases = flowverify.folder / "cases"
    shutil.copytree(root / "configs/recordings/ring_sum", cases / "ring")
    stage = cases / "ring/stages/29_SubgraphToFunction.json"
    bodies = json.loads(stage.read_text())
    for operation in (one for functions in bodies.values() for function in functions for one in function["operations"]):
        if operation["opcode"] == "ADD":
            operation["opcode"] = "SUB"
    stage.write_text(json.dumps(bodies))
    samples.write(cases, sound=samples.ALL_REDUCE, wrong=samples.WRONG)
    (cases / "written.toml").write_text('program = "sound.fv"\nstages = ["wrong.fv"]\nseed = 3\nparams.M = 3')
    runs = {
        capture: flowverify.verify(
            "cases/ring", "cases/written.toml", "cases/sound.fv", "--capture", capture, "-o", f"{capture}.h5"
        )
        for capture in ("none", "failures", "outputs", "all")
    }
    shutil.rmtree(cases)
    return flowverify, runs


def test_blame_names_the_stage_the_call_and_the_operation(broken):
    _, runs = broken
    case = runs["none"].cases["ring"]
    assert case["first_bad_stage"] == "SubgraphToFunction"
    names = [stage["name"] for stage in case["stages"]]
    blame = case["blame"]
    assert blame["last_good_stage"] == names[names.index("SubgraphToFunction") - 1]
    assert (blame["operation"], blame["call"], blame["site"]["line"]) == ("SUB", 0, ADD_LINE)
    assert "EXCHANGE" in blame["body"]
    assert blame["changes"] == [f"ring.py:{ADD_LINE}: an ADD became a SUB"]


@pytest.mark.parametrize(
    ("capture", "stages"),
    [("none", []), ("failures", ["wrong"]), ("outputs", ["source", "wrong"]), ("all", ["source", "wrong"])],
)
def test_capture_chooses_what_is_kept(broken, capture, stages):
    flowverify, _ = broken
    with h5py.File(flowverify.folder / f"{capture}.h5") as file:
        assert list(file.get("cases/written", [])) == stages
        assert (len(file["tables/captures"]) > 0) == (capture == "all")


def test_a_stage_with_the_same_outputs_is_a_link(broken):
    flowverify, _ = broken
    with h5py.File(flowverify.folder / "outputs.h5") as file:
        assert isinstance(file["cases/ring"].get("ExpandFunction", getlink=True), h5py.SoftLink)


@pytest.mark.parametrize(
    ("capture", "case", "stage", "status"),
    [
        ("all", "ring", "tensor_graph", 0),
        ("all", "ring", "AutoCast", 0),
        ("all", "ring", "CodegenPreproc", 0),
        ("all", "sound", "source", 0),
        ("all", "written", "wrong", 1),
        ("outputs", "ring", "SubgraphToFunction", 1),
        ("failures", "written", "source", 0),
    ],
)
def test_replay_needs_only_the_results_file(broken, capture, case, stage, status):
    flowverify, _ = broken
    # MPI_Init would fail with this component.
    run = flowverify(
        "replay", f"{capture}.h5", "--case", case, "--stage", stage, "--rank", 2, env={"OMPI_MCA_pml": "absent"}
    )
    assert run.status == status, run.stdout + run.stderr
    same, compared = map(int, re.search(r"(\d+) of (\d+) stored tensors", run.stdout).groups())
    assert same == compared > (3 if capture == "all" else 0)


def test_replay_notices_a_tensor_that_is_not_what_was_stored(broken):
    flowverify, _ = broken
    shutil.copy(flowverify.folder / "all.h5", flowverify.folder / "changed.h5")
    with h5py.File(flowverify.folder / "changed.h5", "r+") as file:
        file["data/2"][1, 0] ^= 1
    run = flowverify("replay", "changed.h5", "--case", "sound", "--rank", 1)
    assert run.status == 1
    assert "is not what was stored" in run.stdout


@pytest.mark.parametrize(("capture", "case"), [("none", "ring"), ("outputs", "sound")])
def test_replay_says_how_to_store_missing_inputs(broken, capture, case):
    flowverify, _ = broken
    run = flowverify("replay", f"{capture}.h5", "--case", case)
    assert run.status == 2
    assert "--capture all" in run.stderr


def test_an_unknown_opcode_leaves_only_its_stage_unchecked(flowverify, root):
    shutil.copytree(root / "configs/recordings/ring_sum", flowverify.folder / "ring")
    stage = flowverify.folder / "ring/stages/39_CodegenPreproc.json"
    stage.write_text(stage.read_text().replace('"ADD"', '"FROBNICATE"'))
    run = flowverify.verify("ring")
    assert run.status == 3
    *earlier, last = run.cases["ring"]["stages"]
    assert {stage["verdict"] for stage in earlier} == {"pass"}
    assert last["verdict"] == "unchecked" and "FROBNICATE" in last["findings"][0]["message"]
    assert flowverify("ring", "--stages", "ExpandFunction,AutoCast").status == 0


def test_print_shows_the_stage_asked_for(flowverify, root):
    recording = root / "configs/recordings/ring_sum"
    first, last = flowverify("print", recording), flowverify("print", recording, "--stage", "CodegenPreproc")
    assert first.status == last.status == 0
    assert "put(" in first.stdout and "put(" in last.stdout and first.stdout != last.stdout
