"""A dynamic axis, a scalar chosen by a branch and an infinite constant. Run this file to record it again."""

import math
from pathlib import Path

import pypto
import torch

import flowverify

COLUMNS = 8


@pypto.frontend.jit(new_ir=True)
def prefix_max(x: pypto.Tensor([pypto.DYNAMIC, COLUMNS]), y: pypto.Tensor([pypto.DYNAMIC, COLUMNS])):
    """Row i of y is the maximum of the first two rows of x while i < 3, and of rows 0 to i after that."""
    pypto.set_vec_tile_shapes(1, COLUMNS)
    for i in pypto.loop(x.shape[0], idx_name="i"):
        if i < 3:  # noqa: SIM108 - PyPTO traces statements, not conditional expressions.
            rows = 2
        else:
            rows = i + 1
        best = pypto.full([1, COLUMNS], -math.inf, pypto.DT_FP32)
        for j in pypto.loop(rows, idx_name="j"):
            best[:] = pypto.maximum(best, x[j : j + 1, :])
        y[i : i + 1, :] = best


def make_inputs(rank):
    return {"x": torch.randn(5, COLUMNS, generator=torch.Generator().manual_seed(rank))}


def reference(rank, inputs):
    x = inputs[rank]["x"]
    return {"y": torch.stack([x[: 2 if i < 3 else i + 1].amax(0) for i in range(len(x))])}


if __name__ == "__main__":
    flowverify.record(prefix_max, Path(__file__).with_suffix(""), inputs=make_inputs, golden=reference, stages="all")
