"""Plants one fault in one stage of a recording. It knows nothing of how flowverify-dist reads one."""

from __future__ import annotations

import copy
import json
import random
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

VIEWS = {"VIEW", "SLICE", "ASSEMBLE", "CONTRACT"}
COPIES = {"COPY_IN", "COPY_OUT", "RESHAPE_COPY_IN", "RESHAPE_COPY_OUT", "L1_TO_L0A", "L1_TO_L0B", "L1_TO_L0Bt"}
NOT_COMMUTATIVE = {"SUB", "DIV", "A_MUL_B", "A_MULACC_B"}
SENDS = {"SHMEM_PUT", "SHMEM_SIGNAL"}
RECEIVES = {"SHMEM_GET", "SHMEM_LOAD"}
OTHER_OPCODE = {
    "ADD": "SUB",
    "SUB": "ADD",
    "MUL": "ADD",
    "DIV": "MUL",
    "ADDS": "MULS",
    "MULS": "ADDS",
    "EXP": "ABS",
    "SQRT": "ABS",
    "MAXIMUM": "MINIMUM",
    "ROWSUM_SINGLE": "ROWMAX_SINGLE",
}
LEAF = 3


@dataclass
class Site:
    """An operation, with the function and the body that hold it."""

    body: list[dict]
    function: dict
    op: dict
    ranks: int
    rng: random.Random


def tensor_of(function: dict, magic: int) -> dict:
    return next(tensor for tensor in function["tensors"] if tensor["magic"] == magic)


def plus_one(expression: list) -> list:
    return [2, 3, *expression, 0, 1]


def shift_offset(site: Site) -> None:
    attr = site.op["attr"]
    if site.op["opcode"] in COPIES:
        at = 4 + 2 * site.rng.randrange(attr[2])
        attr[at] = plus_one(attr[at])
        return
    fixed = attr[1]
    axis = site.rng.randrange(fixed)
    attr[2 + axis] += 1
    if attr[2 + fixed]:
        attr[3 + fixed + axis] = plus_one(attr[3 + fixed + axis])
    # In a leaf, the device takes the place of a view from its tensor.
    if site.function["graphtype"] == LEAF:
        tile = tensor_of(site.function, site.op["ooperands" if site.op["opcode"] == "VIEW" else "ioperands"][0])
        tile["offset"][axis] += 1
        if tile.get("dynoffset"):
            tile["dynoffset"][axis] = plus_one(tile["dynoffset"][axis])


def swap_operands(site: Site) -> None:
    inputs = site.op["ioperands"]
    inputs[0], inputs[1] = inputs[1], inputs[0]


def change_opcode(site: Site) -> None:
    site.op["opcode"] = OTHER_OPCODE[site.op["opcode"]]
    site.op.get("op_attr", {}).pop("precision_type", None)


def drop_operation(site: Site) -> None:
    site.function["operations"].remove(site.op)


def cut_input(function: dict, op: dict, position: int) -> None:
    """Gives the operation a tensor like its input, which nothing makes."""
    tensor = copy.deepcopy(tensor_of(function, op["ioperands"][position]))
    raw = copy.deepcopy(next(raw for raw in function["rawtensors"] if raw["rawmagic"] == tensor["rawtensor"]))
    tensor["magic"] = op["ioperands"][position] = 1_000_000 + len(function["tensors"])
    tensor["rawtensor"] = raw["rawmagic"] = tensor["magic"]
    function["tensors"].append(tensor)
    function["rawtensors"].append(raw)


def drop_dependency(site: Site) -> None:
    """A token that comes from another leaf is the call's dependency, so it is cut there."""
    incasts = [magic for magic, _ in site.function["incasts"]]
    sources = {op["ooperands"][0]: op["ioperands"][0] for op in site.function["operations"] if op["opcode"] == "VIEW"}
    token = sources.get(site.op["ioperands"][0], site.op["ioperands"][0])
    if site.function["graphtype"] != LEAF or token not in incasts:
        cut_input(site.function, site.op, 0)
        return
    root = site.body[-1]
    for call in root["operations"]:
        for position, magic in enumerate(incasts):
            if call["calleehash"] == site.function["hash"] and magic == token:
                cut_input(root, call, position)


def change_peer(site: Site) -> None:
    attributes = site.op["op_attr"]
    notes = attributes["DIST_OP_ATTR"]
    peer = [0, 0] if notes["pe"] == "all" else attributes.get("owner_rank", {}).get("expr", notes["pe"])
    notes["pe"] = [2, 7, *plus_one(peer), 0, site.ranks]
    if "owner_rank" in attributes:
        attributes["owner_rank"] = {"expr": notes["pe"]}


@dataclass(frozen=True)
class Fault:
    plant: Callable[[Site], None]
    opcodes: set[str] | None  # any, if None


FAULTS = {
    "offset": Fault(shift_offset, VIEWS | COPIES),
    "operand": Fault(swap_operands, NOT_COMMUTATIVE),
    "opcode": Fault(change_opcode, set(OTHER_OPCODE)),
    "operation": Fault(drop_operation, None),
    "dependency": Fault(drop_dependency, RECEIVES | {"SHMEM_SIGNAL"}),
    "peer": Fault(change_peer, SENDS | RECEIVES),
}


def live_operations(function: dict) -> list[dict]:
    """Those whose data reaches an outcast or a window. A fault in dead code, or in a token's data, is none."""
    operations = [op for op in function["operations"] if op["ooperands"] and not op["opcode"].endswith("_ALLOC")]
    needed = {magic for magic, _ in function["outcasts"]}
    live: set[int] = set()
    while found := [
        op
        for op in operations
        if op["opmagic"] not in live and (op["opcode"].startswith("SHMEM_") or needed & set(op["ooperands"]))
    ]:
        for op in found:
            live.add(op["opmagic"])
            needed.update(op["ioperands"][1:] if op["opcode"].startswith("SHMEM_") else op["ioperands"])
    return [op for op in operations if op["opmagic"] in live]


class Recording:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = json.loads((folder / "recording.json").read_text())
        self.names = [stage["name"] for stage in self.manifest["stages"]]
        self.changes = [json.loads((folder / stage["file"]).read_text()) for stage in self.manifest["stages"]]

    def bodies(self, stage: int) -> dict[str, list[dict]]:
        return {name: body for changed in self.changes[: stage + 1] for name, body in changed.items()}

    def stages_of(self, phase: str) -> range:
        tiled, split = self.names.index("ExpandFunction"), self.names.index("SubgraphToFunction")
        return {"early": range(1, tiled), "tiled": range(tiled, split), "leaf": range(split, len(self.names))}[phase]

    def write_mutant(self, stage: int, fault: Fault, rng: random.Random, target: Path) -> str | None:
        """Returns where the fault is, or None if the stage has no place for one."""
        bodies = self.bodies(stage)
        places = [
            (name, index, op["opmagic"])
            for name, body in bodies.items()
            for index, function in enumerate(body)
            for op in live_operations(function)
            if fault.opcodes is None or op["opcode"] in fault.opcodes
        ]
        if not places:
            return None
        name, index, magic = rng.choice(places)
        body = copy.deepcopy(bodies[name])
        op = next(op for op in body[index]["operations"] if op["opmagic"] == magic)
        place = f"{op['opcode']} {magic} in {body[index]['func_magicname']}"
        fault.plant(Site(body, body[index], op, self.manifest["ranks"], rng))

        self.write_cut(stage, {**bodies, name: body}, target)
        return place

    def write_cut(self, stage: int, bodies: dict[str, list[dict]], target: Path) -> None:
        """Writes the first stage, the one before `stage`, that one with these bodies, and the one after."""
        stages = {index: self.bodies(index) for index in (0, stage - 1, stage + 1) if index < len(self.names)}
        stages[stage] = bodies
        shutil.copytree(self.folder / "data", target / "data")
        for index, content in stages.items():
            (target / f"{index}.json").write_text(json.dumps(content))
        listed = [{"name": self.names[index], "file": f"{index}.json"} for index in sorted(stages)]
        # An older recording shows its chip only by the stages that it has.
        chip = {"arch": 3510 if "MixSubgraphSplit" in self.names else 2201}
        (target / "recording.json").write_text(json.dumps({"chip": chip, **self.manifest, "stages": listed}))
