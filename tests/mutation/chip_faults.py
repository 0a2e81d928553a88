"""Faults in the work of the passes that place and order what a core does.

Each planter edits a function of one stage, and says whether it found a place for its fault. It picks only places where
the fault is certain to matter, and knows nothing of how flowverify-dist looks for one.
"""

from __future__ import annotations

import copy
import json
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

UB, GLOBAL = 0, 15
MTE1, MTE2 = 3, 4
INT32, FP16, FP32, BF16 = 3, 6, 7, 8
RENAMINGS = {"VIEW", "VIEW_TYPE", "ASSEMBLE", "RESHAPE", "NOP"}


def tensors_of(function: dict) -> dict[int, dict]:
    return {tensor["magic"]: tensor for tensor in function["tensors"]}


def memory_of(tensor: dict) -> int:
    return tensor["mem_type"]["asis"]


def is_instruction(op: dict) -> bool:
    return bool(op["ooperands"]) and op["opcode"] not in RENAMINGS and not op["opcode"].endswith("_ALLOC")


def first(function: dict, opcode: str) -> dict | None:
    return next((op for op in function["operations"] if op["opcode"] == opcode), None)


def two_live_tiles(function: dict) -> Iterator[tuple[dict, dict]]:
    """The inputs of one instruction that are different buffers of one size in the UB."""
    tensors = tensors_of(function)
    for op in function["operations"]:
        if is_instruction(op) and len(op["ioperands"]) == 2:
            a, b = (tensors[magic] for magic in op["ioperands"])
            if memory_of(a) == memory_of(b) == UB and a["mem_id"] != b["mem_id"] and a["shape"] == b["shape"]:
                yield a, b


def change_buffer(function: dict, tensor: dict, **fields) -> bool:
    for each in [each for each in function["tensors"] if each["mem_id"] == tensor["mem_id"]]:
        each.update(fields)
    return True


def merge_live_buffers(function: dict) -> bool:
    return any(change_buffer(function, b, mem_id=a["mem_id"]) for a, b in two_live_tiles(function))


def overlap_live_tiles(function: dict) -> bool:
    return any(change_buffer(function, b, mem_range=a["mem_range"]) for a, b in two_live_tiles(function))


def shift_tile(by: int) -> Callable[[dict], bool]:
    def plant(function: dict) -> bool:
        return any(
            change_buffer(function, tensor, mem_range=[end + by for end in tensor["mem_range"]])
            for tensor in function["tensors"]
            if memory_of(tensor) == UB
        )

    return plant


def merge_buffers_of_two_memories(function: dict) -> bool:
    tiles = [tensor for tensor in function["tensors"] if memory_of(tensor) != GLOBAL]
    others = [tile for tile in tiles if memory_of(tile) != memory_of(tiles[0])]
    return bool(others) and change_buffer(function, others[0], mem_id=tiles[0]["mem_id"])


def shift_offset_alone(function: dict) -> bool:
    """Some instructions then find the tile in another place than those that go by its `dynoffset`."""
    for tensor in function["tensors"]:
        if memory_of(tensor) == UB and "dynoffset" in tensor:
            tensor["offset"][0] += 1
            return True
    return False


def retype_result(opcode: str) -> Callable[[dict], bool]:
    """The other type is as wide, so that every address still fits."""

    def plant(function: dict) -> bool:
        op = first(function, opcode)
        if op:
            magic = tensors_of(function)[op["ooperands"][0]]["rawtensor"]
            raw = next(raw for raw in function["rawtensors"] if raw["rawmagic"] == magic)
            raw["datatype"] = {FP16: BF16, FP32: INT32}[raw["datatype"]]
        return op is not None

    return plant


def flag_to_absent_pipe(function: dict) -> bool:
    """Adds a set, and a wait for it on a pipe that only a cube core has."""
    pair = [first(function, "SYNC_SRC"), first(function, "SYNC_DST")]
    if None in pair or any(memory_of(tensor) not in (UB, GLOBAL) for tensor in function["tensors"]):
        return False
    queue = {**pair[0]["sync_queue"], "trig_pipe": MTE1}
    function["operations"] += [{**op, "opmagic": op["opmagic"] + 100_000, "sync_queue": queue} for op in pair]
    return True


def insert_instead_of_extract(function: dict) -> bool:
    """The copy then ignores its offset into the accumulator."""
    for op in function["operations"]:
        if op["opcode"] == "L0C_COPY_UB" and op["attr"][4] != [0, 0]:
            op["op_attr"]["op_attr_local_copy_local_mode"] = 2
            return True
    return False


def overlap_spills(function: dict) -> bool:
    """Two values that are in the stack at the same time get one place there."""
    tensors = tensors_of(function)
    spilled: dict[int, dict] = {}
    for op in function["operations"]:
        for magic in op["ioperands"]:
            spilled.pop(magic, None)
        for tensor in (tensors[magic] for magic in op["ooperands"]):
            if memory_of(tensor) == GLOBAL and tensor["mem_range"] != [0, 0]:
                if spilled:
                    return change_buffer(function, tensor, mem_range=next(iter(spilled.values()))["mem_range"])
                spilled[tensor["magic"]] = tensor
    return False


def issue_reader_first(function: dict) -> bool:
    ops = function["operations"]
    for i, maker in enumerate(ops):
        for j in range(i + 1, len(ops)):
            if is_instruction(maker) and is_instruction(ops[j]) and maker["ooperands"][0] in ops[j]["ioperands"]:
                ops.insert(i, ops.pop(j))
                return True
    return False


def drop_first(*opcodes: str) -> Callable[[dict], bool]:
    def plant(function: dict) -> bool:
        found = [first(function, opcode) for opcode in opcodes]
        if not all(found):
            return False
        function["operations"] = [op for op in function["operations"] if not any(op is each for each in found)]
        return True

    return plant


def drop_all(prefix: str) -> Callable[[dict], bool]:
    def plant(function: dict) -> bool:
        before = len(function["operations"])
        function["operations"] = [op for op in function["operations"] if not op["opcode"].startswith(prefix)]
        return len(function["operations"]) < before

    return plant


def leave_an_allocation(function: dict) -> bool:
    load = first(function, "COPY_IN")
    if load is None:
        return False
    kept = {key: value for key, value in load.items() if key not in ("attr", "op_attr", "in_param_loc", "static")}
    function["operations"].insert(0, kept | {"opcode": "UB_ALLOC", "opmagic": 99_999, "ioperands": []})
    return True


def set_too_early(function: dict) -> bool:
    """The first set goes to the top of the leaf, above the instruction that it announces."""
    if (op := first(function, "SYNC_SRC")) is None:
        return False
    function["operations"].remove(op)
    function["operations"].insert(0, op)
    return True


def wait_on_another_pipe(function: dict) -> bool:
    if (op := first(function, "CV_SYNC_DST")) is None or op["sync_queue"]["trig_pipe"] == MTE2:
        return False
    op["sync_queue"]["trig_pipe"] = MTE2
    return True


def deliver_to_other_core(function: dict) -> bool:
    if (op := first(function, "L0C_COPY_UB")) is None:
        return False
    op["op_attr"]["SUB_BLOCK_IDX"] = 1 - op["op_attr"]["SUB_BLOCK_IDX"]
    return True


def mark_live_tile_dead(function: dict) -> bool:
    ops = function["operations"]
    for i, op in enumerate(ops):
        marks = op.get("op_attr", {}).get("last_use")
        if marks and op["ioperands"] and any(op["ioperands"][0] in later["ioperands"] for later in ops[i + 1 :]):
            marks[len(op["ooperands"])] = 1
            return True
    return False


def overlap_live_workspace(function: dict) -> bool:
    """Two inputs of one call get one place in the workspace."""
    tensors = tensors_of(function)
    for op in function["operations"]:
        stored = [tensors[magic] for magic in op["ioperands"] if "storage" in tensors[magic]]
        if len({tensor["storage"]["start"] for tensor in stored}) > 1:
            largest = max((tensor["storage"] for tensor in stored), key=lambda storage: storage["length"])
            for tensor in stored:
                tensor["storage"] = dict(largest)
            return True
    return False


def shrink_workspace(function: dict) -> bool:
    stored = [tensor for tensor in function["tensors"] if "storage" in tensor]
    for tensor in stored:
        tensor["storage"]["length"] = 64
    return bool(stored)


@dataclass(frozen=True)
class ChipFault:
    stage: str
    recording: str
    name: str
    plant: Callable[[dict], bool]
    kind: str  # of a finding that it must bring


CHIP_FAULTS = [
    ChipFault("GenerateMoveOp", "layers_2201", "retyped", retype_result("L1_TO_L0A"), "out-of-bounds"),
    ChipFault("GenerateMoveOp", "ping_pong_3510", "inserted", insert_instead_of_extract, "out-of-bounds"),
    ChipFault("SrcDstBufferMerge", "spills_2201", "merged", merge_live_buffers, "placement"),
    ChipFault("SrcDstBufferMerge", "layers_2201", "two_memories", merge_buffers_of_two_memories, "placement"),
    ChipFault("AddAlloc", "spills_2201", "unallocated", drop_first("UB_ALLOC"), "placement"),
    ChipFault("OoOSchedule", "spills_2201", "overlap", overlap_live_tiles, "placement"),
    ChipFault("OoOSchedule", "spills_2201", "misaligned", shift_tile(4), "placement"),
    ChipFault("OoOSchedule", "spills_3510", "past_the_end", shift_tile(248 * 1024), "placement"),
    ChipFault("OoOSchedule", "spills_2201", "spill_on_spill", overlap_spills, "placement"),
    ChipFault("OoOSchedule", "layers_2201", "two_offsets", shift_offset_alone, "placement"),
    ChipFault("OoOSchedule", "layers_2201", "reader_first", issue_reader_first, "race"),
    ChipFault("TuneTileOpSeqForVF", "spills_3510", "reader_first", issue_reader_first, "race"),
    ChipFault("RemoveAlloc", "spills_2201", "left", leave_an_allocation, "placement"),
    ChipFault("InsertSync", "layers_2201", "no_flag", drop_first("SYNC_SRC", "SYNC_DST"), "race"),
    ChipFault("InsertSync", "spills_2201", "no_set", drop_first("SYNC_SRC"), "deadlock"),
    ChipFault("InsertSync", "spills_2201", "no_wait", drop_first("SYNC_DST"), "leftover-signal"),
    ChipFault("InsertSync", "spills_2201", "absent_pipe", flag_to_absent_pipe, "deadlock"),
    ChipFault("InsertSync", "spills_2201", "no_barriers", drop_all("BAR."), "race"),
    ChipFault("InsertSync", "ping_pong_3510", "no_cross_flags", drop_all("CV_SYNC"), "race"),
    ChipFault("InsertSync", "ping_pong_3510", "wrong_pipe", wait_on_another_pipe, "race"),
    ChipFault("InsertSync", "ping_pong_3510", "no_meeting", drop_first("FFTS_CROSS_CORE_SYNC"), "deadlock"),
    ChipFault("TuneSyncForVF", "spills_3510", "early_set", set_too_early, "race"),
    ChipFault("MixSubgraphSplit", "ping_pong_3510", "lost_set", drop_first("CV_SYNC_SRC"), "deadlock"),
    ChipFault("MixSubgraphSplit", "ping_pong_3510", "other_ub", deliver_to_other_core, "placement"),
    ChipFault("LastUseMark", "spills_3510", "still_live", mark_live_tile_dead, "placement"),
    ChipFault("GlobalMemoryReuse", "layers_2201", "overlap", overlap_live_workspace, "placement"),
    ChipFault("GlobalMemoryReuse", "layers_2201", "too_small", shrink_workspace, "placement"),
]


def write_mutant(source: Path, fault: ChipFault, target: Path) -> None:
    """Copies the recording, with the fault in its one stage. The stage after is sound again."""
    shutil.copytree(source, target)
    stages = json.loads((target / "recording.json").read_text())["stages"]
    files = [target / stage["file"] for stage in stages]
    at = [stage["name"] for stage in stages].index(fault.stage)
    changes = [json.loads(file.read_text()) for file in files[: at + 2]]
    sound = {name: body for changed in changes[: at + 1] for name, body in changed.items()}
    broken = copy.deepcopy(sound)
    if not any(fault.plant(function) for body in broken.values() for function in body):
        raise LookupError(f"{source.name} has no place for {fault.name} at {fault.stage}")
    files[at].write_text(json.dumps(broken))
    files[at + 1].write_text(json.dumps(sound | changes[at + 1]))
