"""Plants a fault in the work of one pass: in something that its stage has, and the stage before has not.

A planter takes the change that a pass made to one body. It corrupts a part of that change, and returns whether it
found a part to corrupt. It knows nothing of how flowverify-dist reads a recording.
"""

from __future__ import annotations

import copy
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from stage_faults import COPIES, VIEWS, Recording, Site, live_operations, plus_one, shift_offset, tensor_of

UB, L1, L0A, L0B, GLOBAL = 0, 1, 2, 3, 15
INT8 = 1


def memory_of(tensor: dict) -> int | None:
    return tensor.get("mem_type", {}).get("asis")


def raw_of(function: dict, tensor: dict) -> dict:
    return next(raw for raw in function["rawtensors"] if raw["rawmagic"] == tensor["rawtensor"])


@dataclass
class Change:
    """One body before and after a pass. Planters edit `after`."""

    before: list[dict]
    after: list[dict]

    def differing(self, kind: str, name: str, part: Callable[[dict], object]) -> Iterator[tuple[dict, dict, dict]]:
        """Each function with an item whose `part` is new, and the item as it was, which is empty if there was none."""
        earlier = {(f["funcmagic"], item[name]): item for f in self.before for item in f[kind]}
        for function in self.after:
            for item in live_operations(function) if kind == "operations" else function[kind]:
                old = earlier.get((function["funcmagic"], item[name]), {})
                if part(item) != (part(old) if old else None):
                    yield function, item, old

    def operations(self, *keys: str) -> Iterator[tuple[dict, dict, dict]]:
        return self.differing("operations", "opmagic", lambda op: [op.get(key) for key in keys])

    def attributes(self, key: str) -> Iterator[dict]:
        """The `op_attr` of each operation on which the pass set that key."""
        for _, op, _ in self.differing("operations", "opmagic", lambda op: op.get("op_attr", {}).get(key)):
            if key in op.get("op_attr", {}):
                yield op["op_attr"]

    def tensors(self, key: str) -> Iterator[tuple[dict, dict, dict]]:
        return self.differing("tensors", "magic", lambda tensor: tensor.get(key))

    def raws(self, key: str) -> Iterator[tuple[dict, dict, dict]]:
        return self.differing("rawtensors", "rawmagic", lambda raw: raw.get(key))


Planter = Callable[[Change], bool]


def write_mutant(recording: Recording, name: str, plant: Planter, target: Path) -> bool:
    """Plants the fault in the first body that has a place for it."""
    stage = recording.names.index(name)
    earlier = recording.bodies(stage - 1)
    for body, functions in recording.changes[stage].items():
        change = Change(earlier[body], copy.deepcopy(functions))
        if plant(change):
            assert change.after != functions
            recording.write_cut(stage, {**recording.bodies(stage), body: change.after}, target)
            return True
    return False


# Faults that suit any pass that adds or rewires operations.


def shifted_offset(change: Change) -> bool:
    """A view or a copy that the pass made or changed is off by one."""
    for function, op, _ in change.operations("opcode", "attr"):
        if op["opcode"] in VIEWS | COPIES:
            shift_offset(Site(change.after, function, op, 1, random.Random(0)))
            return True
    return False


def downstream_of(function: dict, op: dict) -> set[int]:
    reached = set(op["ooperands"])
    while (
        more := {m for o in function["operations"] if reached & set(o["ioperands"]) for m in o["ooperands"]} - reached
    ):
        reached |= more
    return reached


def wrong_source(change: Change) -> bool:
    """An operation that the pass gave another input reads a tensor that only looks like the right one."""
    for function, op, old in change.operations("ioperands"):
        made = {m for o in function["operations"] for m in o["ooperands"]} - downstream_of(function, op)
        for position, magic in enumerate(op["ioperands"]):
            if magic in old.get("ioperands", []):
                continue
            right = tensor_of(function, magic)
            for other in (tensor_of(function, m) for m in sorted(made - {magic})):
                looks = [(t["shape"], memory_of(t), raw_of(function, t)["datatype"]) for t in (right, other)]
                if looks[0] == looks[1]:
                    op["ioperands"][position] = other["magic"]
                    return True
    return False


def forgotten_operation(change: Change) -> bool:
    """The pass makes a new tensor, but not the operation that fills it."""
    for function, op, old in change.operations("opcode"):
        if not old:
            function["operations"].remove(op)
            return True
    return False


# Faults in types, storage and memories.


def narrow_cast(change: Change) -> bool:
    for function, op, old in change.operations("opcode"):
        result = tensor_of(function, op["ooperands"][0])
        if not old and op["opcode"] == "CAST" and not result["nodetype"]:
            raw_of(function, result)["datatype"] = INT8
            return True
    return False


def shared_raw_tensor(change: Change) -> bool:
    """Two tiles that the pass gave storage of their own get the same."""
    seen: dict[tuple, dict] = {}
    for function, tensor, _ in change.tensors("rawtensor"):
        raw = raw_of(function, tensor)
        first = seen.setdefault((tuple(raw["rawshape"]), raw["datatype"]), tensor)
        if first["rawtensor"] != tensor["rawtensor"]:
            tensor["rawtensor"] = first["rawtensor"]
            return True
    return False


def misplaced_tile(change: Change) -> bool:
    """A tile that the pass moved into a larger tensor lies at its start."""
    for _, tensor, old in change.tensors("offset"):
        if old and any(tensor["offset"]):
            tensor["offset"] = [0] * len(tensor["offset"])
            tensor.pop("dynoffset", None)
            return True
    return False


def misplaced_temporary(change: Change) -> bool:
    """No run sees an instruction's temporary, but past the end of its raw tensor it lies on another tile."""
    for function, op, _ in change.operations("opcode"):
        if op["opcode"] == "ROWSUM_SINGLE":
            temporary = tensor_of(function, op["ooperands"][1])
            temporary["offset"][0] += raw_of(function, temporary)["rawshape"][0]
            return True
    return False


def memory(right: int, wrong: int) -> Planter:
    def wrong_memory(change: Change) -> bool:
        for _, tensor, _ in change.tensors("mem_type"):
            if memory_of(tensor) == right:
                tensor["mem_type"] = {"asis": wrong, "tobe": wrong}
                return True
        return False

    wrong_memory.__name__ = f"memory_{right}_as_{wrong}"
    return wrong_memory


def missing_copy(change: Change) -> bool:
    """A slice out of global memory does not become a copy."""
    for _, op, old in change.operations("opcode"):
        if op["opcode"] == "COPY_IN" and old:
            op.update(old)
            return True
    return False


def missing_padding(change: Change) -> bool:
    for _, raw, old in change.raws("rawshape"):
        raw.update(old)
        return True
    return False


def extent(symbol: str) -> Planter:
    """A planter that makes a valid extent name a symbol which nothing defines."""

    def undefined_extent(change: Change) -> bool:
        for _, tensor, _ in change.tensors("dynvalidshape"):
            tensor["dynvalidshape"][0] = [1, symbol]
            return True
        return False

    return undefined_extent


# Faults in partitions.


def subgraphs_before(function: dict) -> dict[int, set[int]]:
    """For each subgraph, all the others that it waits for."""
    operations = function["operations"]
    before: dict[int, set[int]] = {op["subgraphid"]: set() for op in operations}
    for reader in operations:
        writers = {op["subgraphid"] for op in operations if set(op["ooperands"]) & set(reader["ioperands"])}
        before[reader["subgraphid"]] |= writers - {reader["subgraphid"]}
    for middle, its in before.items():
        for others in before.values():
            if middle in others:
                others |= its
    return before


def subgraphs_with(function: dict, opcode: str) -> set[int]:
    return {op["subgraphid"] for op in function["operations"] if op["opcode"] == opcode}


def merging(choose: Callable[[dict, dict[int, set[int]], int, int], bool]) -> Planter:
    """A planter that merges the first two subgraphs that `choose` accepts."""

    def merge(change: Change) -> bool:
        function = change.after[-1]
        before = subgraphs_before(function)
        for first in sorted(before):
            for second in sorted(before.keys() - {first}):
                if choose(function, before, first, second):
                    for op in function["operations"]:
                        op["subgraphid"] = first if op["subgraphid"] == second else op["subgraphid"]
                    return True
        return False

    merge.__name__ = choose.__name__
    return merge


def has_one_between(before: dict[int, set[int]], first: int, second: int) -> bool:
    return any(first in before[middle] for middle in before[second])


def can_merge(before: dict[int, set[int]], first: int, second: int) -> bool:
    return not has_one_between(before, first, second) and not has_one_between(before, second, first)


@merging
def subgraph_cycle(function: dict, before: dict[int, set[int]], first: int, second: int) -> bool:
    products = subgraphs_with(function, "A_MUL_B")
    plain = not {first, second} & subgraphs_with(function, "SHMEM_WAIT_UNTIL")
    return plain and (first in products) == (second in products) and has_one_between(before, first, second)


@merging
def cube_with_vector(function: dict, before: dict[int, set[int]], first: int, second: int) -> bool:
    on_cube, on_vector = subgraphs_with(function, "A_MUL_B"), subgraphs_with(function, "MULS")
    return first in on_cube and second in on_vector and can_merge(before, first, second)


@merging
def wait_with_signal(function: dict, before: dict[int, set[int]], first: int, second: int) -> bool:
    waits, signals = subgraphs_with(function, "SHMEM_WAIT_UNTIL"), subgraphs_with(function, "SHMEM_SIGNAL")
    return first in waits and second in signals and can_merge(before, first, second)


@merging
def signal_behind_wait(function: dict, before: dict[int, set[int]], first: int, second: int) -> bool:
    waits, signals = subgraphs_with(function, "SHMEM_WAIT_UNTIL"), subgraphs_with(function, "SHMEM_SIGNAL")
    return (
        first in signals and second not in waits and bool(before[second] & waits) and can_merge(before, first, second)
    )


def stale_subgraph(change: Change) -> bool:
    """One operation keeps a number that no subgraph has after the merge."""
    for function, op, old in change.operations("subgraphid"):
        if old.get("subgraphid", -1) >= function["_total_subgraph_count"]:
            op["subgraphid"] = old["subgraphid"]
            return True
    return False


def unadapted_boundary(change: Change) -> bool:
    """A tensor that the pass moved to global memory, since two subgraphs share it, stays in the UB."""
    for _, tensor, old in change.tensors("mem_type"):
        if memory_of(old) == UB:
            tensor["mem_type"] = old["mem_type"]
            return True
    return False


# Faults in what code generation reads.


def attribute(key: str, wrong: Callable) -> Planter:
    """A planter that gives `key` a wrong value. `wrong` returns None for a value that it cannot spoil."""

    def wrong_attribute(change: Change) -> bool:
        for attributes in change.attributes(key):
            if (value := wrong(attributes[key])) is not None:
                attributes[key] = value
                return True
        return False

    wrong_attribute.__name__ = f"wrong_{key}"
    return wrong_attribute


def copy_raw_shape(change: Change) -> bool:
    for _, op, _ in change.operations("attr"):
        if op["opcode"] in ("COPY_IN", "COPY_OUT"):
            last = 2 + 6 * op["attr"][2]
            op["attr"][last] = plus_one(op["attr"][last])
            return True
    return False


def argument(position: Callable[[int], int], name: str) -> Planter:
    """A planter that adds one to an entry of a call's first list. `position` takes the operand's dimensions."""

    def wrong_argument(change: Change) -> bool:
        for function, op, _ in change.operations("attr"):
            if op["opcode"] == "CALL" and op["ioperands"]:
                at = 3 + position(len(tensor_of(function, op["ioperands"][0])["shape"]))
                op["attr"][at] = plus_one(op["attr"][at])
                return True
        return False

    wrong_argument.__name__ = f"wrong_{name}_argument"
    return wrong_argument


def undeclared_buffer(change: Change) -> bool:
    for _, tensor, _ in change.tensors("need_alloc"):
        del tensor["need_alloc"]
        return True
    return False
