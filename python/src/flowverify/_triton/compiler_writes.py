"""Which memory a kernel may write, and whether it may wait. The host can go on reading the rest of memory.

Each pointer that may be written through is traced back to the parameters that it can come from. An operation that is
not listed here counts as writing through all its pointers.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

_READS = {"tt.load", "tt.descriptor_load", "tt.descriptor_gather", "tt.atomic_load", "tt.atomic_poll", "tt.print"}
_WRITES = {"tt.atomic_rmw", "tt.atomic_cas", "tt.atomic_store", "tt.store"} | {
    f"tt.descriptor_{name}" for name in ("store", "reduce", "scatter")
}
_DERIVES = {"arith.select", "ub.poison"} | {
    f"tt.{name}"
    for names in (
        ("addptr", "advance", "bitcast", "make_tensor_descriptor", "make_tensor_ptr"),
        ("broadcast", "cat", "expand_dims", "gather", "join", "reshape", "splat", "split", "trans", "unsplat"),
    )
    for name in names
}
_CONTROL = {"scf.for", "scf.while", "scf.if"}
_TERMINATORS = {"scf.yield", "scf.condition"}
_OPAQUE = {"tt.elementwise_inline_asm", "tt.extern_elementwise"}
_WAITING = {"scf.while", "cf.cond_br", "tt.atomic_poll", *_OPAQUE}
_STORING = re.compile(r"\b(?:st|atom|red|cp|multimem)\b|store|atomic")
_ANYWHERE = -1
"""The origin of a pointer that was made from an integer, or whose way is not followed."""


@dataclass(frozen=True)
class Writes:
    parameters: frozenset[int]
    """The positions of those that it may write through."""
    escaping: frozenset[int]
    """Those of them whose address it may keep, so that a later kernel could come by it."""
    by_address: bool
    """Whether it may write through a pointer that comes from no parameter."""
    may_wait: bool


def find_writes(module: Any, entry: Any) -> Writes:
    flow = _Flow()
    module.walk(flow.visit)
    parameters = [entry.args(position).id() for position in range(entry.get_num_args())]
    escaping = flow.origins(flow.escaping)
    written = flow.origins(flow.written) | escaping
    return Writes(
        frozenset(position for position, value in enumerate(parameters) if value in written),
        frozenset(position for position, value in enumerate(parameters) if value in escaping),
        _ANYWHERE in written,
        flow.may_wait,
    )


def _is_pointer(value: Any) -> bool:
    return "!tt." in str(value.get_type())


def _pointers(values: Iterable[Any]) -> list[int]:
    return [value.id() for value in values if _is_pointer(value)]


class _Flow:
    def __init__(self) -> None:
        self.written: list[int] = []
        self.escaping: list[int] = []
        self.may_wait = False
        self._sources: dict[int, list[int]] = defaultdict(list)
        self._ends: dict[int, tuple[list[Any], list[Any]]] = {}
        """For each region of a loop or a branch, its block's arguments and what it hands on."""

    def visit(self, op: Any) -> None:
        """An operation is visited after those in its regions."""
        name = op.get_name()
        self.may_wait |= name in _WAITING
        operands = [op.get_operand(i) for i in range(op.get_num_operands())]
        results = [op.get_result(i) for i in range(op.get_num_results())]
        if name in _TERMINATORS:
            block = op.get_block()
            arguments = [block.get_argument(i) for i in range(block.get_num_arguments())]
            self._ends[block.get_parent().id()] = arguments, operands
        elif name in _CONTROL:
            self._follow_control(op, operands, results)
        elif name in _DERIVES:
            for result in _pointers(results):
                self._sources[result] += _pointers(operands)
        else:
            for result in _pointers(results):
                self._sources[result].append(_ANYWHERE)
            if name in _WRITES:
                self.written += _pointers(operands[:1])
                self.escaping += _pointers(operands[1:])
            elif name not in _READS:
                self.escaping += _pointers(operands)
            if name in _OPAQUE and _may_take_address(op):
                self.written.append(_ANYWHERE)

    def _follow_control(self, op: Any, operands: list[Any], results: list[Any]) -> None:
        regions = [self._ends.get(op.get_region(i).id(), ([], [])) for i in range(op.get_num_regions())]
        arguments, handed_on = regions[0]
        if op.get_name() == "scf.for":
            self._connect([arguments[1:], results], [operands[3:], handed_on])
        elif op.get_name() == "scf.while":
            self._connect([arguments], [operands, regions[1][1]])
            self._connect([regions[1][0], results], [handed_on[1:]])
        else:
            self._connect([results], [handed_on, regions[1][1]])

    def _connect(self, takers: list[list[Any]], givers: list[list[Any]]) -> None:
        for values in takers:
            for position, value in enumerate(values):
                self._sources[value.id()] += _pointers(given[position] for given in givers)

    def origins(self, values: list[int]) -> set[int]:
        """The values, and all that they can come from."""
        found, waiting = set(values), list(values)
        while waiting:
            new = set(self._sources[waiting.pop()]) - found
            found |= new
            waiting += new
        return found


def _may_take_address(op: Any) -> bool:
    if op.get_name() == "tt.extern_elementwise":
        return not op.get_bool_attr("pure")
    # Assembly can put an address together from halves, so only its text shows that it stores nothing.
    return _STORING.search(op.get_str_attr("asm_string")) is not None
