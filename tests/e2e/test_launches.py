"""What a recording finds in its windows, in one launch, in later ones and in a chain of recordings."""

import json
import shlex
import shutil

import pytest

ADDS = ('"mode":"set"', '"mode":"add"')
NEVER_RESETS = ('"clear":true', '"clear":false')


@pytest.fixture(autouse=True)
def kernels(root, tmp_path):
    for name in ("dispatch", "combine"):
        shutil.copytree(root / "tests/recordings" / name, tmp_path / name)


def edit(folder, change, stages="*"):
    """Replaces text in the stage files whose names match."""
    files = [file for file in folder.glob(f"stages/{stages}.json") if change[0] in file.read_text()]
    assert files
    for file in files:
        file.write_text(file.read_text().replace(*change))


def edit_manifest(folder, change):
    manifest = json.loads((folder / "recording.json").read_text())
    change(manifest)
    (folder / "recording.json").write_text(json.dumps(manifest))


def rename(folder, old, new):
    """Gives an argument a shorter name. Spaces keep the headers of the data files as long as they were."""
    for file in (folder / "recording.json", *folder.glob("data/*")):
        file.write_bytes(file.read_bytes().replace(f'{old}"'.encode(), f'{new}"'.ljust(len(old) + 1).encode()))


def chain(flowverify, *options, names=("dispatch", "combine")):
    (flowverify.folder / "moe.toml").write_text(f"recording = {json.dumps(names)}\n")
    return flowverify.verify("moe.toml", *options)


def kinds(case):
    return {finding["kind"] for stage in case["stages"] for finding in stage["findings"]}


def test_zeroed_windows_reach_every_command(flowverify):
    edit(flowverify.folder / "dispatch", ADDS)
    assert "uninitialized-read" in kinds(flowverify.verify("dispatch").cases["dispatch"])
    assert flowverify("dispatch", "--zeroed-windows", "--launches", 2).status == 0
    (flowverify.folder / "zeroed.toml").write_text('recording = "dispatch"\nzeroed_windows = true\n')
    assert flowverify("zeroed.toml").status == 0
    for words, is_zeroed in [(["dispatch"], False), (["dispatch", "--zeroed-windows"], True), (["zeroed.toml"], True)]:
        assert ("f32[2, 8] = 0" in flowverify("print", *words).stdout) == is_zeroed


def test_the_command_to_reproduce_keeps_zeroed_windows(flowverify):
    edit(flowverify.folder / "dispatch", NEVER_RESETS)
    run = flowverify("dispatch", "--zeroed-windows", "--launches", 2)
    assert run.status == 1
    (line,) = [line for line in run.stdout.splitlines() if "--launches 2" in line]
    assert "--zeroed-windows" in shlex.split(line)


@pytest.mark.parametrize(("options", "status"), [([], 1), (["--zeroed-windows"], 0)])
def test_replay_has_the_windows_that_the_run_had(flowverify, options, status):
    edit(flowverify.folder / "dispatch", ADDS)
    assert flowverify("dispatch", "--stages", "first", "--launches", 2, "--capture", "all", *options).status == status
    run = flowverify("replay", "flowverify-results.h5", "--rank", 1)
    assert run.status == status
    assert "error: " not in run.stdout


def test_a_chain_passes_on_what_each_kernel_leaves(flowverify):
    run = chain(flowverify, "--launches", 2, "--warnings-as-errors")
    assert run.status == 0, run.stdout + run.stderr
    assert len(run.cases["moe"]["stages"]) == 40

    # Each rank now keeps its own tokens. By itself, combine would still get its recorded input.
    edit(flowverify.folder / "dispatch", ('"pe":[2,4,0,1,', '"pe":[2,5,0,1,'), "00_*")
    findings = chain(flowverify, "--stages", "first").cases["moe"]["stages"][0]["findings"]
    assert {site["file"] for finding in findings for site in finding["sites"]} == {
        "dispatch/chain.py",
        "combine/chain.py",
    }


def test_a_chain_blames_the_pass_and_the_kernel_and_can_be_replayed(flowverify):
    edit(flowverify.folder / "combine", ('"opcode":"MUL"', '"opcode":"ADD"'), "*_ExpandFunction")
    run = chain(flowverify)
    assert run.cases["moe"]["first_bad_stage"] == "ExpandFunction"
    assert "combine/chain.py" in run.stdout
    assert "swapped(routed * scale, inbox)" in run.stdout
    for name in ("dispatch", "combine"):
        shutil.rmtree(flowverify.folder / name)
    replayed = flowverify("replay", "flowverify-results.h5", "--rank", 1)
    assert replayed.status == 1
    assert "2 of 2 stored tensors came out the same" in replayed.stdout


def test_each_kernel_of_a_chain_is_inspected(flowverify):
    edit(flowverify.folder / "combine", ('"mem_range":[0,', '"mem_range":[1,'), "*_OoOSchedule")
    case = chain(flowverify).cases["moe"]
    assert case["first_bad_stage"] == "OoOSchedule"
    (stage,) = [stage for stage in case["stages"] if stage["name"] == "OoOSchedule"]
    assert stage["findings"][0]["kind"] == "placement"
    assert stage["findings"][0]["sites"][0]["file"] == "combine/chain.py"


def test_a_counter_that_one_kernel_leaves_spoils_the_next(flowverify):
    edit(flowverify.folder / "dispatch", NEVER_RESETS)
    assert kinds(chain(flowverify, names=["dispatch"]).cases["moe"]) == {"leftover-signal"}
    assert "ambiguous-wait" in kinds(chain(flowverify).cases["moe"])


def only_rank_1_exchanges(manifest):
    steps = manifest["control"][0]["body"]
    steps[1] = {"if": [2, 16, 2, 1, "RUNTIME_GetHcclRankId", 0, 0], "then": [steps[1]], "else": []}


def test_a_hang_reads_the_same_when_another_kernel_follows(flowverify):
    edit_manifest(flowverify.folder / "dispatch", only_rank_1_exchanges)
    (alone,) = chain(flowverify, "--stages", "first", names=["dispatch"]).cases["moe"]["stages"][0]["findings"]
    (chained,) = chain(flowverify, "--stages", "first").cases["moe"]["stages"][0]["findings"]
    assert alone["kind"] == "deadlock"
    assert chained["message"] == alone["message"]


def test_a_chain_has_the_stages_of_all_its_recordings(flowverify):
    edit_manifest(flowverify.folder / "dispatch", lambda manifest: manifest.update(stages=manifest["stages"][:1]))
    run = chain(flowverify)
    assert run.status == 0
    assert len(run.cases["moe"]["stages"]) == 40


def test_a_kernel_can_come_twice(flowverify):
    assert chain(flowverify, names=["dispatch", "combine", "combine"]).status == 0
    assert "call combine_2_" in flowverify("print", "moe.toml").stdout


def test_a_golden_that_a_later_kernel_outdates_is_dropped(flowverify):
    shutil.copytree(flowverify.folder / "dispatch", flowverify.folder / "again")
    for file in flowverify.folder.glob("again/data/*"):
        file.write_bytes(file.read_bytes().replace(b"golden/", b"unused/"))
    run = chain(flowverify, "--stages", "first", names=["dispatch", "again"])
    assert run.status == 3
    assert "routed" in run.cases["moe"]["stages"][0]["why_unchecked"]


def scale_as_x(folder):
    rename(folder, "scale", "x")


def swap_two_stages(manifest):
    manifest["stages"][1:3] = reversed(manifest["stages"][1:3])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (scale_as_x, "they were recorded with other values"),
        (lambda folder: edit_manifest(folder, swap_two_stages), "the recordings before it in the chain have it before"),
        (lambda folder: edit_manifest(folder, lambda manifest: manifest["stages"].pop(0)), "since its first stage is"),
        (lambda folder: shutil.rmtree(folder), "combine: cannot read it"),
    ],
)
def test_recordings_that_do_not_fit_are_refused(flowverify, spoil, message):
    spoil(flowverify.folder / "combine")
    run = chain(flowverify)
    assert run.status == 2
    assert message in run.stdout + run.stderr


@pytest.mark.parametrize(
    ("other", "message"),
    [("configs/recordings/ring_sum", "recorded on 4 ranks and not on 2"), (None, "'recording' is an empty list")],
)
def test_other_lists_are_refused(flowverify, root, other, message):
    run = chain(flowverify, names=["dispatch", str(root / other)] if other else [])
    assert run.status == 2
    assert message in run.stdout + run.stderr
