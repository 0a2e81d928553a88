"""Protocols in Triton. Each host function takes the name of a fault to plant, and is sound without one."""

import torch
import torch.distributed as dist
import torch.distributed._symmetric_memory as symm_mem
import triton
import triton.language as tl

BLOCK = 128
PROGRAMS = 2


def inputs(rank):
    return {"x": torch.randn(PROGRAMS * BLOCK)}


def sum_of_all(rank, inputs):
    return {"y": sum(own["x"] for own in inputs)}


def from_the_rank_before(rank, inputs):
    return {"y": inputs[rank - 1]["x"]}


def symmetric(*shape, dtype=torch.float32, fill=None):
    tensor = symm_mem.empty(shape, dtype=dtype, device="cuda")
    handle = symm_mem.rendezvous(tensor, dist.group.WORLD)
    if fill is not None:
        tensor.fill_(fill)
    return tensor, handle


def next_rank(handle):
    return (handle.rank + 1) % handle.world_size


@triton.jit
def own_offsets():
    return tl.program_id(0) * 128 + tl.arange(0, 128)


@triton.jit
def on_rank(table, rank, type: tl.constexpr):
    return tl.load(table.to(tl.pointer_type(tl.int64)) + rank).to(tl.pointer_type(type))


# Each rank pushes its tile to all, and counts the tiles that have come.


@triton.jit
def push_kernel(x, y, inboxes, pads, rank, RANKS: tl.constexpr, FAULT: tl.constexpr):
    block = tl.program_id(0)
    tile = tl.load(x + own_offsets())
    for peer in range(RANKS):
        tl.store(on_rank(inboxes, peer, tl.float32) + rank * 256 + own_offsets(), tile)
    tl.debug_barrier()
    for peer in range(RANKS):
        tl.atomic_add(on_rank(pads, peer, tl.int32) + block, 1, sem="release", scope="sys")
    count = on_rank(pads, rank, tl.int32) + block
    wanted = RANKS - 1 if FAULT == "too_few" else RANKS + 1 if FAULT == "too_many" else RANKS
    seen = tl.atomic_add(count, 0, sem="acquire", scope="sys")
    while seen < wanted:
        seen = tl.atomic_add(count, 0, sem="acquire", scope="sys")
    rows = tl.arange(0, RANKS)[:, None] * 256
    tl.store(y + own_offsets(), tl.sum(tl.load(on_rank(inboxes, rank, tl.float32) + rows + own_offsets()[None, :]), 0))


def push(x, fault=""):
    _, handle = symmetric(dist.get_world_size(), len(x))
    y = torch.empty_like(x)
    tables = handle.buffer_ptrs_dev, handle.signal_pad_ptrs_dev
    push_kernel[(PROGRAMS,)](x, y, *tables, handle.rank, handle.world_size, fault)
    return {"y": y}


# A few threads of each program shake hands with every rank in inline PTX, before and after all pull.


@triton.jit
def swap_when(words, ORDER: tl.constexpr, OLD: tl.constexpr):
    tl.inline_asm_elementwise(
        f"{{ .reg .pred %again; retry: atom.{ORDER}.sys.global.cas.b32 $0, [$1], {OLD}, {1 - OLD};"
        f" setp.ne.s32 %again, $0, {OLD}; @%again bra retry; }}",
        "=r,l",
        [words],
        dtype=tl.int32,
        is_pure=False,
        pack=1,
    )


@triton.jit
def shake_hands(pads, rank, RANKS: tl.constexpr, SEND: tl.constexpr, TAKE: tl.constexpr):
    thread = tl.inline_asm_elementwise("mov.u32 $0, %tid.x;", "=r", [], dtype=tl.int32, is_pure=True, pack=1)
    peers = tl.arange(0, RANKS)
    first = tl.program_id(0) * RANKS
    theirs = on_rank(pads, peers, tl.int32) + first + rank
    own = on_rank(pads, rank, tl.int32) + first + peers
    if thread < RANKS:
        swap_when(theirs, SEND, 0)
        swap_when(own, TAKE, 1)


@triton.jit
def pull_kernel(x, y, buffers, pads, rank, RANKS: tl.constexpr, FAULT: tl.constexpr):
    tl.store(on_rank(buffers, rank, tl.float32) + own_offsets(), tl.load(x + own_offsets()))
    if FAULT != "no_barrier_before":
        tl.debug_barrier()
    shake_hands(pads, rank, RANKS, "release", "acquire")
    if FAULT != "no_barrier_after":
        tl.debug_barrier()
    total = tl.zeros((128,), tl.float32)
    for peer in range(RANKS):
        total += tl.load(on_rank(buffers, peer, tl.float32) + own_offsets())
    tl.store(y + own_offsets(), total)
    if FAULT != "no_credit":
        tl.debug_barrier()
        shake_hands(pads, rank, RANKS, "relaxed", "relaxed")


def pull(x, fault=""):
    _, handle = symmetric(len(x))
    y = torch.empty_like(x)
    for _ in range(2):
        tables = handle.buffer_ptrs_dev, handle.signal_pad_ptrs_dev
        pull_kernel[(PROGRAMS,)](x, y, *tables, handle.rank, handle.world_size, fault)
    return {"y": y}


# The data is its own flag: the reader looks until no word is the sentinel.


@triton.jit
def lamport_kernel(x, y, inbox, next_inbox, FAULT: tl.constexpr):
    bits = tl.load(x + own_offsets()).to(tl.int32, bitcast=True)
    tl.store(next_inbox + own_offsets(), tl.where(own_offsets() == 5, -1, bits) if FAULT == "sentinel" else bits)
    got = tl.load(inbox + own_offsets(), volatile=True)
    while tl.sum((got == -1).to(tl.int32)) > 0:
        got = tl.load(inbox + own_offsets(), volatile=True)
    tl.store(y + own_offsets(), got.to(tl.float32, bitcast=True))


def lamport(x, fault=""):
    inbox, handle = symmetric(len(x), dtype=torch.int32, fill=-1)
    if fault != "no_barrier":
        handle.barrier()
    y = torch.empty_like(x)
    lamport_kernel[(PROGRAMS,)](x, y, inbox, handle.get_buffer(next_rank(handle), x.shape, torch.int32), fault)
    return {"y": y}


# Every rank adds its tile into every rank's total.


@triton.jit
def accumulate_kernel(x, totals, RANKS: tl.constexpr, SCOPE: tl.constexpr):
    for peer in range(RANKS):
        tl.atomic_add(on_rank(totals, peer, tl.float32) + own_offsets(), tl.load(x + own_offsets()), scope=SCOPE)


def accumulate(x, fault=""):
    total, handle = symmetric(len(x), fill=None if fault == "never_zeroed" else 0)
    handle.barrier()
    accumulate_kernel[(PROGRAMS,)](x, handle.buffer_ptrs_dev, handle.world_size, "gpu" if fault == "gpu" else "sys")
    handle.barrier()
    return {"y": total}


# The same, with plain adds under a lock.


@triton.jit
def locked_kernel(x, totals, locks, FAULT: tl.constexpr):
    lock = on_rank(locks, 0, tl.int32)
    while tl.atomic_cas(lock, 0, 1, sem="relaxed" if FAULT == "relaxed" else "acquire", scope="sys") != 0:
        pass
    total = on_rank(totals, 0, tl.float32) + tl.arange(0, 256)
    tl.store(total, tl.load(total) + tl.load(x + tl.arange(0, 256)))
    tl.debug_barrier()
    if FAULT != "kept":
        tl.atomic_xchg(lock, 0, sem="release", scope="sys")


def locked(x, fault=""):
    _, handle = symmetric(len(x), fill=0)
    _, locks = symmetric(1, dtype=torch.int32, fill=None if fault == "never_zeroed" else 0)
    handle.barrier()
    locked_kernel[(1,)](x, handle.buffer_ptrs_dev, locks.buffer_ptrs_dev, fault)
    handle.barrier()
    return {"y": handle.get_buffer(0, x.shape, x.dtype).clone()}


# A flag that the host sets back between two launches, to a value other than 0.


@triton.jit
def flag_kernel(x, y, inbox, next_inbox, flags, next_flags):
    block = tl.program_id(0)
    tl.store(next_inbox + own_offsets(), tl.load(x + own_offsets()))
    tl.debug_barrier()
    tl.atomic_add(next_flags + block, -1, sem="release", scope="sys")
    while tl.atomic_add(flags + block, 0, sem="acquire", scope="sys") != 6:
        pass
    tl.store(y + own_offsets(), tl.load(inbox + own_offsets()))


def rearmed(x, fault=""):
    inbox, handle = symmetric(len(x))
    flags, flag_handle = symmetric(PROGRAMS, dtype=torch.int32)
    next_inbox = handle.get_buffer(next_rank(handle), x.shape, x.dtype)
    next_flags = flag_handle.get_buffer(next_rank(handle), flags.shape, flags.dtype)
    y = torch.empty_like(x)
    for turn in range(2):
        if turn == 0 or fault != "stale":
            flags.fill_(7)
        if turn == 0 or fault != "no_barrier":
            handle.barrier()
        flag_kernel[(PROGRAMS,)](x, y, inbox, next_inbox, flags, next_flags)
    return {"y": y}


# Each thread moves four words with inline PTX, to all ranks at once or summed over them.


@triton.jit
def multicast_kernel(y, multicast, count):
    thread = tl.inline_asm_elementwise("mov.u32 $0, %tid.x;", "=r", [], dtype=tl.int32, is_pure=True, pack=1)
    runs = (thread * 4 < count).to(tl.int32)
    words = tl.inline_asm_elementwise(
        "{ .reg .pred %p; setp.eq.s32 %p, $5, 0; @%p bra done;"
        " multimem.ld_reduce.relaxed.sys.global.add.v4.f32 {$0, $1, $2, $3}, [$4]; done: }",
        "=r,=r,=r,=r,l,r",
        [multicast + thread * 16, runs],
        dtype=(tl.int32,) * 4,
        is_pure=False,
        pack=1,
    )
    tl.inline_asm_elementwise(
        "{ .reg .pred %p; setp.ne.s32 %p, $6, 0; @%p st.global.v4.b32 [$1], {$2, $3, $4, $5}; }",
        "=r,l,r,r,r,r,r",
        [y + thread * 4, words[0], words[1], words[2], words[3], runs],
        dtype=tl.int32,
        is_pure=False,
        pack=1,
    )


def multicast(x, fault=""):
    buffer, handle = symmetric(len(x))
    buffer.copy_(x)
    if fault != "no_barrier":
        handle.barrier()
    y = torch.empty_like(x)
    multicast_kernel[(1,)](y, handle.multicast_ptr, len(x) + 4 * (fault == "too_long"))
    return {"y": y}
