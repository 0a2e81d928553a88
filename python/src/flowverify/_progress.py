"""Telling the user that long work is going on. Short work shows nothing."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO

TICK_SECONDS = 0.5
"""How often code that waits should call its `Tick`."""

Tick = Callable[[str], None]
"""Takes a few words on how far the work has come, or none."""

_QUIET_ON_TERMINAL = 2.0
_BETWEEN_LOG_LINES = 10.0
_LONGEST_ON_TERMINAL = 72
_SAVE_CURSOR, _RESTORE_CURSOR, _ERASE_TO_END, _NO_WRAP, _WRAP = "\x1b7", "\x1b8", "\x1b[K", "\x1b[?7l", "\x1b[?7h"

stream: TextIO | None = None
"""Where progress goes in place of standard error, which pytest captures."""


@contextmanager
def shown(work: str) -> Iterator[Tick]:
    """On a terminal the text stands after the cursor and is written over. Elsewhere it is a line now and then."""
    out = stream or sys.stderr
    on_terminal = out.isatty()
    start = time.monotonic()
    due = _QUIET_ON_TERMINAL if on_terminal else _BETWEEN_LOG_LINES
    drawn = False

    def tick(detail: str) -> None:
        nonlocal due, drawn
        seconds = time.monotonic() - start
        if seconds < due:
            return
        text = f"flowverify: {', '.join(filter(None, [work, detail]))} ({seconds:.0f} s)"
        if on_terminal:
            text = f"{_SAVE_CURSOR}{_NO_WRAP} {text[:_LONGEST_ON_TERMINAL]}{_ERASE_TO_END}{_WRAP}{_RESTORE_CURSOR}"
            drawn = True
        else:
            due = seconds + _BETWEEN_LOG_LINES
        print(text, end="" if on_terminal else "\n", file=out, flush=True)

    try:
        yield tick
    finally:
        if drawn:
            print(_ERASE_TO_END, end="", file=out, flush=True)
