"""Kernels that call NVSHMEM through PyTorch's wrappers."""

import pytest

import flowverify

tl = pytest.importorskip("triton.language")
torch = pytest.importorskip("torch")
triton = pytest.importorskip("triton")
dist = pytest.importorskip("torch.distributed")
symm_mem = pytest.importorskip("torch.distributed._symmetric_memory")
nvshmem = pytest.importorskip("torch.distributed._symmetric_memory._nvshmem_triton")

RANKS = 3
N = 12
WORLD = tl.constexpr(0)
SET, ADD = tl.constexpr(9), tl.constexpr(10)
EQUAL, AT_LEAST = tl.constexpr(0), tl.constexpr(5)


@triton.jit
def pass_on(inbox, source, flag, n, HOW: tl.constexpr):
    peer = (nvshmem.my_pe() + 1) % nvshmem.n_pes()
    if HOW == "with signal":
        nvshmem.putmem_signal_block(inbox, source, n * 4, flag, 1, ADD, peer)
    else:
        nvshmem.put(inbox, source, n, peer)
        if HOW == "fence":
            nvshmem.fence()
        if HOW == "quiet":
            nvshmem.quiet()
        nvshmem.signal_op(flag.to(tl.int64), tl.full((), 1, tl.int64), SET, peer)
    nvshmem.signal_wait_until(flag, AT_LEAST, 1)


@triton.jit
def pass_on_in_rounds(inbox, source, flag, n, LAST: tl.constexpr):
    peer = (nvshmem.my_pe() + 1) % nvshmem.n_pes()
    for turn in range(2):
        nvshmem.put(inbox, source, n, peer)
        if turn == 0 or LAST == "barrier":
            nvshmem.barrier_all()
        else:
            nvshmem.sync_all()


@triton.jit
def store_and_announce(inbox, source, flag, n, HOW: tl.constexpr):
    lanes = tl.arange(0, 16)
    if HOW == "fence first":
        nvshmem.fence()
    tl.store(source + lanes, tl.load(source + lanes, lanes < n) * 2, lanes < n)
    if HOW != "no barrier":
        tl.debug_barrier()
    if HOW != "no fence" and HOW != "fence first":
        nvshmem.fence()
    nvshmem.signal_op(flag.to(tl.int64), tl.full((), 1, tl.int64), SET, (nvshmem.my_pe() + 1) % nvshmem.n_pes())
    nvshmem.signal_wait_until(flag, EQUAL, 1)
    nvshmem.get(inbox, source, n, (nvshmem.my_pe() + nvshmem.n_pes() - 1) % nvshmem.n_pes())


@triton.jit
def add_and_wait(inbox, source, flag, n, TOTAL: tl.constexpr):
    nvshmem.put(inbox, source, n, (nvshmem.my_pe() + 1) % nvshmem.n_pes())
    nvshmem.barrier_all()
    nvshmem.signal_op(flag.to(tl.int64), tl.full((), 1, tl.int64), ADD, (nvshmem.my_pe() + 1) % nvshmem.n_pes())
    nvshmem.signal_wait_until(flag, EQUAL, TOTAL)


@triton.jit
def put_to_the_right(inbox, source, flag, n, HOW: tl.constexpr):
    nvshmem.put(inbox, source, n, nvshmem.my_pe() + 1)
    nvshmem.barrier_all()


@triton.jit
def collective(inbox, source, flag, n, WHICH: tl.constexpr):
    if WHICH == "alltoall":
        nvshmem.alltoall(WORLD, inbox, source, n // nvshmem.n_pes())
    if WHICH == "broadcast":
        nvshmem.broadcast(WORLD, inbox, source, n, 2)
    if WHICH == "sum":
        nvshmem.reduce(WORLD, inbox, source, n, "sum")
    if WHICH == "another team":
        nvshmem.broadcast(5, inbox, source, n, 0)


def check(kernel, variant, golden):
    def step(x):
        inbox, source = (symm_mem.empty(N, dtype=torch.float32, device="cuda") for _ in range(2))
        flag = symm_mem.empty(1, dtype=torch.int64, device="cuda").zero_()
        source.copy_(x)
        torch.cuda.synchronize()
        dist.barrier()
        kernel[(1,)](inbox, source, flag, N, variant)
        return {"y": inbox}

    return flowverify.verify(
        step,
        ranks=RANKS,
        inputs=lambda rank: {"x": torch.arange(N, dtype=torch.float32) + 100 * rank},
        golden=lambda rank, given: {"y": golden([each["x"] for each in given], rank)},
        stages="first",
    )


def kinds(results):
    return {finding.kind for finding in results.findings}


def from_the_left(xs, rank):
    return xs[rank - 1]


@pytest.mark.parametrize("how", ["fence", "quiet", "with signal"])
def test_a_signal_that_cannot_overtake_its_put_announces_it(how):
    results = check(pass_on, how, from_the_left)
    assert results.passed and not results.findings, results


def test_a_signal_overtakes_a_blocking_put():
    assert "race" in kinds(check(pass_on, "nothing", from_the_left))


def test_barrier_all_lands_puts_and_sync_all_does_not():
    results = check(pass_on_in_rounds, "barrier", from_the_left)
    assert results.passed and not results.findings, results
    assert "race" in kinds(check(pass_on_in_rounds, "sync", from_the_left))


def test_a_signal_announces_the_stores_of_other_threads_only_after_a_barrier_and_a_fence():
    def doubled(xs, rank):
        return 2 * xs[rank - 1]

    assert check(store_and_announce, "both", doubled)
    assert "race" in kinds(check(store_and_announce, "no barrier", doubled))
    assert "race" in kinds(check(store_and_announce, "no fence", doubled))


def test_a_fence_does_not_announce_the_store_after_it():
    assert "race" in kinds(check(store_and_announce, "fence first", lambda xs, rank: 2 * xs[rank - 1]))


def test_every_thread_of_a_program_adds_its_own_signal():
    assert check(add_and_wait, 4 * 32, from_the_left)
    assert "deadlock" in kinds(check(add_and_wait, 1, from_the_left))


def test_a_pe_that_does_not_exist_is_out_of_bounds():
    findings = check(put_to_the_right, "", from_the_left).findings
    assert any(each.kind == "out-of-bounds" and "a PE that is not from 0 to 2" in each.message for each in findings)


@pytest.mark.parametrize(
    ("which", "golden"),
    [
        ("alltoall", lambda xs, rank: torch.cat([x.chunk(RANKS)[rank] for x in xs])),
        ("broadcast", lambda xs, rank: xs[2]),
        ("sum", lambda xs, rank: sum(xs)),
    ],
)
def test_a_collective_gives_its_result(which, golden):
    results = check(collective, which, golden)
    assert results.passed and not results.findings, results


def test_another_team_than_the_world_is_unchecked_by_name():
    results = check(collective, "another team", from_the_left)
    assert results.verdict == "unchecked"
    assert "nvshmemx_broadcastmem_block on another team" in results.findings[0].message
