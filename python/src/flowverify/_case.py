"""A `.fv` program and its data, written as a TOML case."""

import numbers
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from . import _data, _folder
from ._data import Launch
from ._error import Error
from ._tolerance import Tolerance

# Just what `write` makes. A case with any other line, even a comment, has been written or edited by a user.
_WRITTEN = re.compile(
    rb'program = "/[^"\n]*"\n'
    rb'(name = "[^"\n]*"\n)?'
    rb"ranks = \d+\n"
    rb'((data|(inputs|goldens)\."[^"\n]*") = "data/(launch\{launch\}-)?rank\{rank\}\.safetensors"\n)*'
    rb'(params\."[^"\n]*" = [-+.\w]+\n)*'
    rb'(tolerance\.("[^"\n]*"\.)?(rtol|atol|rms) = [-+.\w]+\n)*'
)


def write(
    program: Path,
    path: Path,
    *,
    ranks: int,
    launches: Sequence[Launch],
    params: Mapping[str, Any],
    tolerance: Tolerance,
) -> None:
    """Writes the case to `path`, and `data/` beside it. The program draws the inputs that `launches` lack."""
    lines = [f"program = {_quoted(str(program))}"]
    if path.stem != program.stem:
        lines.append(f"name = {_quoted(program.stem)}")
    lines.append(f"ranks = {ranks}")
    if launches:
        files = _write_data(launches, path.parent / _data.FOLDER)
        lines += [f'{key} = "{files}"' for key in _keys_for(launches)]
    lines += [f"params.{_quoted(name)} = {_number(name, value)!r}" for name, value in params.items()]
    lines += [f"tolerance.{name} = {value!r}" for name, value in tolerance.general.items()]
    for output, bounds in tolerance.by_output.items():
        lines += [f"tolerance.{_quoted(output)}.{name} = {value!r}" for name, value in bounds.items()]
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


def _write_data(launches: Sequence[Launch], folder: Path) -> str:
    """Gives the pattern of the files' paths."""
    if all(launch is launches[0] for launch in launches):
        _data.write(launches[0], folder)
        return f"{folder.name}/rank{{rank}}.safetensors"
    for number, launch in enumerate(launches):
        _data.write(launch, folder, _data.prefix_of(number))
    return f"{folder.name}/{_data.prefix_of('{launch}')}rank{{rank}}.safetensors"


def _keys_for(launches: Sequence[Launch]) -> list[str]:
    """A key for each tensor lets the program draw the other inputs. `data` lets some ranks have no golden."""
    first = launches[0][0]
    every = [own for launch in launches for own in launch]
    if any(own.inputs.keys() != first.inputs.keys() or own.goldens.keys() != first.goldens.keys() for own in every):
        return ["data"]
    return [f"inputs.{_quoted(name)}" for name in first.inputs] + [f"goldens.{_quoted(name)}" for name in first.goldens]


def _quoted(text: str) -> str:
    if re.search("[\ud800-\udfff]", text):
        raise Error(f"{text!r} is not UTF-8, so a TOML case cannot name it")
    return '"' + re.sub(r'["\\\x00-\x1f\x7f]', lambda match: f"\\u{ord(match[0]):04x}", text) + '"'


def _number(name: str, value: Any) -> int | float:
    if not isinstance(value, numbers.Real):
        raise Error(f"params: {name!r} must be a number, not {value!r}")
    return int(value) if isinstance(value, numbers.Integral) else float(value)
