"""Pointers name exactly their lanes, and a lane that names no memory is reported."""

import pytest

pytest.importorskip("triton.language")

import torch
import triton
import triton.language as tl

import flowverify as package


@pytest.fixture(autouse=True)
def _program(program, monkeypatch):
    monkeypatch.setenv("FLOWVERIFY_DIST", str(program))


def verify(function, golden, **params):
    def inputs(rank):
        return {"x": torch.randn(24, 20)}

    def goldens(rank, inputs):
        return {"y": golden(inputs[0]["x"])}

    return package.verify(function, ranks=1, inputs=inputs, golden=goldens, params=params, stages="first")


@triton.jit
def transpose_kernel(x, y, rows, columns, far, step):
    row = tl.program_id(0) * step + tl.arange(0, 16)[:, None]
    column = tl.program_id(1) * 16 + tl.arange(0, 16)[None, :]
    inside = (row < rows) & (column < columns)
    # The offsets of the lanes that are masked off wrap round, which is no fault.
    beyond = tl.where(inside, far, 1 << 20) * 4096
    tl.store(y + column * 24 + row, tl.load(x + row * 20 + column + beyond, inside), inside)


def transpose(x, rows=24, far=0, step=16):
    y = torch.empty(20, 24, device="cuda")
    transpose_kernel[(2, 2)](x, y, rows, 20, far, step)
    return {"y": y}


def test_masked_tiles_that_only_touch_do_not_race():
    assert verify(transpose, torch.t)


@pytest.mark.parametrize(
    ("params", "kind", "words"),
    [
        ({"rows": 25}, "out-of-bounds", "element 480 of x lies outside its 480 elements"),
        ({"far": 1 << 20}, "bad-scalar", "wraps round"),
        ({"step": 15}, "race", "y[0:16, 15]"),
        ({"rows": 23}, "uninitialized-read", "y["),
    ],
)
def test_a_wrong_lane_is_found(params, kind, words):
    findings = verify(transpose, torch.t, **params).findings
    assert any(finding.kind == kind and words in finding.message for finding in findings), findings


@triton.jit
def bytes_kernel(x, y, SHARED: tl.constexpr):
    # Each of four programs moves one byte of every float.
    byte = tl.arange(0, 512) * 4 + tl.program_id(0)
    value = tl.load(x.to(tl.pointer_type(tl.int8)) + byte, byte < 1920)
    tl.store(y.to(tl.pointer_type(tl.int8)) + byte // SHARED * SHARED, value, byte < 1920)


def by_bytes(x, shared):
    y = torch.empty_like(x)
    bytes_kernel[(4,)](x, y, shared)
    return {"y": y}


def test_memory_has_no_type():
    assert verify(by_bytes, torch.clone, shared=1)
    assert verify(by_bytes, torch.clone, shared=2).findings[0].kind == "race"


def test_lanes_that_send_one_address_different_values_are_undefined():
    assert "undefined" in {finding.kind for finding in verify(by_bytes, torch.clone, shared=8).findings}


@triton.jit
def odd_kernel(x, y):
    value = tl.load(x + tl.arange(0, 32))
    mixed = tl.inline_asm_elementwise("shfl.sync.bfly.b32 $0, $1, 1, 31, -1;", "=r,r", [value], tl.float32, True, 1)
    tl.store(y + tl.arange(0, 32), mixed)


def odd(x):
    y = torch.empty(32, device="cuda")
    odd_kernel[(1,)](x, y)
    return {"y": y}


def test_ptx_that_is_not_modelled_is_unchecked_by_name():
    result = verify(odd, lambda x: x.flatten()[:32])
    assert result.verdict == "unchecked"
    assert "shfl.sync.bfly.b32" in result.findings[0].message
