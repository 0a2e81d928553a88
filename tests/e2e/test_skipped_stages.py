"""Stages that were not recorded, or not asked for."""

import json
import shutil
import tarfile
from xml.etree import ElementTree

import pytest
from edited_recordings import assert_refused, copy_as_version_2, findings_of, keep_stages, manifest_of

import flowverify as package

LAST = "CodegenPreproc"


@pytest.fixture
def copy(root, tmp_path):
    return lambda path: copy_as_version_2(root / path, tmp_path / path.split("/")[-1])


def names(stages):
    return [stage["name"] for stage in stages]


def test_every_report_names_the_stages_that_were_not_recorded(flowverify, copy, root):
    keep_stages(copy("configs/recordings/ring_sum"), LAST)
    between = names(json.loads((root / "configs/recordings/ring_sum/recording.json").read_text())["stages"])[1:-1]
    said = "not checked: InferTensorFormat to GlobalMemoryReuse (not recorded)"

    run = flowverify.verify("ring_sum", "--junit", "junit.xml", "--html", "page.html")
    assert run.status == 0, run.stdout + run.stderr
    assert run.stdout.startswith("PASS  ring_sum  (4 ranks, 2 of 40 stages checked, ")
    assert run.stdout.splitlines()[1] == f"  {said}"
    case = run.cases["ring_sum"]
    assert names(case["stages"]) == ["tensor_graph", LAST]
    assert case["skipped_stages"] == [{"name": name, "recorded": False, "unmodelled": False} for name in between]
    assert case["suspect_passes"] == []

    tests = list(ElementTree.parse(flowverify.folder / "junit.xml").iter("testcase"))
    assert [test.get("name") for test in tests] == ["tensor_graph", LAST]
    assert tests[0].findtext("system-out").startswith(f"note: 2 of 40 stages checked; {said}\ncoverage:")
    assert f'"skippedStages":"{said}"' in (flowverify.folder / "page.html").read_text()

    assert flowverify.verify("report", "flowverify-results.h5").cases["ring_sum"] == case
    loaded = package.load(flowverify.folder / "flowverify-results.h5").case()
    assert loaded.skipped_stages == tuple(between)
    with pytest.raises(package.Error, match="stage 'AutoCast' of case 'ring_sum' was not checked"):
        loaded.stage("AutoCast")


def test_stages_that_were_not_asked_for_are_named_apart(flowverify, copy):
    keep_stages(copy("configs/recordings/ring_sum"), "InferTensorFormat", "AutoCast", LAST)
    run = flowverify("ring_sum", "--stages", "AutoCast")
    assert run.status == 0
    assert "2 of 40 stages checked" in run.stdout
    assert run.stdout.splitlines()[1] == (
        "  not checked: RemoveRedundantReshape, InferMemoryConflict to GlobalMemoryReuse (not recorded); "
        "InferTensorFormat, CodegenPreproc (left out by --stages)"
    )


def test_a_pass_changed_nothing_only_if_the_stage_before_it_was_checked(flowverify, copy):
    folder = copy("configs/recordings/ring_sum")
    chosen = ("SplitReshape", "DuplicateOp", "AutoCast", "InferMemoryConflict", "RemoveRedundantReshape")

    def idle(*options):
        stages = flowverify.verify("ring_sum", *options).cases["ring_sum"]["stages"]
        return {stage["name"] for stage in stages if stage["changed_nothing"]}

    assert idle() >= set(chosen)
    assert idle("--stages", ",".join(chosen)) == {"AutoCast", "InferMemoryConflict"}
    keep_stages(folder, *chosen)
    assert idle() == {"AutoCast", "InferMemoryConflict"}


@pytest.mark.parametrize(
    ("kept", "options", "advice"),
    [
        (["InferDynShape", LAST], [], 'record with stages="all"'),
        (None, ["--stages", f"InferDynShape,{LAST}"], "run with --stages all"),
    ],
)
def test_a_fault_after_skipped_stages_is_laid_to_all_their_passes(flowverify, copy, kept, options, advice):
    folder = copy("configs/recordings/two_counts")
    if kept:
        keep_stages(folder, *kept)
    run = flowverify.verify("two_counts", *options, "--junit", "junit.xml", env={"GITHUB_ACTIONS": "true"})
    assert run.status == 1
    blame = (
        f"first bad stage: {LAST} (the last good one is InferDynShape)\n"
        f"  one of the 11 passes from SubgraphToFunction to {LAST} broke it; only the last of them was checked\n"
        f"  help: to find which, {advice}\n"
    )
    assert blame in run.stdout
    assert "what they changed:" in run.stdout
    assert blame in ElementTree.parse(flowverify.folder / "junit.xml").findtext(".//failure")
    suspects = run.cases["two_counts"]["suspect_passes"]
    assert (len(suspects), suspects[0], suspects[-1]) == (11, "SubgraphToFunction", LAST)

    shutil.rmtree(folder)
    replayed = flowverify("replay", "flowverify-results.h5", "--rank", 1)
    assert (replayed.status, "error[ambiguous-wait]" in replayed.stdout) == (1, True)
    assert_refused(flowverify("replay", "flowverify-results.h5", "--stage", "AutoCast"), "was not checked")


def test_a_fault_right_after_a_checked_stage_is_laid_to_its_pass(flowverify, copy):
    keep_stages(copy("configs/recordings/two_counts"), "InferDynShape", "SubgraphToFunction")
    run = flowverify.verify("two_counts")
    assert run.cases["two_counts"]["suspect_passes"] == ["SubgraphToFunction"]
    assert "one of the" not in run.stdout
    assert "what it changed:" in run.stdout


def test_a_stage_that_was_not_recorded_cannot_be_asked_for(flowverify, copy, root):
    keep_stages(copy("configs/recordings/ring_sum"), LAST)
    message = 'ring_sum: the stage AutoCast was not recorded; record with stages="all"'
    assert_refused(flowverify("ring_sum", "--stages", "AutoCast"), message)
    assert_refused(flowverify("print", "ring_sum", "--stage", "AutoCast"), message)
    whole = flowverify("print", root / "configs/recordings/ring_sum", "--stage", LAST)
    assert flowverify("print", "ring_sum", "--stage", LAST).stdout == whole.stdout != ""


def test_a_chain_checks_a_stage_only_if_each_kernel_has_its_form(flowverify, copy):
    keep_stages(copy("tests/recordings/dispatch"), "AutoCast", "ExpandFunction", "InsertSync", LAST)
    combine = keep_stages(copy("tests/recordings/combine"), "ExpandFunction", LAST)
    with manifest_of(combine) as manifest:
        # It then stays as CopyOutResolve left it, which was not recorded.
        manifest["stages"] = [stage for stage in manifest["stages"] if stage["name"] != "InsertSync"]
    (flowverify.folder / "moe.toml").write_text('recording = ["dispatch", "combine"]\n')
    run = flowverify.verify("moe.toml")
    assert run.status == 0, run.stdout + run.stderr
    assert names(run.cases["moe"]["stages"]) == ["tensor_graph", "ExpandFunction", LAST]
    assert len(run.cases["moe"]["skipped_stages"]) == 37


@pytest.mark.parametrize(
    ("kept", "status"), [([], 3), (["ExpandFunction"], 3), (["GenerateMoveOp"], 3), (["IntraSubgraphAdapter"], 0)]
)
def test_a_copy_into_part_of_a_tile_needs_the_stage_that_shows_its_offset(flowverify, root, tmp_path, kept, status):
    with tarfile.open(root / "tests/recordings/on_chip.tar.xz") as archive:
        archive.extractall(tmp_path / "all", [each for each in archive if "ping_pong_3510" in each.name])
    keep_stages(copy_as_version_2(tmp_path / "all/ping_pong_3510", tmp_path / "ping_pong"), *kept, LAST)
    run = flowverify.verify("ping_pong")
    assert run.status == status, run.stdout + run.stderr
    message = (
        "UB_COPY_L1: it fills part of a larger tile, at an offset that PyPTO does not dump; "
        "record the stage IntraSubgraphAdapter too, which shows it"
    )
    assert findings_of(run.cases["ping_pong"]) == ({("unsupported", message)} if status else set())
