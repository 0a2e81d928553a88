"""The Python loops that are running while PyPTO traces an operation.

Tracing unrolls `for peer in range(4)`, so its iterations make operations that all have one line. The loop's
variable is what tells them apart. PyPTO's two front ends each interpret the kernel's own loops, and a helper that
the older one calls runs as plain Python, so the stack has three kinds of frame to look at.
"""

import ast
import inspect
import linecache
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any

_RECORDER = str(Path(__file__).parents[1])
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_LONGEST_TEXT = 20

_Bindings = Iterator[tuple[str, Any]]


def loop_variables(compiler: str, top: FrameType) -> str:
    """Such as "step = 1, peer = 3", the outermost first, from the frames below `top`.

    `compiler` is the folder of PyPTO's own files.
    """
    frames = []
    frame = inspect.currentframe()
    while frame is not None and frame is not top:
        frames.append(frame)
        frame = frame.f_back
    values: dict[str, Any] = {}
    for frame in reversed(frames):
        file = frame.f_code.co_filename
        if file.startswith(compiler):
            values.update(_interpreted(frame))
        elif not file.startswith(_RECORDER):
            values.update(_native(frame))
    return ", ".join(f"{name} = {value!r}" for name, value in values.items() if name != "_" and _is_brief(value))


def _is_brief(value: Any) -> bool:
    """This leaves out tensors, and the index of a `pypto.loop`, which is not unrolled."""
    return isinstance(value, int | float) or (isinstance(value, str) and len(value) <= _LONGEST_TEXT)


def _interpreted(frame: FrameType) -> _Bindings:
    function = frame.f_code.co_name
    if function == "_handle_list_tuple_iterator" and "item" in frame.f_locals:
        yield from _unpack(frame.f_locals["node"].target, frame.f_locals["item"])
    elif function == "_static_for" and "item" in frame.f_locals:
        span = frame.f_locals["body"].span
        for target in _targets_around(span.filename, span.begin_line, comprehension=False)[-1:]:
            yield from _unpack(target, frame.f_locals["item"])


def _native(frame: FrameType) -> _Bindings:
    code = frame.f_code
    if code.co_name == "<module>":
        return  # The older front end evaluates each expression of the kernel as a module of its own.
    for target in _targets_around(code.co_filename, frame.f_lineno, comprehension=code.co_name.startswith("<")):
        names = (node.id for node in ast.walk(target) if isinstance(node, ast.Name))
        yield from ((name, frame.f_locals[name]) for name in names if name in frame.f_locals)


def _unpack(target: ast.expr, value: Any) -> _Bindings:
    if isinstance(target, ast.Name):
        yield target.id, value
    elif isinstance(target, ast.Tuple | ast.List) and isinstance(value, tuple | list):
        for part, item in zip(target.elts, value, strict=False):
            yield from _unpack(part, item)


@cache
def _targets_around(file: str, line: int, *, comprehension: bool) -> list[ast.expr]:
    """Those of the `for` statements, or else of the comprehensions, around a line in its own function."""
    targets: list[ast.expr] = []
    for node in ast.walk(_tree(file)):
        if not getattr(node, "lineno", line + 1) <= line <= getattr(node, "end_lineno", 0):
            continue
        if isinstance(node, ast.FunctionDef):
            targets.clear()
        elif isinstance(node, ast.For) and not comprehension:
            targets.append(node.target)
        elif isinstance(node, _COMPREHENSIONS) and comprehension:
            targets.extend(generator.target for generator in node.generators)
    return targets


@cache
def _tree(file: str) -> ast.AST:
    try:
        return ast.parse("".join(linecache.getlines(file)))
    except SyntaxError:  # The file has changed since it was imported.
        return ast.Module([], [])
