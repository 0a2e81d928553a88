"""A sum over a 2 x 2 grid of ranks, along its rows and then its columns. Run this file to record it again."""

from pathlib import Path

import pypto
import torch

import flowverify

dist = pypto.distributed
SHAPE = [2, 8]
GROUPS = {"row": [[0, 1], [2, 3]], "column": [[0, 2], [1, 3]]}


def add_partner(x, inbox, me):
    sent = dist.shmem_put(x, [0, 0], inbox, 1 - me, pred=[x])
    dist.shmem_signal(inbox, 0, 1, target_pe=1 - me, sig_op=pypto.AtomicType.ADD, pred=[sent])
    arrived = dist.shmem_wait_until(inbox, 0, 1, clear_signal=True, pred=[x])
    return x + dist.shmem_get(inbox, me, pred=[arrived])


@pypto.frontend.jit(new_ir=False)
def grid_sum(x: pypto.Tensor(), y: pypto.Tensor()):
    from_row = dist.create_shmem_tensor("row", 2, x.dtype, SHAPE)
    from_column = dist.create_shmem_tensor("column", 2, x.dtype, SHAPE)
    for _ in pypto.loop(1, name="SUM"):
        pypto.set_vec_tile_shapes(*SHAPE)
        row_sum = add_partner(x, from_row, dist.my_symbolic_pe("row"))
        y[:, :] = add_partner(row_sum, from_column, dist.my_symbolic_pe("column"))


def make_inputs(rank):
    return {"x": torch.randn(SHAPE, generator=torch.Generator().manual_seed(rank))}


def reference(rank, inputs):
    return {"y": sum(own["x"] for own in inputs)}


if __name__ == "__main__":
    folder = Path(__file__).with_suffix("")
    flowverify.record(grid_sum, folder, ranks=4, inputs=make_inputs, golden=reference, groups=GROUPS, stages="all")
