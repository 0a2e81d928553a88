"""`torch.distributed` in a host function: the values that it moves, and the order that it gives and does not give."""

import re

import pytest

from triton_steps import N, dist, doubled, kinds, manifest_of, refusal, symm_mem, torch, verify

functional = pytest.importorskip("torch.distributed._functional_collectives")


def test_collectives():
    def step(x):
        x, rank = doubled(x), dist.get_rank()
        pairs = [dist.new_group(members) for members in ([0, 1], [2, 3])]
        out = {name: x.clone() for name in ("sum", "max", "broadcast", "exchanged", "reduced", "dealt", "ring", "sent")}
        out |= {"gathered": x.new_empty(4, N), "scattered": x.new_empty(N // 4), "collected": x.new_zeros(4, N)}
        work = dist.all_reduce(out["sum"], async_op=True)
        dist.all_reduce(out["max"], dist.ReduceOp.MAX, group=pairs[rank // 2])
        dist.broadcast(out["broadcast"], src=2)
        dist.reduce(out["reduced"], dst=1)
        dist.all_to_all_single(out["exchanged"], x)
        dist.all_gather_into_tensor(out["gathered"], x)
        dist.reduce_scatter_tensor(out["scattered"], x)
        dist.gather(x, list(out["collected"]) if rank == 3 else None, dst=3)
        dist.scatter(out["dealt"], [x + peer for peer in range(4)] if rank == 0 else None)
        ring = [dist.P2POp(dist.irecv, out["ring"], (rank - 1) % 4), dist.P2POp(dist.isend, x, (rank + 1) % 4)]
        for each in (work, *dist.batch_isend_irecv(ring)):
            each.wait()
        dist.irecv(out["sent"], rank - 1).wait() if rank % 2 else dist.send(x, rank + 1)

        world = dist.group.WORLD
        out["functional_sum"] = functional.all_reduce(x, "sum", world) + 0
        out["functional_gathered"] = functional.all_gather_tensor(x[None], 0, world)
        out["functional_scattered"] = functional.reduce_scatter_tensor(x, "sum", 0, world).wait()
        out["functional_exchanged"] = functional.wait_tensor(functional.all_to_all_single(x, None, None, world))
        return out

    def golden(rank, given):
        x = 2 * torch.stack([own["x"] for own in given])
        shared = {"sum": x.sum(0), "gathered": x, "scattered": x.sum(0).chunk(4)[rank]}
        shared["exchanged"] = x.chunk(4, 1)[rank].flatten()
        return {
            **shared,
            **{f"functional_{name}": value for name, value in shared.items()},
            **{"max": x[rank | 1], "broadcast": x[2], "reduced": x.sum(0) if rank == 1 else x[rank]},
            **{"collected": x * (rank == 3), "dealt": x[0] + rank, "ring": x[rank - 1], "sent": x[rank & ~1]},
        }

    assert verify(step, ranks=4, golden=golden)


def test_the_host_knows_what_comes_from_known_values():
    def step(x):
        rank = dist.get_rank()
        names, dealt, collected, told = [None] * 2, [None], [None] * 2, [rank]
        dist.all_gather_object(names, f"rank {rank}")
        dist.scatter_object_list(dealt, ["a", "b"], src=1)
        dist.gather_object(rank, collected if rank == 0 else None)
        dist.broadcast_object_list(told, src=1)
        assert (names[1], dealt, collected, told) == ("rank 1", ["ab"[rank]], [None] * 2 if rank else [0, 1], [1])
        for device in ("cpu", "cuda"):
            own, total, other = (torch.tensor([rank + 1], device=device) for _ in range(3))
            dist.all_reduce(total, async_op=True).wait()
            both = [dist.P2POp(dist.irecv, other, 1 - rank), dist.P2POp(dist.isend, own, 1 - rank)]
            for work in dist.batch_isend_irecv(both):
                work.wait()
            assert (total.item(), other.item()) == (3, 2 - rank)
        return {"y": doubled(x)}

    assert verify(step, ranks=2)


def one_way(x, operation):
    return getattr(dist, operation)(x, 1) if dist.get_rank() == 0 else dist.recv(x, 0)


def objects_on_the_host(x):
    torch.cuda.synchronize()
    dist.broadcast_object_list([0], src=0, group=dist.new_group(backend="gloo"))


# In each, data flows from rank 0 to rank 1, and none flows back.
FLOWS = {
    "broadcast": lambda x: dist.broadcast(x, 0),
    "reduce": lambda x: dist.reduce(x, 1),
    "gather": lambda x: dist.gather(x, [x.clone(), x.clone()] if dist.get_rank() else None, 1),
    "scatter": lambda x: dist.scatter(x, None if dist.get_rank() else [x, x], 0),
    "send": lambda x: one_way(x, "send"),
    "isend": lambda x: one_way(x, "isend"),
    "all_to_all": lambda x: dist.all_to_all(
        [x.clone()[: N * dist.get_rank()], x[:0]], [x[:0], x[: N - N * dist.get_rank()]]
    ),
    "objects": objects_on_the_host,
}


def racing(meetings):
    """The pairs of a meeting's name and a rank, for which the meeting does not order that rank before the other."""

    def step(x):
        own = {name: symm_mem.empty(N, device="cuda") for name in meetings}
        handles = {name: symm_mem.rendezvous(own[name], dist.group.WORLD) for name in meetings}
        for name, meet in meetings.items():
            own[name].copy_(x)
            meet(x.clone())
            handles[name].get_buffer(1 - dist.get_rank(), [N], x.dtype).clone()
        return own

    pattern = r"(\w+)\[.*?\] on rank (\d)"
    findings = [each for each in verify(step, ranks=2, golden=None).findings if each.kind == "race"]
    return {(name, int(rank)) for each in findings for name, rank in re.findall(pattern, each.message)}


@pytest.mark.parametrize("name", FLOWS)
def test_order_follows_the_data(name):
    assert racing({name: FLOWS[name]}) == {(name, 1)}


def test_a_peers_result_may_still_be_arriving():
    def step(x):
        gathered = symm_mem.empty(2, N, device="cuda")
        handle = symm_mem.rendezvous(gathered, dist.group.WORLD)
        dist.all_gather_into_tensor(gathered, x)
        return {"y": doubled(handle.get_buffer(1 - handle.rank, [2, N], x.dtype)[handle.rank])}

    assert "race" in kinds(verify(step, ranks=2))


def unwaited_barrier(x):
    torch.cuda.synchronize()
    dist.barrier(dist.new_group(backend="gloo"), async_op=True)


@pytest.mark.parametrize(
    "meet",
    [
        lambda x: dist.barrier(dist.new_group(backend="cpu:gloo")),
        lambda x: dist.all_gather_object([0, 0], 0, dist.new_group(backend="cpu:gloo,cuda:nccl")),
        lambda x: functional.all_reduce(x, "sum", dist.group.WORLD),
        unwaited_barrier,
    ],
)
def test_calls_that_do_not_order_the_streams(meet):
    assert racing({"own": meet})


@pytest.mark.parametrize("on_default_stream", [True, False])
def test_a_rendezvous_waits_only_for_the_default_stream(on_default_stream):
    def step(x):
        with torch.cuda.stream(None if on_default_stream else torch.cuda.Stream()):
            y = doubled(x)
        symm_mem.rendezvous(symm_mem.empty(N, device="cuda"), dist.group.WORLD)
        with torch.cuda.Stream():
            z = y.clone()
        torch.cuda.synchronize()
        return {"y": z}

    result = verify(step)
    assert result.passed if on_default_stream else "race" in kinds(result)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x, peer: dist.send(x, peer), "rank 0 waits in the `recv` for `send` from rank 0 to rank 1"),
        (lambda x, peer: (dist.isend(x, peer), dist.irecv(x.clone(), peer)), "both send before they receive"),
        (lambda x, peer: dist.broadcast(x, peer), "rank 0 waits in `broadcast` from rank 1"),
        (lambda x, peer: dist.broadcast(x, 2), r"the group of the ranks \[0, 1\] has no rank 2"),
        (lambda x, peer: dist.broadcast(x[peer:], 0), "would move 15 elements of torch.float32 into 16"),
        (lambda x, peer: dist.all_reduce(x.cpu() if peer else x), 'both "cuda" tensors and tensors on the CPU'),
        (lambda x, peer: dist.recv(x), "only with the rank of their peer"),
    ],
)
def test_calls_that_do_not_match(tmp_path, call, message):
    def step(x):
        call(x, 1 - dist.get_rank())

    with refusal(message):
        manifest_of(step, tmp_path, ranks=2)
