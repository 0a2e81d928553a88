"""A sound kernel that PyPTO miscompiles. Run this file to record it again.

Each rank collects the rows of both ranks, and a scale from the other one. So it waits for two signals on `rows` and
for one on `scale`. SubgraphToFunction takes those two waits for the same code, and keeps only one of their counts.
"""

from pathlib import Path

import pypto
import torch

import flowverify

dist = pypto.distributed
ADD = pypto.AtomicType.ADD
RANKS = 2
SHAPE = [RANKS, 8]


@pypto.frontend.jit(new_ir=False)
def two_counts(x: pypto.Tensor(), w: pypto.Tensor(), y: pypto.Tensor()):
    rows = dist.create_shmem_tensor("pair", RANKS, x.dtype, SHAPE)
    scale = dist.create_shmem_tensor("pair", RANKS, w.dtype, SHAPE)
    me = dist.my_symbolic_pe("pair")
    for _ in pypto.loop(1, name="EXCHANGE"):
        pypto.set_vec_tile_shapes(*SHAPE)
        for peer in range(RANKS):
            sent = dist.shmem_put(x, [me, 0], rows, peer, pred=[x])
            dist.shmem_signal(rows, 0, 1, target_pe=peer, sig_op=ADD, pred=[sent])
        sent = dist.shmem_put(w, [0, 0], scale, 1 - me, pred=[w])
        dist.shmem_signal(scale, 0, 1, target_pe=1 - me, sig_op=ADD, pred=[sent])
        gathered = dist.shmem_wait_until(rows, 0, RANKS, clear_signal=True, pred=[x])
        swapped = dist.shmem_wait_until(scale, 0, 1, clear_signal=True, pred=[x])
        y[:, :] = dist.shmem_get(rows, me, pred=[gathered]) * dist.shmem_get(scale, me, pred=[swapped])


def make_inputs(rank):
    generator = torch.Generator().manual_seed(rank)
    return {"x": torch.randn([1, 8], generator=generator), "w": torch.randn(SHAPE, generator=generator)}


def reference(rank, inputs):
    return {"y": torch.cat([each["x"] for each in inputs]) * inputs[1 - rank]["w"]}


if __name__ == "__main__":
    flowverify.record(
        two_counts, Path(__file__).with_suffix(""), ranks=RANKS, inputs=make_inputs, golden=reference, stages="all"
    )
