"""Each rank adds its left neighbour's rows to its own. Run this file to record both kernels again."""

from pathlib import Path

import pypto
import torch

import flowverify

dist = pypto.distributed
RANKS = 4
SHAPE = [4, 16]


@pypto.frontend.jit(new_ir=False)
def ring_sum(x: pypto.Tensor(), y: pypto.Tensor()):
    inbox = dist.create_shmem_tensor("ring", RANKS, x.dtype, SHAPE)
    me = dist.my_symbolic_pe("ring")
    for _ in pypto.loop(1, name="EXCHANGE"):
        pypto.set_vec_tile_shapes(*SHAPE)
        right = (me + 1) % RANKS
        sent = dist.shmem_put(x, [0, 0], inbox, right, pred=[x])
        dist.shmem_signal(inbox, 0, 1, target_pe=right, sig_op=pypto.AtomicType.ADD, pred=[sent])
        arrived = dist.shmem_wait_until(inbox, 0, 1, clear_signal=True, pred=[x])
        y[:, :] = x + dist.shmem_get(inbox, me, pred=[arrived])


@pypto.frontend.jit(new_ir=False)
def ring_sum_racy(x: pypto.Tensor(), y: pypto.Tensor()):
    inbox = dist.create_shmem_tensor("ring", RANKS, x.dtype, SHAPE)
    me = dist.my_symbolic_pe("ring")
    for _ in pypto.loop(1, name="EXCHANGE"):
        pypto.set_vec_tile_shapes(*SHAPE)
        right = (me + 1) % RANKS
        sent = dist.shmem_put(x, [0, 0], inbox, right, pred=[x])
        # The fault: the wait follows the put, where the signal should.
        dist.shmem_signal(inbox, 0, 1, target_pe=right, sig_op=pypto.AtomicType.ADD, pred=[x])
        arrived = dist.shmem_wait_until(inbox, 0, 1, clear_signal=True, pred=[sent])
        y[:, :] = x + dist.shmem_get(inbox, me, pred=[arrived])


def make_inputs(rank):
    return {"x": torch.randn(SHAPE, generator=torch.Generator().manual_seed(rank))}


def reference(rank, inputs):
    return {"y": inputs[rank]["x"] + inputs[rank - 1]["x"]}


if __name__ == "__main__":
    for kernel in (ring_sum, ring_sum_racy):
        folder = Path(__file__).parent / kernel.__name__
        flowverify.record(kernel, folder, ranks=RANKS, inputs=make_inputs, golden=reference, stages="all")
