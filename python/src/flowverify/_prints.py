"""Showing what a kernel prints, and choosing where the tensors go that it saves."""

import os
import time
from collections.abc import Sequence
from pathlib import Path

from ._results import Results

_PRINTS, _SAVES = "--prints", "--saves"


def options(arguments: Sequence[str], *, first_run: bool = True) -> list[str]:
    """The program's `arguments`, and those for prints. Only the first run of a launch prints and saves."""
    own = list(arguments)
    prints, saves = _take(own, _PRINTS), _take(own, _SAVES)
    if not first_run or prints == "none":
        return [_PRINTS, "none", *own]
    # The program's own output is the report, which is not always shown, and may be shown more than once.
    return [_PRINTS, "keep" if prints in (None, "show") else str(prints), _SAVES, saves or _new_output_folder(), *own]


def show(results: Results, heading: str = "") -> None:
    """The heading appears only if something follows it."""
    texts = [text for case in results.cases for text in case._prints]
    if texts:
        print(*map(_harmless, [heading, *texts] if heading else texts), sep="\n", flush=True)


def _take(arguments: list[str], option: str) -> str | None:
    """Removes an option, and gives its value."""
    for position, argument in enumerate(arguments):
        if argument.startswith(f"{option}="):
            return arguments.pop(position).partition("=")[2]
        if argument == option and position + 1 < len(arguments):
            del arguments[position]
            return arguments.pop(position)
    return None


def _new_output_folder() -> str:
    """A path like those of PyPTO's output folders. The program makes it only if a tensor is saved."""
    work = os.environ.get("ASCEND_WORK_PATH")
    base = os.environ.get("TILE_FWK_OUTPUT_DIR") or (f"{work}/pypto" if work else "output")
    seconds, microseconds = divmod(time.time_ns() // 1000, 10**6)
    stamp = f"{time.strftime('%Y%m%d_%H%M%S', time.localtime(seconds))}_{microseconds:06}"
    return str(Path(base, f"output_{stamp}_{os.getpid()}").absolute())


def _harmless(text: str) -> str:
    """A recording's text must not steer a terminal or a CI runner."""
    if not text.replace("\n", "").isprintable():
        text = "".join(letter if letter.isprintable() or letter in "\n\t" else ascii(letter)[1:-1] for letter in text)
    lines = text.replace("##[", r"#\x23[").split("\n")
    return "\n".join(line.replace(":", r"\x3a", 1) if line.lstrip().startswith("::") else line for line in lines)
