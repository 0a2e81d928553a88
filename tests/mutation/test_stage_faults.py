"""One fault in one stage of a real recording must be blamed on that stage, and on no other.

FLOWVERIFY_MUTANTS=all runs every mutant; by default about one in six runs. A mutant may survive only if
stage_survivors.toml says why it is harmless.
"""

import itertools
import os
import random
from pathlib import Path

import pytest
import tomllib
from stage_faults import FAULTS, Recording

RECORDINGS = [
    "protocols/all_gather_4",
    "protocols/all_reduce_4",
    "protocols/ragged_shift_4",
    "distributed/allgather_matmul_4",
    "distributed/matmul_allreduce_rmsnorm_4",
    "distributed/moe_combine_4",
    "single/softmax.softmax",
    "single/attention.scaled_dot_product_attention",
    "single/matmul.matmul_bias",
    "single/loop.add_scalar_loop_dyn_axis",
]
# From this stage on, the recording fails without any help: its signals go to a copy of their window.
FIRST_BAD_STAGES = {"allgather_matmul_4": "GenerateMoveOp"}
EXPLAINED = tomllib.loads(Path(__file__).with_name("stage_survivors.toml").read_text())
SURVIVORS = {name for survivor in EXPLAINED["survivor"] for name in survivor["mutants"]}
# These change no value, so only a check of their own catches each. They are never left out.
SUBTLE = {
    "ragged_shift_4-early-offset-0",  # a view of signals passes the end of its window
    "moe_combine_4-leaf-offset-1",  # the same in a leaf
    "moe_combine_4-tiled-operation-1",  # nothing assembles the part of a window that a wait takes
    "all_gather_4-tiled-operation-0",  # nothing assembles a get's result into its outcast
}


def plant(recording, folder):
    """Returns each mutant's name, with its stage and where its fault is."""
    planted = {}
    for phase, fault, number in itertools.product(["early", "tiled", "leaf"], FAULTS, range(2)):
        name = f"{recording.folder.name}-{phase}-{fault}-{number}"
        is_wanted = os.environ.get("FLOWVERIFY_MUTANTS") == "all" or name in SUBTLE
        if not is_wanted and random.Random(f"quick {name}").randrange(6):
            continue
        rng = random.Random(name)
        stage = rng.choice(recording.stages_of(phase))
        first_bad = FIRST_BAD_STAGES.get(recording.folder.name)
        if first_bad and stage + 1 >= recording.names.index(first_bad):
            continue
        if place := recording.write_mutant(stage, FAULTS[fault], rng, folder / name):
            planted[name] = (recording.names[stage], place)
    return planted


@pytest.mark.parametrize("path", RECORDINGS)
def test_each_fault_is_blamed_on_its_stage(flowverify, recordings, path):
    recording = Recording(recordings / path)
    planted = plant(recording, flowverify.folder)
    assert planted
    cases = flowverify.verify(
        "-n", recording.manifest["ranks"], "--zeroed-windows", "--capture", "none", *planted
    ).cases

    wrong = []
    for name, (stage, place) in planted.items():
        blamed = None if name in SURVIVORS else stage
        verdicts = {each["name"]: each["verdict"] for each in cases[name]["stages"]}
        expected = {each: "fail" if each == blamed else "pass" for each in verdicts}
        if stage not in verdicts or cases[name]["first_bad_stage"] != blamed or verdicts != expected:
            wrong.append(f"{name}: {place} at {stage}: {verdicts}")
    assert not wrong, "\n".join(wrong)
