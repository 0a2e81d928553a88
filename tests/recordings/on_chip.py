"""Kernels that give PyPTO's late passes real work. Run this file to record them into on_chip.tar.xz again.

PyPTO takes its chip once for each process, so the script runs itself for each chip.
"""

import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import pypto
import torch

import flowverify

TERMS = 8
LAYERS = 9


@pypto.frontend.jit()
def spills(x: pypto.Tensor(), y: pypto.Tensor()):
    """Every term is needed again once all have been summed, and together they are larger than the UB."""
    pypto.set_vec_tile_shapes(64, 128)
    pypto.set_pass_options(sg_set_scope=1)
    terms = [pypto.exp(x * (0.1 * (i + 1))) for i in range(TERMS)]
    total = sum(terms[1:], terms[0])
    shares = [term / total * float(i + 1) for i, term in enumerate(terms)]
    y[:, :] = sum(shares[1:], shares[0])
    pypto.set_pass_options(sg_set_scope=-1)


def spills_golden(x):
    terms = [torch.exp(x * (0.1 * (i + 1))) for i in range(TERMS)]
    return sum(term / sum(terms) * (i + 1) for i, term in enumerate(terms))


@pypto.frontend.jit()
def layers(x: pypto.Tensor(), w: pypto.Tensor(), y: pypto.Tensor()):
    """Each product and each activation is a leaf, and they take turns with a few places in the workspace."""
    pypto.set_cube_tile_shapes([16, 16], [16, 16], [32, 32])
    pypto.set_vec_tile_shapes(16, 32)
    h = x
    for _ in range(3):
        h = pypto.cast(pypto.matmul(h, w, pypto.DT_FP32) * 0.25, pypto.DT_FP16) + h
    y[:, :] = h


def layers_golden(x, w):
    for _ in range(3):
        x = (x.float() @ w.float() * 0.25).half() + x
    return x


@pypto.frontend.jit()
def ping_pong(x: pypto.Tensor(), w: pypto.Tensor(), y: pypto.Tensor()):
    """One mix leaf for all three cores. It hands over so often that it runs out of cross-core flags."""
    pypto.set_cube_tile_shapes([32, 32], [32, 32], [32, 32])
    pypto.set_vec_tile_shapes(16, 32)
    pypto.set_pass_options(sg_set_scope=1)
    h = x
    for _ in range(LAYERS):
        h = pypto.cast(pypto.matmul(h, w, pypto.DT_FP32) * 0.25, pypto.DT_FP16)
    y[:, :] = h
    pypto.set_pass_options(sg_set_scope=-1)


def ping_pong_golden(x, w):
    for _ in range(LAYERS):
        x = (x.float() @ w.float() * 0.25).half()
    return x


def pattern(rows, columns, period, dtype):
    """It repeats, so that it takes little room in the archive."""
    values = torch.randn(period, generator=torch.Generator().manual_seed(period))
    return values[torch.arange(rows * columns) % period].reshape(rows, columns).to(dtype)


def record(kernel, golden, folder, **inputs):
    tolerance = {"rtol": 1e-2, "atol": 1e-2} if "w" in inputs else {}
    flowverify.record(kernel, folder, inputs=[inputs], golden=[{"y": golden(**inputs)}], stages="all", **tolerance)


def record_for(chip, folder):
    if chip == "3510":
        pypto.set_codegen_options(soc_version="950PR_957x")
    half = {"x": pattern(32, 32, 251, torch.half), "w": pattern(32, 32, 509, torch.half) * 0.7}
    record(spills, spills_golden, folder / f"spills_{chip}", x=pattern(64, 128, 251, torch.float32))
    if chip == "3510":
        record(ping_pong, ping_pong_golden, folder / "ping_pong_3510", **half)
    else:
        record(layers, layers_golden, folder / "layers_2201", **half)


def anonymous(member):
    member.uid = member.gid = member.mtime = 0
    member.uname = member.gname = ""
    return member


if __name__ == "__main__" and len(sys.argv) == 3:
    record_for(sys.argv[1], Path(sys.argv[2]))
elif __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(Path(__file__).with_suffix(".tar.xz"), "w:xz") as tar:
        for name in ("2201", "3510"):
            subprocess.run([sys.executable, __file__, name, scratch], check=True)
        for recording in sorted(Path(scratch).iterdir()):
            tar.add(recording, recording.name, filter=anonymous)
