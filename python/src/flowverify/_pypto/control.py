"""The loops and branches around a kernel's bodies, as the `control` steps of a recording."""

import json
import re
from collections.abc import Collection, Sequence
from typing import Any

from .._error import Error
from . import expression
from .notes import LOOP, Notes, without_note
from .releases import Function

Step = dict[str, Any]
_Path = tuple[list[tuple[expression.Expression, bool]], list[Step]]

_TENSOR_GRAPH, _TILE_GRAPH = 0, 1
_KERNEL = 2
_ENTRY_OF_NEW_FRONT_END = "TENSOR___entry__"
# Besides calling, a function above the bodies only passes tensors on, which the slots already say.
_CONTROL_OPCODES = {"CALL", "VIEW", "ASSEMBLE"}


class CallTree:
    """Control flow as the old front end keeps it: a loop is a function that calls one function for each path."""

    def __init__(self, program: list[Function], bodies: Collection[str], notes: Notes, kernel: str) -> None:
        self.program = program
        self._functions = [f for f in program if f["graphtype"] in (_TENSOR_GRAPH, _TILE_GRAPH)]
        self.bodies = bodies
        self._notes = notes
        # The program still holds the kernels that the process compiled earlier.
        kernels = [f for f in self._functions if (f["functype"], f["graphtype"]) == (_KERNEL, _TENSOR_GRAPH)]
        named = [f for f in kernels if f["rawname"] in (kernel, f"TENSOR_{kernel}")]
        named = named or [f for f in kernels if f["rawname"] == _ENTRY_OF_NEW_FRONT_END]
        if not named:
            raise Error(f"cannot record {kernel}: PyPTO compiled no kernel of that name, as if it wrote to no tensor")
        self.kernel = max(named, key=lambda function: int(function["funcmagic"]))

    def steps(self, function: Function) -> list[Step]:
        name = function["func_magicname"]
        if name in self.bodies:
            return [{"call": name}]
        if others := {op["opcode"] for op in function["operations"]} - _CONTROL_OPCODES:
            raise Error(f"cannot record {name}: it has {', '.join(sorted(others))} outside any loop body")

        calls = {
            op["opmagic"]: self.steps(self.callee(op["attr"][0], function))
            for op in function["operations"]
            if op["opcode"] == "CALL"
        }
        loop = function.get("dynamic", {})
        if "paths" in loop:
            body = _branches([(conditions, calls[call]) for call, conditions in loop["paths"]])
        else:
            body = [step for steps in calls.values() for step in steps]
        if not loop:
            return body
        barrier = self._notes.detach(function.get("file", ""))[1].get(LOOP, False)
        return [_loop(loop["itername"], loop["begin"], loop["end"], loop["step"], body, barrier=barrier)]

    def callee(self, hash_: int, caller: Function) -> Function:
        """A function that only forwards to another can share its hash, so the caller's own child comes first."""
        matches = [f for f in self._functions if f["hash"] == str(hash_) and f is not caller]
        if not matches:
            raise Error(f"{caller['func_magicname']} calls a function that PyPTO did not dump (hash {hash_})")
        return min(matches, key=lambda f: (f.get("parent_funcmagic") != caller["funcmagic"], f["graphtype"]))


class Statements:
    """Control flow as the new front end keeps it: statements of its IR, which no dump holds."""

    def __init__(self, ir: Any, calls: CallTree) -> None:
        self._ir = ir
        self._calls = calls
        self._carried: dict[str, str] = {}

    def steps(self, kernel: Any) -> list[Step]:
        steps = self._block(kernel.body, [], [])
        # The format cannot carry a scalar from one iteration to the next. Most that the IR carries are never read.
        text = json.dumps([steps, self._calls.program]) if self._carried else ""
        for name, place in self._carried.items():
            if json.dumps(expression.parse(name))[1:-1] in text:
                raise Error(f"{place}: cannot record a loop that carries the scalar {name} between iterations")
        return steps

    def _block(self, block: Any, results: Sequence[Any], after: list[Step]) -> list[Step]:
        """`after` follows the block, and sees the scalars that the block yields to `results`."""
        steps = after
        for statement in reversed(self._flatten(block)):
            steps = self._statement(statement, results, steps)
        return steps

    def _statement(self, statement: Any, results: Sequence[Any], after: list[Step]) -> list[Step]:
        match type(statement).__name__:
            case "Operation" if call := re.search(r"\bCALL\b.* (\d+)\[\d+\]_\d+", str(statement)):
                return self._calls.steps(self._calls.callee(int(call[1]), self._calls.kernel)) + after
            case "ForStmt":
                return [self._for(statement), *after]
            case "IfStmt" if any(map(self._is_scalar, statement.return_vars)):
                return [self._if(statement, after)]
            case "IfStmt":
                return [self._if(statement, []), *after]
            case "YieldStmt":
                for result, value in zip(results, statement.value, strict=False):
                    if self._is_scalar(result):
                        after = [_bind(result.name, expression.parse(value), after)]
                return after
            case "ContinueStmt" | "ReturnStmt":
                return after
        raise Error(f"{_place(statement)}: cannot record this statement: {str(statement).strip()}")

    def _for(self, loop: Any) -> Step:
        variables = [*(argument.iterVar for argument in loop.iter_args), *loop.return_vars]
        self._carried |= {variable.name: _place(loop) for variable in variables if self._is_scalar(variable)}
        begin, end, step = map(expression.parse, (loop.start, loop.stop, loop.step))
        # Reading `loop.attrs` throws, but they are printed in the loop's first line.
        barrier = '"submit_before_loop": True' in str(loop).partition("\n")[0]
        return _loop(loop.loop_var.name, begin, end, step, self._block(loop.body, [], []), barrier=barrier)

    def _if(self, branch: Any, after: list[Step]) -> Step:
        return {
            "if": expression.parse(branch.condition),
            "then": self._block(branch.then_body, branch.return_vars, after),
            "else": self._block(branch.else_body, branch.return_vars, after),
        }

    def _flatten(self, block: Any) -> list[Any]:
        if isinstance(block, self._ir.SeqStmts):
            return [statement for child in block.stmts for statement in self._flatten(child)]
        return [] if block is None else [block]

    def _is_scalar(self, variable: Any) -> bool:
        return isinstance(variable.type, self._ir.ScalarType)


def bodies_called(steps: list[Step]) -> set[str]:
    inner = (step[key] for step in steps for key in ("body", "then", "else") if key in step)
    return {step["call"] for step in steps if "call" in step}.union(*map(bodies_called, inner))


def _loop(
    index: str,
    begin: expression.Expression,
    end: expression.Expression,
    step: expression.Expression,
    body: list[Step],
    *,
    barrier: bool = False,
) -> Step:
    loop: Step = {"for": index, "begin": begin, "end": end, "step": step, "body": body}
    return loop | {"barrier": True} if barrier else loop


def _bind(name: str, value: expression.Expression, body: list[Step]) -> Step:
    """The format has no assignment; a loop of one iteration gives a name its value."""
    return _loop(name, value, expression.successor(value), expression.parse(1), body)


def _branches(paths: list[_Path]) -> list[Step]:
    """Nested branches, from the outcome of each condition along each path."""
    if not paths:
        return []
    if len(paths) == 1 and not paths[0][0]:
        return paths[0][1]
    firsts = [conditions[0][0] if conditions else None for conditions, _ in paths]
    if None in firsts or any(first != firsts[0] for first in firsts):
        raise Error("cannot record a loop whose paths do not test the same conditions in the same order")

    def side(taken: bool) -> list[Step]:
        return _branches([(conditions[1:], steps) for conditions, steps in paths if conditions[0][1] == taken])

    return [{"if": firsts[0], "then": side(True), "else": side(False)}]


def _place(statement: Any) -> str:
    return f"{without_note(statement.span.filename)}:{statement.span.begin_line}"
