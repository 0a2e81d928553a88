"""A `.fv` program and its data, written as a TOML case."""

import numbers
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from . import _data, _folder
from ._data import RankData
from ._error import Error

# Just what `write` makes. A case with any other line, even a comment, has been written or edited by a user.
_WRITTEN = re.compile(
    rb'program = "/[^"\n]*"\n'
    rb'(name = "[^"\n]*"\n)?'
    rb"ranks = \d+\n"
    rb'(data = "data/rank\{rank\}\.safetensors"\n)?'
    rb'(params\."[^"\n]*" = [-+.\w]+\n)*'
    rb"(tolerance\.(rtol|atol|rms) = [-+.\w]+\n)*"
)


def write(
    program: Path,
    path: Path,
    *,
    ranks: int,
    data: Sequence[RankData] | None,
    params: Mapping[str, Any],
    tolerance: Mapping[str, float],
) -> None:
    """Writes the case to `path`, and `data/` beside it. Without `data` the program makes its own."""
    lines = [f"program = {_quoted(str(program))}"]
    if path.stem != program.stem:
        lines.append(f"name = {_quoted(program.stem)}")
    lines.append(f"ranks = {ranks}")
    if data is not None:
        _data.write(data, path.parent / "data")
        lines.append('data = "data/rank{rank}.safetensors"')
    lines += [f"params.{_quoted(name)} = {_number(name, value)!r}" for name, value in params.items()]
    lines += [f"tolerance.{name} = {value!r}" for name, value in tolerance.items()]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")


def replaceable(folder: Path) -> list[Path]:
    """The entries that a new case takes the place of, in a folder that is named like its file."""
    path, data = folder / f"{folder.name}.toml", folder / "data"
    what = "part of a case as verify wrote it"
    if _folder.is_plain_file(path) and _WRITTEN.fullmatch(path.read_bytes()):
        return _folder.only_written([path, data], {path, *_data.written(data)}, what)
    if os.path.lexists(path):
        raise _folder.refusal(path, what)
    return _folder.only_written([data], set(), what)


def _quoted(text: str) -> str:
    if re.search("[\ud800-\udfff]", text):
        raise Error(f"{text!r} is not UTF-8, so a TOML case cannot name it")
    return '"' + re.sub(r'["\\\x00-\x1f\x7f]', lambda match: f"\\u{ord(match[0]):04x}", text) + '"'


def _number(name: str, value: Any) -> int | float:
    if not isinstance(value, numbers.Real):
        raise Error(f"params: {name!r} must be a number, not {value!r}")
    return int(value) if isinstance(value, numbers.Integral) else float(value)
