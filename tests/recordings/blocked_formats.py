"""A convolution on chip 2201, whose operands InferTensorFormat turns into blocks. Run this file to record it again."""

import json
from pathlib import Path

import pypto
from convolution import L0, L1, make_inputs, reference

import flowverify

STAGES_KEPT = 3


@pypto.frontend.jit
def convolve(x: pypto.Tensor(), w: pypto.Tensor(), y: pypto.Tensor()):
    pypto.set_conv_tile_shapes(L1, L0)
    pypto.set_vec_tile_shapes(16, 16, 16, 16)
    y.move(pypto.conv(x, w, pypto.DT_FP16, [2, 1], [1, 0, 1, 1], [1, 1], extend_params={}))


def drop_later_stages(folder):
    """They are large, and no test needs them."""
    manifest = json.loads((folder / "recording.json").read_text())
    for stage in manifest["stages"][STAGES_KEPT:]:
        (folder / stage["file"]).unlink()
    del manifest["stages"][STAGES_KEPT:]
    (folder / "recording.json").write_text(json.dumps(manifest))


if __name__ == "__main__":
    flowverify.record(convolve, Path(__file__).with_suffix(""), inputs=make_inputs, golden=reference, stages="all")
    drop_later_stages(Path(__file__).with_suffix(""))
