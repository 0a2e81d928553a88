"""Every mutant of a sound protocol is caught, except for the few that are shown here to be harmless."""

import json

import pytest

pytest.importorskip("triton.language")

import protocols
from mutants import write_mutants

import flowverify as package

# The mutant keeps the lock on rank 1, where it serves as well.
HARMLESS = {"locked_kernel.shift_offset.2"}
# These barriers come just before a releasing atomic, where some releases of Triton put their own.
HARMLESS_WITH_TRITONS_BARRIERS = {"push_kernel.drop_barrier.0", "locked_kernel.drop_barrier.0"}


@pytest.mark.parametrize("name", ["push", "pull", "locked"])
def test_mutants_are_caught(name, flowverify, tmp_path):
    step = getattr(protocols, name)
    data = {"inputs": protocols.inputs, "golden": protocols.sum_of_all}
    recording = package.record(step, tmp_path / name, ranks=2, stages="first", **data)
    mutants = write_mutants(recording, tmp_path / "mutants")
    assert {"drop_wait", "drop_barrier", "shift_offset"} <= {mutant.edit for mutant in mutants}
    cases = flowverify.verify(*(tmp_path / "mutants" / mutant.name for mutant in mutants)).cases
    survivors = {mutant.name: cases[mutant.name]["verdict"] for mutant in mutants}
    survivors = {mutant: verdict for mutant, verdict in survivors.items() if verdict != "fail"}
    has_barriers = json.loads((recording / "triton.json").read_text())["barrier_before_release"]
    harmless = HARMLESS | HARMLESS_WITH_TRITONS_BARRIERS if has_barriers else HARMLESS
    assert survivors == {mutant: "pass" for mutant in harmless if mutant.startswith(name)}
