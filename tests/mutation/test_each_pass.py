"""A fault in a pass's own work must be blamed on that pass, and on no other.

test_chip_faults.py covers the passes that assign addresses, pipes and flags. This file covers the rest.
"""

import json
import re
from pathlib import Path

import pass_faults as faults
import pytest
from chip_faults import CHIP_FAULTS
from pass_faults import GLOBAL, L0A, L0B, L1, UB
from stage_faults import Recording

ADD = "single/elementwise.add_basic"
MATMUL = "single/matmul.matmul_basic"
ATTENTION = "single/attention.scaled_dot_product_attention"
CUBE_AND_VECTOR = "single/cellmatch_case.cellmatch_case"
COMBINE = "distributed/moe_combine_4"
MIX = "distributed/allgather_matmul_4"
EXCHANGE = "protocols/all_reduce_4"
# An absolute path, so joining it to the folder of the other recordings leaves it as it is.
BLOCKED = Path(__file__).resolve().parents[1] / "recordings" / "blocked_formats"

# For each pass: a recording in which it changes something, a planter, and a finding that the fault must cause.
PLANTED = {
    "InferTensorFormat": [
        (BLOCKED, faults.forgotten_operation, "uninitialized-read"),
        (BLOCKED, faults.attribute("op_attr_group", lambda groups: groups + 2), "out-of-bounds"),
    ],
    "RemoveRedundantReshape": [("single/matmul.matmul_batch", faults.shifted_offset, "mismatch")],
    "AutoCast": [("single/basic.add", faults.narrow_cast, "mismatch")],
    "InferMemoryConflict": [("single/transform.assemble_basic", faults.forgotten_operation, "uninitialized-read")],
    "ExpandFunction": [
        (ADD, faults.shifted_offset, "out-of-bounds"),
        (ATTENTION, faults.attribute("op_attr_brc_operand", lambda axes: [0] * len(axes)), "out-of-bounds"),
    ],
    "MergeViewAssemble": [(ADD, faults.shifted_offset, "out-of-bounds")],
    "SplitReshape": [(ATTENTION, faults.shifted_offset, "out-of-bounds")],
    "SplitRawTensor": [
        ("single/condition.nested_loops_with_conditions", faults.shared_raw_tensor, "mismatch"),
        ("single/basic.add", faults.shared_raw_tensor, "race"),
        ("single/basic.matmul", faults.shared_raw_tensor, "race"),
    ],
    "SplitLargeFanoutTensor": [(ATTENTION, faults.shifted_offset, "out-of-bounds")],
    "DuplicateOp": [(MIX, faults.shifted_offset, "out-of-bounds")],
    "AssignMemoryType": [
        (MATMUL, faults.memory(L0A, L0B), "placement"),
        (MATMUL, faults.memory(L1, UB), "placement"),
        (ADD, faults.memory(UB, L1), "placement"),
        (ADD, faults.memory(GLOBAL, UB), "placement"),
    ],
    "InferDiscontinuousInput": [("distributed/moe_combine_8", faults.memory(UB, L0A), "placement")],
    "RemoveRedundantOp": [("single/tensor_operators.complex_expression", faults.wrong_source, "mismatch")],
    "ProcessAtomic": [("realistic/split_k_i8", faults.attribute("op_attr_atomic_add", lambda _: 0), "race")],
    "GraphPartition": [
        (ATTENTION, faults.subgraph_cycle, "deadlock"),
        (ATTENTION, faults.cube_with_vector, "placement"),
        (EXCHANGE, faults.wait_with_signal, "placement"),
        (EXCHANGE, faults.signal_behind_wait, "deadlock"),
        (ADD, faults.attribute("IS_CUBE", lambda mark: not mark), "placement"),
    ],
    "NBufferMerge": [(ATTENTION, faults.subgraph_cycle, "deadlock"), (EXCHANGE, faults.signal_behind_wait, "deadlock")],
    "L1CopyInReuseMerge": [
        (ATTENTION, faults.subgraph_cycle, "deadlock"),
        ("realistic/mm_rs", faults.wrong_source, "mismatch"),
    ],
    "ReduceCopyMerge": [(MIX, faults.stale_subgraph, "placement")],
    "IntraSubgraphAdapter": [
        (CUBE_AND_VECTOR, faults.unadapted_boundary, "placement"),
        (CUBE_AND_VECTOR, faults.shifted_offset, "out-of-bounds"),
    ],
    "GenerateMoveOp": [
        (ADD, faults.shifted_offset, "out-of-bounds"),
        (ADD, faults.missing_copy, "placement"),
        (ADD, faults.copy_raw_shape, "out-of-bounds"),
    ],
    "CommonOperationEliminate": [("single/tensor_operators.combined_arithmetic", faults.wrong_source, "mismatch")],
    "AxisCombine": [(COMBINE, faults.attribute("brcb_idx", lambda operand: 3 - operand), "out-of-bounds")],
    "PadLocalBuffer": [(ADD, faults.missing_padding, "placement"), (MATMUL, faults.missing_padding, "placement")],
    "RemoveUnalignedReshape": [(COMBINE, faults.shifted_offset, "out-of-bounds")],
    "ReplaceTensor": [("protocols/all_gather_4", faults.misplaced_tile, "out-of-bounds")],
    "PreGraphProcess": [
        ("single/k_view_split.2d_k_split", faults.copy_raw_shape, "out-of-bounds"),
        (ATTENTION, faults.subgraph_cycle, "deadlock"),
        ("single/basic.matmul", faults.attribute("op_attr_relu_type", lambda on: 1 - on), "mismatch"),
    ],
    "InferDynShape": [(EXCHANGE, faults.extent("rows"), "bad-scalar")],
    "SubgraphToFunction": [
        (ADD, faults.argument(lambda _: 0, "address"), "placement"),
        (ADD, faults.argument(lambda _: 1, "offset"), "out-of-bounds"),
        (ADD, faults.argument(lambda dimensions: 2 * dimensions, "shape"), "out-of-bounds"),
        (ADD, faults.argument(lambda dimensions: 3 * dimensions, "raw_shape"), "out-of-bounds"),
        ("single/reduce.sum_basic", faults.misplaced_temporary, "placement"),
    ],
    "InferParamIndex": [(ADD, faults.extent("sym_999999_dim_0"), "bad-scalar")],
    "CodegenPreproc": [
        (ADD, faults.attribute("gm_tensor_param_idx_in_call", lambda number: number + 1), "placement"),
        (
            "single/reduce.sum_basic",
            faults.attribute("op_attr_input_combine_axis", lambda flags: [True] * len(flags)),
            "out-of-bounds",
        ),
        (ADD, faults.undeclared_buffer, "placement"),
    ],
}

# These change nothing in any recording in FLOWVERIFY_RECORDINGS.
IDLE = ["RemoveUndrivenView", "InsertOpForViewAssemble", "CopyOutResolve"]

COVERED = [*PLANTED, *IDLE]

MUTANTS = {
    f"{name}-{plant.__name__}-{Path(path).name}": (name, path, plant, kind)
    for name, rows in PLANTED.items()
    for path, plant, kind in rows
}


@pytest.fixture(scope="module")
def judged(flowverify_in, recordings, tmp_path_factory):
    """The report on each mutant that could be planted. All with one number of ranks run together."""
    flowverify = flowverify_in(tmp_path_factory.mktemp("each_pass"))
    originals = {path: Recording(recordings / path) for path in {path for _, path, _, _ in MUTANTS.values()}}
    by_ranks = {}
    for mutant, (name, path, plant, _) in MUTANTS.items():
        if faults.write_mutant(originals[path], name, plant, flowverify.folder / mutant):
            by_ranks.setdefault(originals[path].manifest["ranks"], []).append(mutant)
    cases = {}
    for ranks, mutants in by_ranks.items():
        cases |= flowverify.verify("-n", ranks, "--zeroed-windows", "--capture", "none", *mutants).cases
    return cases


@pytest.mark.parametrize("mutant", MUTANTS)
def test_a_fault_is_blamed_on_its_pass(judged, mutant):
    name, _, _, kind = MUTANTS[mutant]
    assert mutant in judged, "the pass changed nothing that this fault fits"
    stages = {stage["name"]: stage for stage in judged[mutant]["stages"]}
    assert {each: stage["verdict"] for each, stage in stages.items()} == {
        each: "fail" if each == name else "pass" for each in stages
    }
    assert judged[mutant]["first_bad_stage"] == name
    assert kind in {finding["kind"] for finding in stages[name]["findings"]}


@pytest.mark.parametrize("name", IDLE)
def test_no_recording_exercises_the_pass(recordings, name):
    manifests = list(recordings.glob("*/*/recording.json"))
    files = [
        manifest.parent / stage["file"]
        for manifest in manifests
        for stage in json.loads(manifest.read_text())["stages"]
        if stage["name"] == name
    ]
    assert files
    assert not [file for file in files if json.loads(file.read_text())]


def test_every_pass_is_covered(root):
    known = re.findall(r'^    "(\w+)",$', (root / "src/frontend/pypto/read/passes.cpp").read_text(), re.MULTILINE)
    assert len(known) == 43
    assert {*COVERED, *(fault.stage for fault in CHIP_FAULTS)} == set(known)
