"""PyPTO's dump folder, read as the stages of a recording."""

import json
import re
from collections.abc import Callable, Collection, Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from .._error import Error
from . import expression, prints
from .notes import UNROLLED, Notes, json_number
from .releases import Function, Release
from .sources import Sources

Bodies = dict[str, list[Function]]

FIRST_STAGE = "tensor_graph"
_NOT_IN_JSON = "Unsupported type"
_NOT_IN_TEXT = "unsupported type"


class Dumps:
    def __init__(self, release: Release, folder: Path, notes: Notes, sources: Sources) -> None:
        self._release = release
        self._folder = folder
        self._notes = notes
        self._sources = sources
        self._passes = {path.name.split("_", 2)[2]: path for path in release.pass_folders(folder)}
        if not self._passes:
            raise Error("PyPTO dumped no pass of its default pipeline; the kernel is empty or uses another pipeline")

    @property
    def passes(self) -> list[str]:
        """Those that were dumped, in order."""
        return list(self._passes)

    @cached_property
    def program(self) -> list[Function]:
        """All functions once the passes have run, loops included. File names still carry their notes."""
        functions: list[Function] = json.loads((self._folder / "program.json").read_bytes())["functions"]
        return functions

    def stages(self, passes: Collection[str]) -> Iterator[tuple[str, Bodies]]:
        """The first stage and those after `passes`, each with the bodies that differ from the one before.

        Each pass must have been dumped, unless it is the last one of all.
        """
        latest = self._bodies(self._passes[self.passes[0]], "Before")
        yield FIRST_STAGE, dict(latest)
        for name in passes:
            bodies = self._bodies(self._passes[name], "After") if name in self._passes else self._finished(latest)
            if bodies.keys() != latest.keys():
                raise Error(f"PyPTO's {name} dumped the bodies {sorted(bodies)}, not {sorted(latest)}")
            yield name, {body: functions for body, functions in bodies.items() if functions != latest[body]}
            latest = bodies

    def _bodies(self, folder: Path, side: str) -> Bodies:
        def read(dump: Path, text: Path) -> Function:
            return self._completed(_only_function(dump), lambda: text.read_text(errors="replace"))

        bodies = {}
        texts = sorted(folder.glob(f"{side}_*.tifwkgr"))
        for text in texts:
            if re.search(r"_Root_$|_LEAF_program_id_\d+_\d+$|__entry__", text.stem):
                continue
            root_text = text.with_stem(f"{text.stem}_Root_")
            if root_text.exists():
                whole = _only_function(text.with_suffix(".json"))
                root = read(text.with_name(f"{text.stem}_ROOT.json"), root_text)
                leaves = (leaf for leaf in texts if leaf.name.startswith(f"{text.stem}_LEAF_"))
                functions = _split(whole, root, [read(leaf.with_suffix(".json"), leaf) for leaf in leaves])
            else:
                whole = read(text.with_suffix(".json"), text)
                functions = [whole]
            bodies[whole["func_magicname"]] = functions
        return bodies

    def _finished(self, names: Collection[str]) -> Bodies:
        """The bodies as the last pass left them. PyPTO writes the whole program unasked, so this costs no dump."""
        numbered = {function["funcmagic"]: function for function in self.program}

        @cache
        def texts() -> dict[int, str]:
            pieces = re.split(r"(?m)^Function \S*\[(\d+)\]", self._release.bindings.Dump())
            return dict(zip(map(int, pieces[1::2]), pieces[2::2], strict=True))

        @cache  # Two bodies may share a leaf.
        def read(number: int) -> Function:
            return self._completed(dict(numbered[number]), lambda: texts()[number])

        bodies = {}
        for whole in self.program:
            if whole["func_magicname"] in names:
                root = read(whole["root_func_magic"])
                bodies[whole["func_magicname"]] = _split(whole, root, list(map(read, root.get("programs", []))))
        return bodies

    def _completed(self, function: Function, text: Callable[[], str]) -> Function:
        """Adds what the JSON lacks, from the notes and from the function's text dump."""
        # These count objects in the whole process, and would make every body differ after every pass.
        del function["_rawid"], function["_funcid"]
        if "file" in function:
            function["file"] = self._sources.name(self._notes.detach(function["file"])[0])
        self._release.translate(function)

        @cache
        def printed() -> dict[int, str]:
            return {int(magic): line for magic, line in re.findall(r"!(\d+) (\w+\(g:.*)", text())}

        for operation in function["operations"]:
            self._restore_note(operation)
            for key, value in operation.get("op_attr", {}).items():
                if value == _NOT_IN_JSON or _is_lost_number(value):
                    operation["op_attr"][key] = _restore(key, value, printed()[operation["opmagic"]])
            if operation["opcode"] == prints.OPCODE:
                prints.complete(operation["op_attr"])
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


def _only_function(dump: Path) -> Function:
    function: Function = json.loads(dump.read_bytes())["functions"][0]
    return function


def _split(whole: Function, root: Function, leaves: list[Function]) -> list[Function]:
    """A body that a pass has split. Only the function that it was split from says which slots the root has."""
    ports = {
        side: [[tensor, slots] for (tensor, _), (_, slots) in zip(root[side], whole[side], strict=True)]
        for side in ("incasts", "outcasts")
    }
    return [*leaves, root | ports]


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
