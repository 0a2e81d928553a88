"""Each rank sends its tensor to the next, and adds what the one before has sent.

python configs/triton/neighbours.py        # the signal has Triton's default scope, which is one GPU: a race
python configs/triton/neighbours.py sys    # sound
"""

import sys
from collections.abc import Mapping, Sequence

import torch
import torch.distributed as dist
import torch.distributed._symmetric_memory as symm_mem
import triton
import triton.language as tl

import flowverify


@triton.jit
def add_neighbour(
    x: tl.tensor,
    y: tl.tensor,
    inbox: tl.tensor,
    next_inbox: tl.tensor,
    flags: tl.tensor,
    next_flags: tl.tensor,
    BLOCK: tl.constexpr,
    SCOPE: tl.constexpr,
) -> None:
    block = tl.program_id(0)
    offsets = block * BLOCK + tl.arange(0, BLOCK)
    own = tl.load(x + offsets)
    tl.store(next_inbox + offsets, own)
    tl.debug_barrier()
    tl.atomic_xchg(next_flags + block, 1, sem="release", scope=SCOPE)
    while tl.atomic_add(flags + block, 0, sem="acquire", scope="sys") == 0:
        pass
    tl.store(y + offsets, own + tl.load(inbox + offsets))


def step(x: torch.Tensor, scope: str) -> dict[str, torch.Tensor]:
    inbox = symm_mem.empty(x.shape, dtype=x.dtype, device="cuda")
    handle = symm_mem.rendezvous(inbox, dist.group.WORLD)
    after = (handle.rank + 1) % handle.world_size
    flags, next_flags = (handle.get_signal_pad(rank, dtype=torch.int32) for rank in (handle.rank, after))
    next_inbox = handle.get_buffer(after, x.shape, x.dtype)
    y = torch.empty_like(x)
    add_neighbour[(len(x) // 256,)](x, y, inbox, next_inbox, flags, next_flags, BLOCK=256, SCOPE=scope)
    return {"y": y}


def make_inputs(rank: int) -> dict[str, torch.Tensor]:
    return {"x": torch.randn(1024)}


def reference(rank: int, inputs: Sequence[Mapping[str, torch.Tensor]]) -> dict[str, torch.Tensor]:
    return {"y": inputs[rank]["x"] + inputs[rank - 1]["x"]}


if __name__ == "__main__":
    params = {"scope": sys.argv[1] if len(sys.argv) > 1 else "gpu"}
    result = flowverify.verify(step, ranks=4, inputs=make_inputs, golden=reference, params=params)
    if result.passed:
        print(result.report)
    sys.exit(0 if result.passed else 1)
