"""Host code is part of a protocol: streams, events, barriers, fills and launches that overlap."""

import pytest

import flowverify

tl = pytest.importorskip("triton.language")
torch = pytest.importorskip("torch")
triton = pytest.importorskip("triton")
dist = pytest.importorskip("torch.distributed")
symm_mem = pytest.importorskip("torch.distributed._symmetric_memory")

N = 16


@triton.jit
def add_one(to, source, N: tl.constexpr, WAITS: tl.constexpr = False, LETS_GO_FIRST: tl.constexpr = False):
    if LETS_GO_FIRST:
        tl.extra.cuda.gdc_launch_dependents()
    if WAITS:
        tl.extra.cuda.gdc_wait()
    lanes = tl.arange(0, N)
    tl.store(to + lanes, tl.load(source + lanes) + 1)


@triton.jit
def send(inbox, flag, source, N: tl.constexpr):
    lanes = tl.arange(0, N)
    tl.store(inbox + lanes, tl.load(source + lanes))
    tl.debug_barrier()
    tl.atomic_xchg(flag, 1, sem="release", scope="sys")


@triton.jit
def receive(to, inbox, flag, N: tl.constexpr):
    while tl.atomic_add(flag, 0, sem="acquire", scope="sys") != 1:
        pass
    tl.debug_barrier()
    lanes = tl.arange(0, N)
    tl.store(to + lanes, tl.load(inbox + lanes))


def check(step, golden, ranks=2, **options):
    def inputs(rank, launch):
        return {"x": torch.arange(N, dtype=torch.float32) + 100 * rank + 1000 * launch}

    def goldens(rank, given):
        return {"y": golden([each["x"] for each in given], rank)}

    return flowverify.verify(step, ranks=ranks, inputs=inputs, golden=goldens, **{"stages": "first", **options})


def errors(results):
    return {finding.kind for finding in results.findings if finding.severity == "error"}


def assert_verdict(results, is_sound, kind="race"):
    if is_sound:
        assert results.passed and not results.findings, results
    else:
        assert kind in errors(results), results


def plus(number):
    return lambda xs, rank: xs[rank] + number


def next_ranks(xs, rank):
    return xs[(rank + 1) % len(xs)]


def symmetric(size, dtype=torch.float32):
    tensor = symm_mem.empty(size, dtype=dtype, device="cuda")
    return tensor, symm_mem.rendezvous(tensor, dist.group.WORLD)


@pytest.mark.parametrize("order", ["event", "host", "nothing"])
def test_a_second_stream_is_ordered_only_by_an_event_or_the_host(order):
    def step(x):
        middle, y, other = torch.empty_like(x), torch.empty_like(x), torch.empty_like(x)
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            add_one[(1,)](middle, x, N)
            done = side.record_event()
        add_one[(1,)](other, x, N)
        if order == "event":
            done.wait()
        if order == "host":
            side.synchronize()
        add_one[(1,)](y, middle, N)
        return {"y": y}

    assert_verdict(check(step, plus(2), ranks=1), order != "nothing")


@pytest.mark.parametrize("barrier", ["handle", "host after synchronize", "nothing"])
def test_a_peers_buffer_can_be_read_only_after_a_barrier(barrier):
    def step(x):
        buffer, handle = symmetric(N)
        buffer.copy_(x)
        if barrier == "handle":
            handle.barrier()
        if barrier == "host after synchronize":
            torch.cuda.synchronize()
            dist.barrier()
        return {"y": handle.get_buffer((handle.rank + 1) % 3, [N], torch.float32).clone()}

    assert_verdict(check(step, next_ranks, ranks=3), barrier != "nothing")


@pytest.mark.parametrize("has_second_barrier", [True, False])
def test_the_next_launch_must_not_overwrite_what_a_peer_still_reads(has_second_barrier):
    kept = []

    def step(x):
        if not kept:
            kept.extend(symmetric(N))
        buffer, handle = kept
        buffer.copy_(x)
        handle.barrier()
        y = handle.get_buffer(1 - handle.rank, [N], torch.float32).clone()
        if has_second_barrier:
            handle.barrier()
        return {"y": y}

    assert_verdict(check(step, next_ranks, launches=2), has_second_barrier)


def test_a_barrier_that_one_rank_skips_is_a_deadlock():
    def step(x):
        _, handle = symmetric(N)
        if handle.rank == 0:
            handle.barrier()
        return {"y": x}

    assert errors(check(step, plus(0))) == {"deadlock"}


@pytest.mark.parametrize("has_barrier", [True, False])
def test_a_host_fill_races_with_a_peers_signal(has_barrier):
    def step(x):
        inbox, inboxes = symmetric(N)
        flag, flags = symmetric(1, torch.int32)
        flag.fill_(0)
        if has_barrier:
            inboxes.barrier()
        peer, y = 1 - flags.rank, torch.empty_like(x)
        send[(1,)](inboxes.get_buffer(peer, [N], torch.float32), flags.get_buffer(peer, [1], torch.int32), x, N)
        receive[(1,)](y, inbox, flag, N)
        return {"y": y}

    assert_verdict(check(step, next_ranks), has_barrier)


@pytest.mark.parametrize("waits", [True, False])
def test_a_launch_that_overlaps_must_wait_for_the_earlier_grid(waits):
    def step(x):
        middle, y = torch.empty_like(x), torch.empty_like(x)
        add_one[(1,)](middle, x, N, LETS_GO_FIRST=True)
        add_one[(1,)](y, middle, N, WAITS=waits, launch_pdl=True)
        return {"y": y}

    assert_verdict(check(step, plus(2), ranks=1), waits)


@pytest.mark.parametrize("waits", [True, False])
def test_a_launch_overlaps_a_torch_operation_too(waits):
    def step(x):
        y = torch.empty_like(x)
        add_one[(1,)](y, x + 1, N, WAITS=waits, launch_pdl=True)
        return {"y": y}

    assert_verdict(check(step, plus(2), ranks=1), waits)


def test_a_launch_that_overlaps_follows_uploads_and_what_a_torch_operation_reads():
    def step(x):
        middle = torch.empty_like(x)
        add_one[(1,)](middle, x, N, launch_pdl=True)
        y = middle + 1
        add_one[(1,)](middle, x, N, launch_pdl=True)
        add_one[(1,)](middle, torch.ones(N).cuda(), N, launch_pdl=True)
        return {"y": y}

    assert_verdict(check(step, plus(2), ranks=1), True)


@pytest.mark.parametrize("lets_go_first", [False, True])
def test_a_third_launch_follows_the_first_only_if_the_second_waits_before_it_lets_go(lets_go_first):
    def step(x):
        middle, y, other = torch.empty_like(x), torch.empty_like(x), torch.empty_like(x)
        add_one[(1,)](middle, x, N, LETS_GO_FIRST=True)
        add_one[(1,)](other, x, N, WAITS=True, LETS_GO_FIRST=lets_go_first, launch_pdl=True)
        add_one[(1,)](y, middle, N, launch_pdl=True)
        return {"y": y}

    assert_verdict(check(step, plus(2), ranks=1), not lets_go_first)
