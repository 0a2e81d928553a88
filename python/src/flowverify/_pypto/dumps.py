"""PyPTO's dump folder, read as the stages of a recording."""

import json
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from .._error import Error
from . import expression
from .notes import UNROLLED, Notes, json_number
from .sources import Sources

Function = dict[str, Any]
Bodies = dict[str, list[Function]]

FIRST_STAGE = "tensor_graph"
_NOT_IN_JSON = "Unsupported type"
_NOT_IN_TEXT = "unsupported type"


class Dumps:
    def __init__(self, folder: Path, notes: Notes, sources: Sources) -> None:
        self._folder = folder
        self._notes = notes
        self._sources = sources

    def program(self) -> list[Function]:
        """All functions once the passes have run, loops included. File names still carry their notes."""
        functions: list[Function] = json.loads((self._folder / "program.json").read_bytes())["functions"]
        return functions

    def stages(self) -> Iterator[tuple[str, Bodies]]:
        """Each stage's name, and the bodies that differ from the stage before."""
        passes = sorted(self._folder.glob("computation_graph/*PVC2_OOO/Pass_*"))
        if not passes:
            raise Error("PyPTO dumped no pass of its default pipeline; the kernel is empty or uses another pipeline")
        latest = self._bodies(passes[0], "Before")
        yield FIRST_STAGE, dict(latest)
        for folder in passes:
            bodies = self._bodies(folder, "After")
            if bodies.keys() != latest.keys():
                raise Error(f"PyPTO's {folder.name} dumped the bodies {sorted(bodies)}, not {sorted(latest)}")
            yield folder.name.split("_", 2)[2], {name: body for name, body in bodies.items() if body != latest[name]}
            latest = bodies

    def _bodies(self, folder: Path, side: str) -> Bodies:
        bodies = {}
        for text in sorted(folder.glob(f"{side}_*.tifwkgr")):
            if not re.search(r"_Root_$|_LEAF_program_id_\d+_\d+$|__entry__", text.stem):
                whole = self._function(text.with_suffix(".json"), text)
                bodies[whole["func_magicname"]] = self._split(whole, text) or [whole]
        return bodies

    def _split(self, whole: Function, text: Path) -> list[Function] | None:
        """The leaves and then the root, once a pass has split the body into them."""
        root_text = text.with_stem(f"{text.stem}_Root_")
        if not root_text.exists():
            return None
        root = self._function(text.with_name(f"{text.stem}_ROOT.json"), root_text)
        for side in ("incasts", "outcasts"):
            root[side] = [[tensor, slots] for (tensor, _), (_, slots) in zip(root[side], whole[side], strict=True)]
        leaves = sorted(p for p in text.parent.glob("*_LEAF_*.tifwkgr") if p.name.startswith(f"{text.stem}_LEAF_"))
        return [*(self._function(leaf.with_suffix(".json"), leaf) for leaf in leaves), root]

    def _function(self, dump: Path, text: Path) -> Function:
        function: Function = json.loads(dump.read_bytes())["functions"][0]
        # These count objects in the whole process, and would make every body differ after every pass.
        del function["_rawid"], function["_funcid"]
        if "file" in function:
            function["file"] = self._sources.name(self._notes.detach(function["file"])[0])

        @cache
        def printed() -> dict[int, str]:
            lines = re.findall(r"!(\d+) (\w+\(g:.*)", text.read_text(errors="replace"))
            return {int(magic): line for magic, line in lines}

        for operation in function["operations"]:
            self._restore_note(operation)
            for key, value in operation.get("op_attr", {}).items():
                if value == _NOT_IN_JSON or _is_lost_number(value):
                    operation["op_attr"][key] = _restore(key, value, printed()[operation["opmagic"]])
        return function

    def _restore_note(self, operation: dict[str, Any]) -> None:
        file, note = self._notes.detach(operation.get("file", ""))
        if file:
            operation["file"] = self._sources.name(file)
        if UNROLLED in note:
            operation[UNROLLED] = note[UNROLLED]
        if "semantic_label" in operation:
            operation["semantic_label"]["filename"] = Path(operation["semantic_label"]["filename"]).name
        opcode, attributes = operation["opcode"], operation.get("op_attr", {})
        if "VECTORSCALAR" in attributes and opcode in note:
            attributes["VECTORSCALAR"] = note[opcode]
        if "DIST_OP_ATTR" in attributes:
            if opcode not in note:
                raise Error(f"{file}:{operation.get('line', 0)}: cannot record {opcode}: no known call made it")
            attributes["DIST_OP_ATTR"] = note[opcode]


def _is_lost_number(value: Any) -> bool:
    """PyPTO writes null for a constant that is infinite or NaN."""
    return isinstance(value, dict) and value.get("value", 0) is None


def _restore(key: str, value: Any, line: str) -> Any:
    """An attribute that the JSON dump lacks, from the operation's line in the text dump."""
    match = re.search(rf"#{re.escape(key)}\{{(.*?)\}}", line)
    if match is None:
        raise Error(f"PyPTO's text dump lacks the attribute {key} in: {line}")
    text = match[1]
    if _is_lost_number(value):
        return {**value, "value": json_number(float(text))} if text else value
    if text.startswith(_NOT_IN_TEXT):
        return value  # Left for the checker, which reports it if the operation needs it.
    return {"exprs": expression.parse_list(text)} if text.startswith("[") else {"expr": expression.parse(text)}
