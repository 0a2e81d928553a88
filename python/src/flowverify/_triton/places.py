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


def describe(stack: Where) -> str:
    return f"{Path(stack[0][0]).name}:{stack[0][1]}" if stack else "the host function"


def variable() -> str | None:
    """The variable that the running statement assigns to. For a `return` or a lambda, it is the caller's."""
    for frame in _frames():
        statement = _statements(frame.f_code.co_filename).get(frame.f_lineno)
        if not isinstance(statement, ast.Return) and frame.f_code.co_name != "<lambda>":
            return _target_of(statement)
    return None


def _target_of(statement: ast.stmt | None) -> str | None:
    if not isinstance(statement, ast.Assign | ast.AnnAssign):
        return None
    target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
    if isinstance(target, ast.Attribute):
        return target.attr
    return target.id if isinstance(target, ast.Name) else None


@functools.cache
def _statements(file: str) -> dict[int, ast.stmt]:
    """The assignments and returns of a file, by each of their lines."""
    try:
        tree = ast.parse("".join(linecache.getlines(file)))
    except (SyntaxError, ValueError):
        return {}
    statements = (node for node in ast.walk(tree) if isinstance(node, ast.Assign | ast.AnnAssign | ast.Return))
    return {line: each for each in statements for line in range(each.lineno, (each.end_lineno or each.lineno) + 1)}
