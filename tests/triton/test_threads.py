"""A program is many threads, and only a barrier orders the work of one with that of another."""

import pytest

pytest.importorskip("triton.language")

import protocols
import torch
import triton
import triton.language as tl
from protocols import next_rank, own_offsets, symmetric

import flowverify as package


@triton.jit
def thread_index():
    return tl.inline_asm_elementwise("mov.u32 $0, %tid.x;", "=r", [], dtype=tl.int32, is_pure=True, pack=1)


@triton.jit
def ptx(TEXT: tl.constexpr, word):
    tl.inline_asm_elementwise(TEXT, "=r,l", [word], dtype=tl.int32, is_pure=False, pack=1)


@triton.jit
def send(word, THREAD: tl.constexpr):
    if thread_index() == THREAD:
        ptx("st.release.sys.global.b32 [$1], 1;", word)


@triton.jit
def wait(word):
    ptx("{ .reg .pred %p; again: ld.acquire.sys.global.b32 $0, [$1]; setp.eq.s32 %p, $0, 0; @%p bra again; }", word)


@triton.jit
def meet(FAULTY: tl.constexpr):
    if not FAULTY:
        tl.debug_barrier()


@triton.jit
def credit_after_a_scalar_store(x, y, own, theirs, flags, their_flags, FAULTY: tl.constexpr):
    """Thread 0 frees a slot. Neither its own store nor its spin tells it that the others have read."""
    send(their_flags + 1, 0)
    tl.store(y + own_offsets(), tl.load(theirs + own_offsets()))
    tl.store(flags + 2, 7)
    wait(flags + 1)
    meet(FAULTY)
    send(their_flags, 0)
    wait(flags)
    tl.store(own + own_offsets(), 0.0)


@triton.jit
def relay_by_another_warp(x, y, own, theirs, flags, their_flags, FAULTY: tl.constexpr):
    """Thread 32 hears that the slot is free, and thread 0 passes that on."""
    tl.store(y + own_offsets(), tl.load(theirs + own_offsets()))
    tl.debug_barrier()
    send(their_flags, 0)
    if thread_index() == 32:
        wait(flags)
    meet(FAULTY)
    send(flags + 1, 0)
    wait(flags + 1)
    tl.store(own + own_offsets(), 0.0)


@triton.jit
def flag_with_a_loaded_epoch(x, y, own, theirs, flags, their_flags, FAULTY: tl.constexpr):
    """Only thread 0 stores a scalar, whatever its value."""
    epoch = tl.load(flags + 2) + 1
    tl.store(theirs + 128 + own_offsets(), tl.load(x + own_offsets()))
    ptx("fence.sc.sys;", flags)
    meet(FAULTY)
    tl.store(their_flags, epoch)
    while tl.load(flags, volatile=True) != epoch:
        pass
    ptx("fence.sc.sys;", flags)
    tl.store(y + own_offsets(), tl.load(own + 128 + own_offsets()))


@triton.jit
def reset_after_a_spin(x, y, own, theirs, flags, their_flags, FAULTY: tl.constexpr):
    """Thread 0 may clear the flag before a slow warp has seen it."""
    tl.store(y + own_offsets(), tl.load(theirs + own_offsets()))
    send(their_flags, 0)
    wait(flags)
    meet(FAULTY)
    if thread_index() == 0:
        ptx("st.relaxed.sys.global.b32 [$1], 0;", flags)


def step(x, kernel, faulty):
    own, handle = symmetric(len(x))
    flags, flag_handle = symmetric(4, dtype=torch.int32, fill=0)
    own.copy_(x)
    handle.barrier()
    theirs = handle.get_buffer(next_rank(handle), x.shape, x.dtype)
    their_flags = flag_handle.get_buffer(next_rank(handle), flags.shape, flags.dtype)
    y = torch.empty(128, device="cuda")
    globals()[kernel][(1,)](x, y, own, theirs, flags, their_flags, faulty)
    return {"y": y}


@pytest.mark.parametrize(
    ("kernel", "kind"),
    [
        ("credit_after_a_scalar_store", "race"),
        ("relay_by_another_warp", "race"),
        ("flag_with_a_loaded_epoch", "race"),
        ("reset_after_a_spin", "deadlock"),
    ],
)
def test_a_missing_barrier_is_found(kernel, kind, program, monkeypatch):
    monkeypatch.setenv("FLOWVERIFY_DIST", str(program))

    def verify(faulty):
        return package.verify(
            step,
            ranks=2,
            inputs=protocols.inputs,
            golden=lambda rank, inputs: {"y": inputs[1 - rank]["x"][:128]},
            params={"kernel": kernel, "faulty": faulty},
            stages="first",
        )

    assert verify(False)
    assert verify(True).findings[0].kind == kind
