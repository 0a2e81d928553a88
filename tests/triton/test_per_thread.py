"""Kernels whose threads go their own ways: each spins on its own flag, or only some of them signal."""

import pytest

import flowverify

tl = pytest.importorskip("triton.language")
torch = pytest.importorskip("torch")
triton = pytest.importorskip("triton")
dist = pytest.importorskip("torch.distributed")
symm_mem = pytest.importorskip("torch.distributed._symmetric_memory")


@triton.jit
def ptx(TEXT: tl.constexpr, address, value=0):
    return tl.inline_asm_elementwise(TEXT, "=r,l,r", [address, value], dtype=tl.int32, is_pure=False, pack=1)


@triton.jit
def thread_index():
    return tl.inline_asm_elementwise("mov.u32 $0, %tid.x;", "=r", [], dtype=tl.int32, is_pure=True, pack=1)


@triton.jit
def acquire(flag):
    return ptx("ld.acquire.sys.global.b32 $0, [$1];", flag)


@triton.jit
def release(flag):
    ptx("st.release.sys.global.b32 [$1], $2;", flag, 1)


@triton.jit
def wait(flag):
    while tl.atomic_add(flag, 0, sem="acquire", scope="sys") != 1:
        pass


@triton.jit
def copy(to, source, N: tl.constexpr = 16):
    tl.store(to + tl.arange(0, N), tl.load(source + tl.arange(0, N)))


def swap(kernel, form, multicast=False):
    """Two ranks swap 16 integers through each other's inbox."""

    def symmetric():
        tensor = symm_mem.empty(64, dtype=torch.int32, device="cuda")
        handle = symm_mem.rendezvous(tensor, dist.group.WORLD)
        return tensor.zero_(), handle.get_buffer(1 - handle.rank, [64], torch.int32), handle

    def step(x):
        inbox, their_inbox, _ = symmetric()
        flags, their_flags, handle = symmetric()
        y = torch.empty_like(x)
        handle.barrier()
        signals = handle.multicast_ptr if multicast else their_flags
        kernel[(1,)](x, y, inbox, their_inbox, flags, signals, handle.rank, form)
        return {"y": y}

    return flowverify.verify(
        step,
        ranks=2,
        inputs=lambda rank: {"x": torch.arange(16, dtype=torch.int32) + 100 * rank + 1},
        golden=lambda rank, given: {"y": given[1 - rank]["x"]},
        stages="first",
    )


def assert_outcome(results, kind):
    if kind is None:
        assert results.passed and not results.findings, results
    else:
        assert kind in {finding.kind for finding in results.findings if finding.severity == "error"}, results


@triton.jit
def spin_by_thread(x, y, inbox, their_inbox, flags, their_flags, rank, FORM: tl.constexpr):
    thread = thread_index()
    for half in tl.static_range(2):
        copy(their_inbox + 8 * half, x + 8 * half, 8)
        tl.atomic_xchg(their_flags + half, 1, sem="release", scope="sys")
    if FORM == "strided":
        for i in range(thread, 2, 128):
            seen = acquire(flags + i)
            while seen != 1:
                seen = acquire(flags + i)
    elif FORM == "warp_leaders":
        if (thread % 32 == 0) & (thread < 64):
            while acquire(flags + thread // 32) != 1:
                pass
    elif thread < (1 if FORM == "too_few" else 2):
        while acquire(flags + thread) != 1:
            pass
    if FORM != "no_barrier":
        tl.debug_barrier()
    copy(y, inbox)


@pytest.mark.parametrize(
    ("form", "kind"),
    [("branch", None), ("strided", None), ("warp_leaders", None), ("too_few", "race"), ("no_barrier", "race")],
)
def test_each_thread_spins_on_its_own_flag(form, kind):
    assert_outcome(swap(spin_by_thread, form), kind)


@triton.jit
def send_by_thread(x, y, inbox, their_inbox, flags, their_flags, rank, FORM: tl.constexpr):
    thread = thread_index()
    value = 0
    if thread < 16:
        ptx("st.global.b32 [$1], $2;", their_inbox + thread, tl.load(x + thread))
        release(their_flags + (thread ^ 1 if FORM == "neighbours_flag" else thread))
    if thread < 16:
        while acquire(flags + thread) != 1:
            pass
        value = ptx("ld.global.b32 $0, [$1];", inbox + thread)
    if thread < 16:
        ptx("st.global.b32 [$1], $2;", y + thread, value)


@pytest.mark.parametrize(("form", "kind"), [("own_flag", None), ("neighbours_flag", "race")])
def test_a_thread_releases_only_its_own_data(form, kind):
    assert_outcome(swap(send_by_thread, form), kind)


@triton.jit
def atomic_of_one_thread(x, y, inbox, their_inbox, flags, their_flags, rank, SEMANTICS: tl.constexpr):
    copy(their_inbox, x)
    tl.debug_barrier()
    if thread_index() == 0:
        ptx("fence.acq_rel.sys;", flags)
        if SEMANTICS == "relaxed":
            tl.atomic_add(their_flags, 1, sem="relaxed", scope="sys")
        else:
            release(their_flags)
            wait(flags)
    wait(flags)
    copy(y, inbox)


def test_an_atomic_in_a_branch_by_thread_is_modelled_only_if_it_gets_no_barrier():
    assert_outcome(swap(atomic_of_one_thread, "relaxed"), None)
    results = swap(atomic_of_one_thread, "acquire")
    assert results.verdict == "unchecked" and "which Triton gives a barrier" in results.report, results


@triton.jit
def signal_in_ptx(x, y, inbox, their_inbox, flags, their_flags, rank, TEXT: tl.constexpr):
    copy(their_inbox, x)
    ptx(TEXT, their_flags)
    wait(flags)
    copy(y, inbox)


def chosen(thread):
    return f"mov.u32 t, %tid.x; setp.eq.u32 p, t, {thread}; @p"


RELEASE = f"{chosen(0)} red.release.sys.global.add.u32 [$1], 1;"
RELAXED = f"{chosen(0)} red.relaxed.sys.global.add.u32 [$1], 1;"


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (f"bar.sync 0, 128; {RELEASE}", None),
        (f"{RELEASE} bar.sync 0;", "race"),
        (f"bar.sync 0; {chosen(0)} fence.acq_rel.sys; {RELAXED}", None),
        (f"bar.sync 0; {chosen(32)} fence.acq_rel.sys; {RELAXED}", "race"),
    ],
    ids=["barrier_first", "barrier_last", "own_fence", "fence_of_another"],
)
def test_barriers_and_guarded_fences_in_a_text_that_signals(text, kind):
    assert_outcome(swap(signal_in_ptx, f"{{ .reg .pred p; .reg .b32 t; {text} }}"), kind)


@triton.jit
def signal_to_all(x, y, inbox, their_inbox, flags, multicast, rank, ORDER: tl.constexpr):
    copy(their_inbox, x)
    tl.debug_barrier()
    if thread_index() == 0:
        ptx(f"multimem.st.{ORDER}.sys.global.b32 [$1], $2;", multicast + 4 * rank, 1)
    wait(flags + 1 - rank)
    copy(y, inbox)


@pytest.mark.parametrize(("order", "kind"), [("release", None), ("relaxed", "race")])
def test_a_multicast_store_sets_a_flag_on_each_rank(order, kind):
    assert_outcome(swap(signal_to_all, order, multicast=True), kind)


@triton.jit
def send_by_descriptor(x, y, inbox, their_inbox, flags, their_flags, rank, FORM: tl.constexpr):
    base: tl.constexpr = 1 if FORM == "base" else 4
    column: tl.constexpr = 2 if FORM == "column" else 4
    stride = 32 + (rank if FORM == "stride" else 4 * rank)
    descriptor = tl.make_tensor_descriptor(their_inbox + base, [1, 32], [stride, 1], [1, 16])
    descriptor.store([0, column], tl.load(x + tl.arange(0, 16))[None, :])
    tl.atomic_xchg(their_flags, 1, sem="release", scope="sys")
    wait(flags)
    copy(y, inbox + base + column)


@pytest.mark.parametrize("form", ["aligned", "base", "stride", "column"])
def test_a_descriptor_moves_units_of_16_bytes(form):
    assert_outcome(swap(send_by_descriptor, form), None if form == "aligned" else "out-of-bounds")
