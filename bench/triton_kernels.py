"""Triton kernels for the benchmarks. Run as a script under TRITON_INTERPRET=1, it prints the interpreter's seconds."""

# mypy: disable-error-code="untyped-decorator"

import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import torch
import torch.distributed as dist
import torch.distributed._symmetric_memory as symm_mem
import triton
import triton.language as tl

import flowverify

Tensors = Mapping[str, torch.Tensor]


@triton.jit
def softmax_kernel(x: tl.tensor, y: tl.tensor, rows: tl.tensor, columns: tl.tensor, BLOCK: tl.constexpr) -> None:
    lanes = tl.arange(0, BLOCK)
    for row in range(tl.program_id(0), rows, tl.num_programs(0)):
        scores = tl.load(x + row * columns + lanes, lanes < columns, other=-float("inf"))
        weights = tl.exp(scores - tl.max(scores))
        tl.store(y + row * columns + lanes, weights / tl.sum(weights), lanes < columns)


def softmax(x: torch.Tensor) -> Tensors:
    y = torch.empty_like(x)
    softmax_kernel[(128,)](x, y, *x.shape, triton.next_power_of_2(x.shape[1]))
    return {"y": y}


@triton.jit
def matmul_kernel(
    a: tl.tensor, b: tl.tensor, y: tl.tensor, size: tl.tensor, TILE: tl.constexpr, DEPTH: tl.constexpr
) -> None:
    rows = (tl.program_id(0) * TILE + tl.arange(0, TILE))[:, None]
    columns = (tl.program_id(1) * TILE + tl.arange(0, TILE))[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for first in range(0, size, DEPTH):
        depth = first + tl.arange(0, DEPTH)
        left = tl.load(a + rows * size + depth[None, :], (rows < size) & (depth[None, :] < size), other=0.0)
        right = tl.load(b + depth[:, None] * size + columns, (depth[:, None] < size) & (columns < size), other=0.0)
        total = tl.dot(left, right, total)
    tl.store(y + rows * size + columns, total.to(tl.float16), (rows < size) & (columns < size))


def matmul(a: torch.Tensor, b: torch.Tensor) -> Tensors:
    y = torch.empty_like(a)
    tiles = triton.cdiv(len(a), 128)
    matmul_kernel[(tiles, tiles)](a, b, y, len(a), 128, 32)
    return {"y": y}


@triton.jit
def meet(pads: tl.tensor, rank: tl.tensor, count: tl.tensor, RANKS: tl.constexpr) -> None:
    """This program meets the same program of every rank, for the `count`th time."""
    table = pads.to(tl.pointer_type(tl.int64))
    tl.debug_barrier()
    words = tl.load(table + tl.arange(0, RANKS)).to(tl.pointer_type(tl.int32))
    tl.atomic_add(words + tl.program_id(0), 1, sem="release", scope="sys")
    own = tl.load(table + rank).to(tl.pointer_type(tl.int32)) + tl.program_id(0)
    while tl.atomic_add(own, 0, sem="acquire", scope="sys") < count * RANKS:
        pass


@triton.jit
def all_reduce_kernel(
    buffers: tl.tensor,
    pads: tl.tensor,
    y: tl.tensor,
    size: tl.tensor,
    rank: tl.tensor,
    RANKS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    meet(pads, rank, 1, RANKS)
    for first in range(tl.program_id(0) * BLOCK, size, tl.num_programs(0) * BLOCK):
        lanes = first + tl.arange(0, BLOCK)
        total = tl.zeros((BLOCK,), tl.float32)
        for peer in tl.static_range(RANKS):
            total += tl.load(buffers[peer] + lanes, lanes < size)
        tl.store(y + lanes, total, lanes < size)
    meet(pads, rank, 2, RANKS)


def all_reduce(x: torch.Tensor) -> Tensors:
    own = symm_mem.empty(x.shape, dtype=x.dtype, device=x.device)
    assert dist.group.WORLD is not None
    handle = symm_mem.rendezvous(own, dist.group.WORLD)
    own.copy_(x)
    buffers = tuple(handle.get_buffer(peer, x.shape, x.dtype) for peer in range(handle.world_size))
    y = torch.empty_like(x)
    all_reduce_kernel[(24,)](buffers, handle.signal_pad_ptrs_dev, y, len(x), handle.rank, handle.world_size, 8192)
    return {"y": y}


STEPS: dict[str, Callable[..., Tensors]] = {"softmax": softmax, "matmul": matmul, "all_reduce": all_reduce}
INPUTS: dict[str, Callable[[int], Tensors]] = {
    "softmax": lambda rank: {"x": torch.randn(4096, 781)},
    "matmul": lambda rank: {name: torch.randn(1024, 1024).half() for name in "ab"},
    "all_reduce": lambda rank: {"x": torch.randn(2**20).bfloat16()},
}
GOLDENS: dict[str, Callable[[int, Sequence[Tensors]], Tensors]] = {
    "softmax": lambda rank, inputs: {"y": inputs[0]["x"].softmax(1)},
    "matmul": lambda rank, inputs: {"y": inputs[0]["a"].float() @ inputs[0]["b"].float()},
    "all_reduce": lambda rank, inputs: {"y": torch.stack([own["x"] for own in inputs]).float().sum(0)},
}


def record(name: str, ranks: str, folder: str) -> None:
    flowverify.record(STEPS[name], Path(folder), ranks=int(ranks), inputs=INPUTS[name], golden=GOLDENS[name])


def print_seconds(name: str) -> None:
    arguments = INPUTS[name](0)
    began = time.perf_counter()
    STEPS[name](**arguments)
    print(time.perf_counter() - began)


if __name__ == "__main__":
    if len(sys.argv) > 2:
        record(*sys.argv[1:])
    else:
        print_seconds(sys.argv[1])
