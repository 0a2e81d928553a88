"""Only a loop barrier keeps the read after the wait. Run this file to record the kernel with and without it."""

from pathlib import Path

import pypto
import torch

import flowverify

dist = pypto.distributed
SHAPE = [2, 8]


@pypto.frontend.jit(new_ir=False)
def swap(x: pypto.Tensor(), y: pypto.Tensor(), barrier):
    inbox = dist.create_shmem_tensor("pair", 2, x.dtype, SHAPE)
    me = dist.my_symbolic_pe("pair")
    for _ in pypto.loop(1, name="SEND", idx_name="send"):
        pypto.set_vec_tile_shapes(*SHAPE)
        sent = dist.shmem_put(x, [0, 0], inbox, 1 - me, pred=[x])
        dist.shmem_signal(inbox, 0, 1, target_pe=1 - me, sig_op=pypto.AtomicType.ADD, pred=[sent])
        arrived = dist.shmem_wait_until(inbox, 0, 1, pred=[x])
        # The compiler deletes a wait that nothing uses, so it rearms the counter.
        dist.shmem_signal(inbox, 0, 0, target_pe=me, sig_op=pypto.AtomicType.SET, pred=[arrived])
    for _ in pypto.loop(1, name="READ", idx_name="read", submit_before_loop=barrier):
        pypto.set_vec_tile_shapes(*SHAPE)
        y[:, :] = dist.shmem_get(inbox, me, pred=[x])


def make_inputs(rank):
    return {"x": torch.randn(SHAPE, generator=torch.Generator().manual_seed(rank))}


def reference(rank, inputs):
    return {"y": inputs[1 - rank]["x"]}


if __name__ == "__main__":
    for name, barrier in (("loop_barrier", True), ("loop_barrier_missing", False)):
        folder = Path(__file__).parent / name
        flowverify.record(
            swap, folder, ranks=2, inputs=make_inputs, golden=reference, params={"barrier": barrier}, stages="all"
        )
