"""What the installed Triton does for a target, as found by compiling one small kernel down to LLVM IR."""

import re
from dataclasses import dataclass
from typing import Any

import triton.language as tl
from triton.compiler import ASTSource
from triton.runtime.jit import JITFunction

from .._error import Error
from .compiler_passes import Unit

_MARK = re.compile(r"\b700000\d\b")
_ATOMIC = re.compile(r"\b(?:atom|red)\.|\batomicrmw\b|\bcmpxchg\b|\.buffer\.atomic\.")
_BARRIER = re.compile(r"\bbar\.sync\b|@llvm\.nvvm\.barrier|@llvm\.amdgcn\.s\.barrier")


@dataclass(frozen=True)
class Probe:
    passes: tuple[str, ...]
    barrier_before_release: bool
    barrier_after_acquire: bool


def _four_atomics(marks: tl.tensor, flag: tl.tensor) -> None:
    # The stored numbers show where each atomic's code starts and ends. No result is used, because handing a result to
    # all threads takes a barrier in any release.
    tl.store(marks, 7000000)
    tl.atomic_xchg(flag, 1, sem="release", scope="sys")
    tl.store(marks + 64, 7000001)
    tl.atomic_cas(flag, 1, 2, sem="release", scope="sys")
    tl.store(marks + 128, 7000002)
    tl.atomic_xchg(flag, 3, sem="acquire", scope="sys")
    tl.store(marks + 192, 7000003)
    tl.atomic_cas(flag, 3, 4, sem="acquire", scope="sys")
    tl.store(marks + 256, 7000004)


def probe(backend: Any) -> Probe:
    source = ASTSource(JITFunction(_four_atomics), {"marks": "*i32", "flag": "*i32"})
    unit = Unit(backend, source, backend.parse_options({}))
    passes: list[str] = []
    unit.run_passes(passes.append)
    around = [_ATOMIC.split(code) for code in _MARK.split(unit.to_llvm())[1:-1]]
    if [len(parts) for parts in around] != [2] * 4:
        raise Error("cannot tell where this build of Triton puts barriers around atomics")
    before = all(_BARRIER.search(parts[0]) for parts in around[:2])
    after = all(_BARRIER.search(parts[1]) for parts in around[2:])
    return Probe(tuple(passes), before, after)
