"""One launch, in the process that makes it: from its arguments to its outputs."""

import inspect
import itertools
import os
import shutil
import sys
import tempfile
import weakref
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NoReturn

import numpy as np

from .._data import RankData
from .._error import Error
from .._graphs import Compiler, Graphs, Stages
from .._pypto import memory
from .._pypto.isolation import Rejected
from .._tensors import Array
from . import process_groups, settings
from .judge import Share, judge
from .outcomes import LaunchError, Outcome

_LIBRARIES = ("flowverify", "pypto", "pypto_pro", "torch", "contextlib")


class Compilations:
    """Remembers what a compiler made, so that it serves every later launch."""

    def __init__(self, kernel: str, compiler: Compiler) -> None:
        self.kernel = kernel
        self.compiler = compiler
        self._folder = tempfile.mkdtemp(dir=settings.current().scratch)
        weakref.finalize(self, _remove_own, self._folder, os.getpid())
        self._made: dict[str, Graphs] = {}

    def compile(self, stages: Stages, folder: Path | None = None) -> Graphs:
        """The graphs go to a folder that lasts as long as this object."""
        if repr(stages) not in self._made:
            self._made[repr(stages)] = self.compiler.compile(stages, Path(tempfile.mkdtemp(dir=self._folder)))
        return self._made[repr(stages)]

    def first(self) -> Graphs:
        """Raises what PyPTO itself would raise for a kernel that it rejects, or else an Error."""
        __tracebackhide__ = True
        try:
            return self.compile(settings.current().first_stages)
        except Rejected as rejection:
            rejection.raise_original()


def _remove_own(folder: str, owner: int) -> None:
    """A forked child has copies of its parent's objects, but the folders stay the parent's."""
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


def launch(compilations: Compilations, arrays: Iterable[Array], goldens: Sequence[Array | None]) -> None:
    """`arrays` are on the caller's own memory, and get the outputs. Raises unless the launch passes."""
    __tracebackhide__ = True
    test, why = settings.current().current_test, "its process was killed, or its test ended, before it did"
    with Outcome(test, compilations.kernel, _launching_line(), "unchecked", why).unless_finished(settings.current()):
        _launch(test, compilations, arrays, goldens)


def _launch(test: str, compilations: Compilations, arrays: Iterable[Array], goldens: Sequence[Array | None]) -> None:
    __tracebackhide__ = True
    try:
        share = _share(test, compilations.first(), list(arrays), goldens)
    except Error as error:
        refuse(compilations.kernel, str(error))
    guest = process_groups.guest()
    if guest and any(len(members) > 1 for members in share.members.values()):
        outcome, outputs = guest.launch(share, compilations)
    else:
        rank = next((members[0] for members in share.members.values()), 0)
        outcome, by_rank = judge(settings.current(), {rank: share}, {rank: compilations})
        outcome.post(settings.current())
        outputs = by_rank.get(rank, {})
    if outcome.verdict != "pass":
        raise LaunchError(outcome.headline)
    for name, output in outputs.items():
        np.copyto(share.data.inputs[name], output)


def refuse(kernel: str, why: str) -> NoReturn:
    __tracebackhide__ = True
    outcome = Outcome(settings.current().current_test, kernel, _launching_line(), "unchecked", why)
    outcome.post(settings.current())
    raise LaunchError(f"{outcome.headline}: {why}")


def _share(test: str, graphs: Graphs, arrays: Sequence[Array], goldens: Sequence[Array | None]) -> Share:
    names = [argument.name for argument in graphs.arguments]
    if len(arrays) != len(names):
        raise Error(f"it has {len(names)} tensors, but was launched with {len(arrays)}")
    inputs = {name: np.atleast_1d(array) for name, array in zip(names, arrays, strict=True)}
    overlapping = [(a, b) for a, b in itertools.combinations(names, 2) if np.may_share_memory(inputs[a], inputs[b])]
    same = [(a, b) for a, b in overlapping if _extent(inputs[a]) == _extent(inputs[b])]
    return Share(
        test=test,
        kernel=graphs.kernel,
        place=_launching_line(),
        data=RankData(inputs, memory.named(names, goldens)),
        members={group.name: process_groups.members_of(group) for group in graphs.groups},
        same_as={later: earlier for earlier, later in reversed(same)},
        overlapping=overlapping,
    )


def _extent(array: Array) -> tuple[int, int, object]:
    return array.ctypes.data, array.size, array.dtype


def _launching_line() -> str:
    frame = sys._getframe()
    while frame.f_back is not None and frame.f_globals.get("__name__", "").partition(".")[0] in _LIBRARIES:
        frame = frame.f_back
    return f"{os.path.relpath(inspect.getfile(frame))}:{frame.f_lineno}"
