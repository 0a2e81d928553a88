"""Each rank hands its input to the next, in a Triton kernel. Run this file to record it again."""

from pathlib import Path

import torch
import torch.distributed as dist
import torch.distributed._symmetric_memory as symm_mem
import triton
import triton.language as tl

import flowverify

N = 8


@triton.jit
def pass_on(y, x, inbox, flag, next_inbox, next_flag, N: tl.constexpr):
    lanes = tl.arange(0, N)
    tl.store(next_inbox + lanes, tl.load(x + lanes))
    tl.debug_barrier()
    tl.atomic_xchg(next_flag, 1, sem="release", scope="sys")
    while tl.atomic_cas(flag, 1, 0, sem="acquire", scope="sys") != 1:
        pass
    tl.debug_barrier()
    tl.store(y + lanes, tl.load(inbox + lanes))


def step(x):
    inbox = symm_mem.empty(N, device="cuda")
    handle = symm_mem.rendezvous(inbox, dist.group.WORLD)
    right = (handle.rank + 1) % handle.world_size
    flag, next_flag = (handle.get_signal_pad(peer, [1], torch.int32) for peer in (handle.rank, right))
    y = torch.empty_like(x)
    pass_on[(1,)](y, x, inbox, flag, handle.get_buffer(right, [N], x.dtype), next_flag, N)
    return {"y": y}


if __name__ == "__main__":
    folder = Path(__file__).with_suffix("")
    flowverify.record(
        step,
        folder,
        ranks=4,
        inputs=lambda rank: {"x": torch.arange(N, dtype=torch.float32) + 10 * rank},
        golden=lambda rank, inputs: {"y": inputs[rank - 1]["x"]},
        stages=["canonicalizer", "convert_to_ttgpuir"],
    )
    # Locations name this file by its whole path, which differs from one machine to the next.
    for file in [folder / "triton.json", *folder.glob("kernels/*")]:
        file.write_text(file.read_text().replace(__file__, Path(__file__).name))
