"""A strided, padded convolution on chip 3510. Run this file to record it again."""

from pathlib import Path

import pypto
import torch
from pypto.pypto_impl import TileL0Info, TileL1Info

import flowverify

L1 = TileL1Info(tileHin=3, tileHout=2, tileWin=16, tileWout=16, tileCinFmap=16, tileCinWeight=16, tileN=16, tileBatch=1)
L0 = TileL0Info(tileH=2, tileW=16, tileK=96, tileN=16)


@pypto.frontend.jit(codegen_options={"soc_version": "950PR_957x"})
def convolve(x: pypto.Tensor(), w: pypto.Tensor(), y: pypto.Tensor()):
    pypto.set_conv_tile_shapes(L1, L0)
    pypto.set_vec_tile_shapes(16, 16, 16, 16)
    y.move(pypto.conv(x, w, pypto.DT_FP16, [2, 1], [1, 0, 1, 1], [1, 1], extend_params={}))


def make_inputs(rank):
    random = torch.Generator().manual_seed(rank)
    return {
        "x": torch.randn(1, 3, 3, 16, generator=random).half(),
        "w": torch.randn(5, 3, 2, 3, generator=random).half(),
    }


def reference(rank, inputs):
    padded = torch.nn.functional.pad(inputs[rank]["x"].float(), [1, 1, 1, 0])
    return {"y": torch.nn.functional.conv2d(padded, inputs[rank]["w"].float(), stride=(2, 1)).half()}


if __name__ == "__main__":
    flowverify.record(convolve, Path(__file__).with_suffix(""), inputs=make_inputs, golden=reference, stages="all")
