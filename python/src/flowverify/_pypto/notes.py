"""Facts that PyPTO's dumps leave out, noted as the kernel is traced.

No pass drops an operation's source position, and tiling copies it to each tile. So a note travels through the
compiler as a suffix on the file name, and is looked up again when a dump is read.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType
from typing import Any

from .._error import Error
from .._graphs import Group
from . import expression, prints
from .releases import Release
from .unrolling import loop_variables

Note = dict[str, Any]
"""What one call into PyPTO made: for each opcode, or for LOOP, the attribute that the dump will lack.

UNROLLED gives the variables of the Python loops around the call."""

_Describe = Callable[..., Note]
"""Takes the arguments of one of PyPTO's bindings."""

LOOP = "loop"
UNROLLED = "unrolled"
_SUFFIX = re.compile(r"(?P<file>.*)#flowverify-note-(?P<number>\d+)", re.DOTALL)


@dataclass
class Notes:
    groups: dict[str, Group] = field(default_factory=dict)
    _notes: list[Note] = field(default_factory=list)

    def attach(self, file: str, note: Note) -> str:
        self._notes.append(note)
        return f"{file}#flowverify-note-{len(self._notes) - 1}"

    def detach(self, file: str) -> tuple[str, Note]:
        match = _SUFFIX.fullmatch(file)
        return (match["file"], self._notes[int(match["number"])]) if match else (file, {})


class Hooks:
    """Wraps PyPTO's bindings to take notes. They are never unwrapped, so use this only in a process that will exit."""

    def __init__(self, release: Release, top: FrameType) -> None:
        """The kernel's code runs in the frames below `top`."""
        self.notes = Notes()
        self.argument_numbers: list[int] = []
        self._release = release
        self._pypto = release.pypto
        self._bindings = release.bindings
        self._top = top
        self._position = ("", 0)
        self._unrolled: Note = {}
        self._compiler = str(Path(self._pypto.__file__).parent)
        self._unemitted: list[Note] = []
        self._change_position = release.position_changer()
        self._position_in_group = self._bindings.GetSymbolicScalarPeId

        self._after(release.position_binding, lambda file, line, *_: self._move_to(file, line))
        self._before("RecordFunc", lambda _, tensors: self.argument_numbers.extend(t.Id() for t in tensors))
        self._before("CreateShmemTensor", lambda group, size, *_: self._declare(group, size))
        self._before("CreateShmemSignal", lambda group, size, *_: self._declare(group, size))
        self._before("GetSymbolicScalarPeId", lambda group: self._declare(group, None))
        self._annotate("RecordLoopFunc", lambda _name, _kind, _index, _range, _unroll, barrier, *_: {LOOP: barrier})
        for binding, describe in (self._shared_memory() | self._constant_lists()).items():
            if hasattr(self._bindings, binding):
                self._annotate(binding, describe)
        prints.quote_texts(self._bindings)
        if tracer := release.tracer():
            self._renew_on_emit(tracer)

    def _shared_memory(self) -> dict[str, _Describe]:
        """Each operation's DIST_OP_ATTR."""
        add, equal = self._pypto.AtomicType.ADD, self._pypto.OpType.EQ

        def mode(atomic: Any) -> str:
            return "add" if atomic == add else "set"

        def at(window: Any, peer: Any) -> dict[str, Any]:
            return {"group": self._group(window), "pe": self._parse(peer)}

        def counters(window: Any) -> dict[str, Any]:
            view, tile = window.signal.GetShape()[1:], self._pypto.get_vec_tile_shapes()
            return {"group": self._group(window), "view": list(view), "tile": list(tile)}

        def signal(window: Any, peer: expression.Expression | str, value: int, atomic: Any) -> Note:
            return {"SHMEM_SIGNAL": {**counters(window), "pe": peer, "value": int(value), "mode": mode(atomic)}}

        def wait(window: Any, comparison: Any, value: int, clear: bool) -> Note:
            if comparison != equal:
                raise Error(f"a wait with the comparison {comparison} cannot be recorded")
            return {"SHMEM_WAIT_UNTIL": {**counters(window), "cmp": "eq", "value": int(value), "clear": bool(clear)}}

        return {
            "ShmemPut": lambda _, window, peer, op, __: {"SHMEM_PUT": {**at(window, peer), "mode": mode(op)}},
            "ShmemStore": lambda _, window, peer, op, __: {"SHMEM_STORE": {**at(window, peer), "mode": mode(op)}},
            "ShmemGet": lambda window, peer, *_: {"SHMEM_GET": at(window, peer)},
            "ShmemLoad": lambda window, peer, *_: {"SHMEM_LOAD": at(window, peer)},
            "ShmemSignal": lambda window, _, peer, value, op, __: signal(window, self._parse(peer), value, op),
            "ShmemSignalAll": lambda window, _, value, op, __: signal(window, "all", value, op),
            "ShmemWaitUntil": lambda window, _, comparison, value, clear, __: wait(window, comparison, value, clear),
            "ShmemBarrier": lambda w, _: signal(w, "all", 1, add) | wait(w, equal, w.worldSize, True),
            "ShmemClearData": lambda window, _: {"SHMEM_SET": {"group": self._group(window), "target": "data"}},
            "ShmemClearSignal": lambda window, _: {"SHMEM_SET": {"group": self._group(window), "target": "signal"}},
        }

    def _constant_lists(self) -> dict[str, _Describe]:
        """Each operation's VECTORSCALAR."""
        element = self._bindings.Element

        def where(_condition: Any, *choices: Any) -> Note:
            return {"WHERE_SS": _constants(*choices)} if all(isinstance(c, element) for c in choices) else {}

        def uniform(key: Any, _counter0: Any, counter1: Any, _shape: Any, rounds: Any, dtype: Any) -> Note:
            return {"UNIFORM": _constants(key, counter1, rounds, element(self._pypto.DT_INT32, dtype.value))}

        return {"Where": where, "Uniform": uniform}

    def _before(self, binding: str, action: Callable[..., object]) -> None:
        original = getattr(self._bindings, binding)

        def wrapper(*arguments: Any) -> Any:
            action(*arguments)
            return original(*arguments)

        setattr(self._bindings, binding, wrapper)

    def _after(self, binding: str, action: Callable[..., object]) -> None:
        original = getattr(self._bindings, binding)

        def wrapper(*arguments: Any) -> None:
            original(*arguments)
            action(*arguments)

        setattr(self._bindings, binding, wrapper)

    def _annotate(self, binding: str, describe: _Describe) -> None:
        original = getattr(self._bindings, binding)

        def wrapper(*arguments: Any) -> Any:
            note = describe(*arguments)
            self._unemitted.append(note)
            self._stamp(note)
            try:
                return original(*arguments)
            finally:
                self._stamp({})

        setattr(self._bindings, binding, wrapper)

    def _renew_on_emit(self, builder: Any) -> None:
        """After each call in the kernel, the new front end stamps its operations with the call's own position."""
        original = builder.emit_tensor_stmts

        def wrapper(context: Any) -> Any:
            notes, self._unemitted = [note for note in self._unemitted if note], []
            if len(notes) == 1:  # Of several, nothing tells which belongs to which operation.
                self._stamp(notes[0])
            return original(context)

        builder.emit_tensor_stmts = wrapper

    def _move_to(self, file: str, line: int) -> None:
        self._position = (file, line)
        variables = loop_variables(self._compiler, self._top)
        self._unrolled = {UNROLLED: variables} if variables else {}
        self._stamp({})

    def _stamp(self, note: Note) -> None:
        """Gives the operations that are made from now on the current position, with this note."""
        file, line = self._position
        note = note | self._unrolled
        self._change_position(self.notes.attach(file, note) if note else file, line)

    def _declare(self, name: str, size: int | None) -> None:
        if size is None and name in self.notes.groups:
            return
        # PyPTO numbers groups once a process, so earlier kernels count. The number is in the call that it prints.
        index = int(self._parse(self._position_in_group(name))[-1])
        self.notes.groups[name] = Group(name, index, size)

    def _parse(self, scalar: Any) -> expression.Expression:
        return expression.parse(self._release.text_of(scalar))

    def _group(self, window: Any) -> int:
        return self.notes.groups[window.group].index


def without_note(file: str) -> str:
    match = _SUFFIX.fullmatch(file)
    return match["file"] if match else file


def json_number(value: float) -> float | str:
    """JSON has no infinity and no NaN."""
    return value if math.isfinite(value) else str(value)


def _constants(*elements: Any) -> list[dict[str, Any]]:
    def value(element: Any) -> Any:
        if element._is_float():
            return json_number(element._get_float_data())
        unsigned = element._get_data_type().name.startswith("DT_UINT")
        return element._get_unsigned_data() if unsigned else element._get_signed_data()

    return [{"data_type": element._get_data_type().value, "value": value(element)} for element in elements]
