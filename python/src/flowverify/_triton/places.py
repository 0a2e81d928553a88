"""Where in the user's code the recorder was called."""

import ast
import functools
import linecache
import sys
import sysconfig
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from types import FrameType

Where = list[tuple[str, int]]
"""Files and lines, innermost first."""

_PACKAGE = str(Path(__file__).parents[1])
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")


@functools.cache
def folder_of(package: str) -> str:
    spec = find_spec(package)
    return str(Path(spec.origin).parent) if spec and spec.origin else package


def is_ours(file: str) -> bool:
    return Path(file).is_relative_to(_PACKAGE)


@functools.cache
def is_users(file: str) -> bool:
    path = Path(file)
    if path.is_relative_to(_STANDARD_LIBRARY) and not {"site-packages", "dist-packages"} & set(path.parts):
        return False
    folders = (_PACKAGE, folder_of("torch"), folder_of("triton"))
    return not file.startswith("<frozen") and not any(map(path.is_relative_to, folders))


def call_as_outermost(function: object, /, **arguments: object) -> object:
    """Calls the function. The frames around this call are in no `where`."""
    assert callable(function)
    return function(**arguments)


def _frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    found: list[FrameType] = []
    while frame is not None:
        if frame.f_code is call_as_outermost.__code__:
            return iter(found)
        if is_users(frame.f_code.co_filename):
            found.append(frame)
        frame = frame.f_back
    return iter(())


def where() -> Where:
    return [(frame.f_code.co_filename, frame.f_lineno) for frame in _frames()]


def here() -> str:
    """The user's innermost line, for a message."""
    stack = where()
    return f"{Path(stack[0][0]).name}:{stack[0][1]}" if stack else "the host function"


def variable() -> tuple[str | None, bool]:
    """The variable that the running statement's value goes to, and whether that is only a helper's name for it.

    A value that a function returns, at once or from a variable, is followed to the caller's statement.
    """
    name: str | None = None
    position: int | None = None
    is_helpers = False
    for frame in _frames():
        is_helpers = True
        statement, function = _statements(frame.f_code.co_filename).get(frame.f_lineno, (None, None))
        if isinstance(statement, ast.Return) or frame.f_code.co_name == "<lambda>":
            continue
        target = _target_of(statement, position)
        if not isinstance(target, ast.Name | ast.Attribute):
            return name, True
        name = target.id if isinstance(target, ast.Name) else target.attr
        positions = _returned_at(function, name) if isinstance(target, ast.Name) else []
        if not positions:
            return name, False
        position, is_helpers = positions[0], False
    return name, is_helpers


def _target_of(statement: ast.stmt | None, position: int | None) -> ast.expr | None:
    """With a position, the value is that item of a tuple."""
    if not isinstance(statement, ast.Assign | ast.AnnAssign):
        return None
    target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
    if position is None:
        return target
    return target.elts[position] if isinstance(target, ast.Tuple) and position < len(target.elts) else None


@functools.cache
def _returned_at(function: ast.FunctionDef | None, name: str) -> list[int | None]:
    """For each `return` of the variable, its position in the tuple, or None if it is the whole value."""
    positions: list[int | None] = []
    for node in ast.walk(function) if function else ():
        if isinstance(node, ast.Return):
            items = enumerate(node.value.elts) if isinstance(node.value, ast.Tuple) else [(None, node.value)]
            positions += [position for position, item in items if isinstance(item, ast.Name) and item.id == name]
    return positions


@functools.cache
def _statements(file: str) -> dict[int, tuple[ast.stmt, ast.FunctionDef]]:
    """The assignments and returns in the functions of a file, by each of their lines, and each one's function."""
    try:
        tree = ast.parse("".join(linecache.getlines(file)))
    except (SyntaxError, ValueError):
        return {}
    # The walk comes to an inner function after the one around it.
    return {
        line: (each, function)
        for function in ast.walk(tree)
        if isinstance(function, ast.FunctionDef)
        for each in ast.walk(function)
        if isinstance(each, ast.Assign | ast.AnnAssign | ast.Return)
        for line in range(each.lineno, (each.end_lineno or each.lineno) + 1)
    }
