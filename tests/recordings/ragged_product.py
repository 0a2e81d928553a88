"""A little of all that the CSV files must describe. Run this file to record it into ragged_product.tar.xz again."""

import tarfile
import tempfile
from pathlib import Path

import pypto
import torch
from on_chip import anonymous

import flowverify

ROWS, BLOCK, DEPTH, COLUMNS = 24, 16, 64, 32


@pypto.frontend.jit()
def ragged_product(
    a: pypto.Tensor([pypto.DYNAMIC, DEPTH]), b: pypto.Tensor(), y: pypto.Tensor([pypto.DYNAMIC, COLUMNS])
):
    """The last block of rows is half valid. Each product is the atomic sum of two parts, and then has two tiles."""
    for i in pypto.loop((a.shape[0] + BLOCK - 1) // BLOCK, idx_name="i"):
        valid = (a.shape[0] - i * BLOCK).min(BLOCK)
        rows = pypto.view(a, [BLOCK, DEPTH], [i * BLOCK, 0], valid_shape=[valid, DEPTH])
        pypto.set_cube_tile_shapes([BLOCK, BLOCK], [32, 32], [COLUMNS, COLUMNS], True)
        product = pypto.matmul(rows, b, pypto.DT_INT32)
        pypto.set_vec_tile_shapes(BLOCK, COLUMNS // 2)
        scaled = pypto.cast(product, pypto.DT_FP32) * 0.5
        pypto.assemble(pypto.cast(scaled, pypto.DT_FP16), [i * BLOCK, 0], y)


if __name__ == "__main__":
    generator = torch.Generator().manual_seed(0)
    a = torch.randint(-4, 5, (ROWS, DEPTH), generator=generator, dtype=torch.int8)
    b = torch.randint(-4, 5, (DEPTH, COLUMNS), generator=generator, dtype=torch.int8)
    golden = {"y": (a.float() @ b.float() * 0.5).half()}
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(Path(__file__).with_suffix(".tar.xz"), "w:xz") as tar:
        folder = Path(scratch) / "ragged_product"
        flowverify.record(ragged_product, folder, inputs=[{"a": a, "b": b}], golden=[golden], stages="all")
        tar.add(folder, folder.name, filter=anonymous)
