"""A Triton kernel's coverage is by its Python lines, whether a run or a launch's numbers decide a branch."""

import inspect

import pytest

pytest.importorskip("triton.language")

import torch
import triton
import triton.language as tl

import flowverify as package


@triton.jit
def guarded(x, y, flags, size):
    first = tl.load(x)
    if first > 1000.0:  # a run decides
        tl.atomic_add(flags, 1, sem="release", scope="sys")  # rare
    if size > 64:  # the launch decides
        tl.atomic_add(flags + 1, 1, sem="release", scope="sys")  # large
    tl.atomic_add(flags + 2, 1, mask=first > 2000.0)  # masked
    tl.atomic_xchg(flags + 3, 1)
    while tl.atomic_add(flags + 3, 0) == 0:
        pass
    if size < 3:  # leaves early
        return
    tl.store(y, first)


def step(x):
    y = torch.empty_like(x)
    guarded[(1,)](x, y, torch.zeros(4, dtype=torch.int32, device="cuda"), 5)
    return {"y": y}


def line_of(comment):
    lines, first = inspect.getsourcelines(guarded.fn)
    return first + next(at for at, text in enumerate(lines) if text.endswith(f"# {comment}\n"))


def test_guards_that_never_let_an_atomic_run(program, monkeypatch):
    monkeypatch.setenv("FLOWVERIFY_DIST", str(program))
    result = package.verify(
        step,
        ranks=2,
        inputs=lambda rank: {"x": torch.ones(1) + rank},
        golden=lambda rank, inputs: {"y": inputs[rank]["x"]},
    )
    assert result.passed, result
    coverage = result.case().coverage
    assert [(line.line, line.left_out) for line in coverage.never_ran] == [
        (line_of("rare"), False),
        (line_of("large"), True),
    ]
    assert [(each.line, each.constant, each.taken, each.skipped) for each in coverage.missed_branches] == [
        (line_of("a run decides"), False, 0, 2),
        (line_of("the launch decides"), True, 0, 2),
        (line_of("masked"), False, 0, 2),
        (line_of("leaves early"), True, 0, 2),
    ]
