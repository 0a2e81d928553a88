"""Kernels of our own on iris's heap. They are skipped unless iris is installed."""

import json

import pytest

import flowverify

torch = pytest.importorskip("torch")
triton = pytest.importorskip("triton")
tl = triton.language
iris = pytest.importorskip("iris")
if not hasattr(iris, "Iris"):
    pytest.skip("this is another package named iris", allow_module_level=True)


@triton.jit
def push(source, inbox, bases, rank: tl.constexpr, peer: tl.constexpr, count: tl.constexpr):
    at = tl.arange(0, count)
    iris.store(inbox + at, tl.load(source + at % 16), rank, peer, bases)


def ring(count=16, waits=True, uneven=False):
    def step(x):
        heap = iris.iris(2**20)
        rank, ranks = heap.get_rank(), heap.get_num_ranks()
        heap.empty(1024 * (1 + rank * uneven))
        inbox = heap.zeros_like(x.view(4, 4))
        heap.ones(16)
        assert heap.is_symmetric(inbox)
        assert not heap.is_symmetric(x)
        assert heap.broadcast(rank + 7, 1) == 8
        heap.barrier()
        push[(1,)](x, inbox, heap.get_heap_bases(), rank, (rank + 1) % ranks, count)
        if waits:
            heap.barrier()
        return {"y": inbox.clone()}

    return step


DATA = {
    "ranks": 2,
    "inputs": lambda rank: {"x": torch.arange(16.0) + 100 * rank},
    "golden": lambda rank, inputs: {"y": inputs[rank - 1]["x"].reshape(4, 4)},
}


def test_each_tensor_of_the_heap_is_a_symmetric_allocation(tmp_path):
    manifest = json.loads((flowverify.record(ring(), tmp_path / "ring", **DATA) / "triton.json").read_text())
    first, second = (each for each in manifest["allocations"] if each["name"] == "inbox")
    assert manifest["target"] == "hip:gfx942"
    users = {entry["name"].rpartition("/")[2] for entry in manifest["sources"].values() if not entry.get("library")}
    assert "test_triton_iris.py" in users
    assert not users & {"iris.py", "ops.py"}
    assert first["shape"] == [4, 4]
    assert second["address"] - first["address"] == manifest["rank_stride"]


@pytest.mark.parametrize(
    ("step", "kind"),
    [
        (ring(), None),
        (ring(waits=False), "race"),
        (ring(count=32), "out-of-bounds"),
        (ring(uneven=True), "out-of-bounds"),
    ],
)
def test_a_ring_is_judged(step, kind):
    results = flowverify.verify(step, stages="first", **DATA)
    assert results.passed if kind is None else kind in {finding.kind for finding in results.findings}


def test_a_full_heap_is_an_error(tmp_path):
    with pytest.raises(flowverify.Error, match="heap of 4096 bytes has no room"):
        flowverify.record(lambda x: {"y": iris.iris(4096).zeros(2048)}, tmp_path / "full", **DATA)
