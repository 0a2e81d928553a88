"""Two kernels that a host launches in turn. Run this file to record both again.

`dispatch` sends each rank's tokens to the other. `combine` scales what arrived, and sends it home.
"""

from pathlib import Path

import pypto
import torch

import flowverify

dist = pypto.distributed
SHAPE = [2, 8]


def swapped(rows, inbox):
    me = dist.my_symbolic_pe("pair")
    sent = dist.shmem_put(rows, [0, 0], inbox, 1 - me, pred=[rows])
    dist.shmem_signal(inbox, 0, 1, target_pe=1 - me, sig_op=pypto.AtomicType.ADD, pred=[sent])
    arrived = dist.shmem_wait_until(inbox, 0, 1, clear_signal=True, pred=[rows])
    return dist.shmem_get(inbox, me, pred=[arrived])


@pypto.frontend.jit(new_ir=False)
def dispatch(x: pypto.Tensor(), routed: pypto.Tensor()):
    inbox = dist.create_shmem_tensor("pair", 2, x.dtype, SHAPE)
    for _ in pypto.loop(1, name="SEND"):
        pypto.set_vec_tile_shapes(*SHAPE)
        routed[:, :] = swapped(x, inbox)


@pypto.frontend.jit(new_ir=False)
def combine(routed: pypto.Tensor(), scale: pypto.Tensor(), y: pypto.Tensor()):
    inbox = dist.create_shmem_tensor("pair", 2, routed.dtype, SHAPE)
    for _ in pypto.loop(1, name="SEND"):
        pypto.set_vec_tile_shapes(*SHAPE)
        y[:, :] = swapped(routed * scale, inbox)


def drawn(seed):
    return torch.randn(SHAPE, generator=torch.Generator().manual_seed(seed))


if __name__ == "__main__":
    flowverify.record(
        dispatch,
        Path(__file__).parent / "dispatch",
        ranks=2,
        inputs=lambda rank: {"x": drawn(rank)},
        golden=lambda rank, inputs: {"routed": inputs[1 - rank]["x"]},
        stages="all",
    )
    flowverify.record(
        combine,
        Path(__file__).parent / "combine",
        ranks=2,
        inputs=lambda rank: {"routed": drawn(1 - rank), "scale": drawn(2 + rank)},
        golden=lambda rank, inputs: {"y": inputs[1 - rank]["routed"] * inputs[1 - rank]["scale"]},
        stages="all",
    )
