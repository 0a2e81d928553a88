"""Recordings whose ranks run different compilations."""

import json
import shutil

import numpy as np
import pytest
from edited_recordings import (
    assert_refused,
    copy_as_version_2,
    data_of,
    edited,
    findings_of,
    keep_stages,
    manifest_of,
    replace_in_stages,
    write_data,
)

LAST = "CodegenPreproc"
SENDS = {"SHMEM_PUT", "SHMEM_SIGNAL"}
RECEIVES = {"SHMEM_WAIT_UNTIL", "SHMEM_GET", "ADD", "ASSEMBLE"}
BINDS_DATA = '"RUNTIME_BindTensor",0,0,0,0,0,512'


@pytest.fixture
def part(root, tmp_path):
    """Makes a copy of a ring kernel, to be edited and then joined with others."""

    def make(name, *stages, source="ring_sum"):
        folder = copy_as_version_2(root / "configs/recordings" / source, tmp_path / "parts" / name)
        return folder if stages == ("all",) else keep_stages(folder, *stages)

    return make


def join(*parts):
    """Makes the recording `mixed`, of a variant for each folder and its ranks. The first gives the data."""
    folder = parts[0][0].parents[1] / "mixed"
    shutil.copytree(parts[0][0], folder, ignore=shutil.ignore_patterns("stages"))
    (folder / "stages").mkdir()
    variants = []
    for source, ranks in parts:
        own = json.loads((source / "recording.json").read_text())
        for stage in own["stages"]:
            if "file" in stage:
                name = f"stages/{source.name}_{stage['name']}.json"
                shutil.copy(source / stage["file"], folder / name)
                stage["file"] = name
        arguments = [{"name": each["name"], "slots": each["slots"]} for each in own["arguments"]]
        variants.append(
            {"ranks": ranks, "kernel": source.name, "arguments": arguments} | {k: own[k] for k in ("control", "stages")}
        )
    with manifest_of(folder) as manifest:
        del manifest["control"], manifest["stages"]
        manifest |= {"arguments": [{"name": "x"}, {"name": "y", "unwritten": True}], "variants": variants}
    return folder


def without(folder, opcodes):
    """Takes operations out of the body that exchanges data, in the first stage."""
    with edited(folder / "stages/00_tensor_graph.json") as bodies:
        (function,) = next(functions for name, functions in bodies.items() if "EXCHANGE" in name)
        function["operations"] = [op for op in function["operations"] if op["opcode"] not in opcodes]
        if "ASSEMBLE" in opcodes:
            function["outcasts"] = []
    if "ASSEMBLE" in opcodes:
        with manifest_of(folder) as manifest:
            del manifest["arguments"][1]
    return folder


def senders_and_receivers(sender, receiver):
    folder = join((sender, [0, 2]), (receiver, [1, 3]))
    ranks = data_of(folder)
    for rank in (0, 2):
        ranks[rank] = {"input/x": ranks[rank]["input/x"], "input/y": np.zeros((0, 0), np.float32)}
    write_data(folder, ranks)
    return folder


def test_variants_meet_in_their_windows_at_every_stage(flowverify, part):
    join((part("even", "all"), [0, 2]), (part("odd", "all"), [3, 1]))
    run = flowverify.verify("mixed", "--launches", 2, "--warnings-as-errors")
    assert run.status == 0, run.stdout + run.stderr
    assert len(run.cases["mixed"]["stages"]) == 40
    listing = flowverify("print", "mixed", "--stage", LAST).stdout
    assert "if rank == 0 or rank == 2 {" in listing
    assert "call odd_TENSOR_EXCHANGE" in listing


def test_a_race_is_laid_to_the_variant_that_has_it(flowverify, part):
    join((part("sound", LAST), [0, 1, 2]), (part("racy", LAST, source="ring_sum_racy"), [3]))
    case = flowverify.verify("mixed").cases["mixed"]
    assert findings_of(case) == {("race", "rank 0 may read inbox[0:4, 0:16] while rank 3 is still writing it")}
    (race,) = case["stages"][0]["findings"]
    assert [(site["rank"], site["file"], site["line"]) for site in race["sites"]] == [
        (0, "ring.py", 25),
        (3, "ring.py", 35),
    ]


def test_a_sender_needs_neither_the_output_nor_its_golden(flowverify, part):
    senders_and_receivers(without(part("sender"), RECEIVES), without(part("receiver"), SENDS))
    run = flowverify("mixed", "--launches", 2, "--warnings-as-errors", "--capture", "all")
    assert run.status == 0, run.stdout + run.stderr
    for rank in (0, 1):
        assert flowverify("replay", "flowverify-results.h5", "--rank", rank).status == 0


def test_a_receiver_still_needs_its_golden(flowverify, part):
    folder = senders_and_receivers(without(part("sender"), RECEIVES), without(part("receiver"), SENDS))
    ranks = data_of(folder)
    del ranks[3]["golden/y"]
    write_data(folder, ranks)
    run = flowverify.verify("mixed")
    assert run.status == 3
    assert run.cases["mixed"]["stages"][0]["why_unchecked"].startswith("no golden for y")


def test_a_hang_is_not_laid_to_the_choice_of_a_variant(flowverify, part):
    senders_and_receivers(without(part("sender"), RECEIVES | {"SHMEM_SIGNAL"}), part("receiver"))
    run = flowverify.verify("mixed")
    (hang,) = run.cases["mixed"]["stages"][0]["findings"]
    assert hang["kind"] == "deadlock"
    # Line 23 has the receivers' own signals, for which nothing waits. A note says so, but they are not blamed.
    assert [(site["file"], site["line"]) for site in hang["sites"]] == [("ring.py", 24), ("ring.py", 23)]
    assert "line 23" not in hang["message"]
    assert "branch" not in run.stdout


def test_a_pass_that_breaks_one_variant_is_blamed_and_replayed(flowverify, part):
    stages = ("RemoveUndrivenView", "ExpandFunction")
    broken = part("broken", *stages)
    replace_in_stages(broken, '"opcode":"ADD"', '"opcode":"SUB"', "*_ExpandFunction")
    folder = join((part("sound", *stages), [0, 1, 3]), (broken, [2]))
    case = flowverify.verify("mixed").cases["mixed"]
    assert case["suspect_passes"] == ["ExpandFunction"]
    assert (case["blame"]["operation"], case["blame"]["site"]["rank"]) == ("SUB", 2)
    assert case["blame"]["body"].startswith("broken/TENSOR_EXCHANGE")
    findings = case["stages"][-1]["findings"]
    assert [(finding["kind"], finding["sites"][0]["rank"]) for finding in findings] == [("mismatch", 2)] * 2
    shutil.rmtree(folder)
    replayed = flowverify("replay", "flowverify-results.h5", "--rank", 2)
    assert "1 of 1 stored tensors came out the same" in replayed.stdout


def test_a_static_size_may_differ_between_variants(flowverify, part):
    sender = without(part("sender"), RECEIVES)
    with edited(sender / "stages/00_tensor_graph.json") as bodies:
        (function,) = next(functions for name, functions in bodies.items() if "EXCHANGE" in name)
        (x,) = [tensor for tensor in function["tensors"] if tensor["magic"] == function["incasts"][2][0]]
        (raw,) = [raw for raw in function["rawtensors"] if raw["rawmagic"] == x["rawtensor"]]
        x["shape"] = raw["rawshape"] = [6, 16]
    folder = senders_and_receivers(sender, without(part("receiver"), SENDS))
    assert_refused(flowverify("mixed"), "rank0.safetensors: 'x' is f32[4, 16], but the kernel was compiled for f32[6")
    ranks = data_of(folder)
    for rank in (0, 2):
        ranks[rank]["input/x"] = np.pad(ranks[rank]["input/x"], ((0, 2), (0, 0)))
    write_data(folder, ranks)
    run = flowverify("mixed")
    assert run.status == 0, run.stdout + run.stderr


def test_windows_of_other_sizes_are_an_error(flowverify, part):
    larger = part("larger")
    replace_in_stages(larger, BINDS_DATA, BINDS_DATA.replace("512", "1024"))
    join((part("usual"), [0, 1]), (larger, [2, 3]))
    first = flowverify.verify("mixed").cases["mixed"]["stages"][0]["findings"][0]
    assert (first["kind"], first["message"]) == (
        "placement",
        "rank 0 binds 512 bytes as data window 1 of group0, but rank 2 binds 1024",
    )
    assert [(site["rank"], site["line"]) for site in first["sites"]] == [(0, 17), (2, 17)]


def bind_twice(folder):
    with manifest_of(folder) as manifest:
        manifest["control"][0]["body"][0]["end"] = [0, 2]
    return folder


def test_windows_pair_up_by_the_order_in_which_they_are_bound(flowverify, part):
    """The second variant uses its second window, and so misses the first variant's only one."""
    join((part("once"), [0, 1]), (bind_twice(part("twice")), [2, 3]))
    assert {kind for kind, _ in findings_of(flowverify.verify("mixed").cases["mixed"])} == {"deadlock"}


def test_a_window_that_only_some_ranks_bind_is_an_error(flowverify, part):
    more = part("more")
    with manifest_of(more) as manifest:
        steps = manifest["control"][0]["body"]
        steps.append(steps[0] | {"for": "again", "end": [0, 2]})
    join((part("usual"), [0, 1]), (more, [2, 3]))
    assert findings_of(flowverify.verify("mixed").cases["mixed"]) == {
        ("placement", "rank 2 binds 3 data windows in group0, but rank 0 binds 1"),
        ("placement", "rank 2 binds 3 signal windows in group0, but rank 0 binds 1"),
    }


def test_windows_of_one_size_and_two_layouts_are_unchecked(flowverify, part):
    finer = part("finer")
    replace_in_stages(finer, '"RUNTIME_BindTensor",0,0,0,1,0,512,0,1', '"RUNTIME_BindTensor",0,0,0,1,0,512,0,2')
    join((part("usual"), [0, 1]), (finer, [2, 3]))
    run = flowverify.verify("mixed")
    assert run.status == 3
    message = (
        "the window inbox.signal is counters[4, 2] in one variant, and may meet one that is counters[4, 1] in another"
    )
    assert findings_of(run.cases["mixed"]) == {("unsupported", message)}


def test_a_chain_refuses_variants(flowverify, part):
    join((part("even"), [0, 2]), (part("odd"), [1, 3]))
    (flowverify.folder / "chain.toml").write_text('recording = ["parts/even", "mixed"]\n')
    assert_refused(flowverify("chain.toml"), "mixed: it cannot be in a chain, since it has variants")
