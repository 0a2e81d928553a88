"""Ten times the stages, on a Triton recording that is written here so that no two stages are the same."""

import json
import random
import struct
import tempfile
from array import array
from collections.abc import Iterator
from pathlib import Path

from jobs import Job, Row, costs

RANKS = 4
BLOCK = 4096
BLOCKS = 256
ELEMENTS = BLOCK * BLOCKS


def kernel(gain: float) -> str:
    """`y = x * gain`, as Triton's compiler would print it."""
    indices, pointers, values = (f"tensor<{BLOCK}x{element}>" for element in ("i32", "!tt.ptr<f32>", "f32"))
    lines = [
        '%block = "tt.get_program_id"() <{axis = 0 : i32}> : () -> i32',
        f'%size = "arith.constant"() <{{value = {BLOCK} : i32}}> : () -> i32',
        '%first = "arith.muli"(%block, %size) : (i32, i32) -> i32',
        f'%lanes = "tt.make_range"() <{{end = {BLOCK} : i32, start = 0 : i32}}> : () -> {indices}',
    ]
    for name in "xy":
        lines += [
            f'%{name}1 = "tt.addptr"(%{name}, %first) : (!tt.ptr<f32>, i32) -> !tt.ptr<f32>',
            f'%{name}2 = "tt.splat"(%{name}1) : (!tt.ptr<f32>) -> {pointers}',
            f'%{name}3 = "tt.addptr"(%{name}2, %lanes) : ({pointers}, {indices}) -> {pointers}',
        ]
    lines += [
        f'%old = "tt.load"(%x3) <{{operandSegmentSizes = array<i32: 1, 0, 0>}}> : ({pointers}) -> {values}',
        f'%gain = "arith.constant"() <{{value = dense<{gain:.9e}> : {values}}}> : () -> {values}',
        f'%new = "arith.mulf"(%old, %gain) : ({values}, {values}) -> {values}',
        f'"tt.store"(%y3, %new) : ({pointers}, {values}) -> ()',
        '"tt.return"() : () -> ()',
    ]
    body = "".join(f'    {line} loc("scale.py":{number}:1)\n' for number, line in enumerate(lines, 1))
    return (
        '"builtin.module"() ({\n  "tt.func"() <{function_type = (!tt.ptr<f32>, !tt.ptr<f32>) -> (), sym_name = "scale",'
        f' sym_visibility = "public"}}> ({{\n  ^bb0(%x: !tt.ptr<f32>, %y: !tt.ptr<f32>):\n{body}'
        "  }) : () -> ()\n}) : () -> ()\n"
    )


def write_data(file: Path, seed: int) -> None:
    """Without NumPy, since a job inherits the peak memory of this process."""
    draw = random.Random(seed)
    x = array("f", (draw.random() for _ in range(ELEMENTS))).tobytes()
    tensors = {"input/x": x, "input/y": bytes(len(x)), "golden/y": x}
    places = {
        name: {"dtype": "F32", "shape": [ELEMENTS], "data_offsets": [position * len(x), (position + 1) * len(x)]}
        for position, name in enumerate(tensors)
    }
    header = json.dumps(places).encode()
    with file.open("wb") as stream:
        stream.writelines([struct.pack("<Q", len(header)), header, *tensors.values()])


def write_recording(folder: Path, stages: int) -> Path:
    """Each stage's gain is one rounding more than the last one's, so its output has other bits and still passes."""
    folder.mkdir()
    files = [f"{stage}.mlir" for stage in range(stages)]
    for stage, file in enumerate(files):
        (folder / file).write_text(kernel(1 + stage * 2**-23))
    allocations, steps = [], []
    for rank in range(RANKS):
        write_data(folder / f"{rank}.safetensors", rank)
        x, y = ({"address": (rank << 48) + (place << 40), "type": "f32", "shape": [ELEMENTS]} for place in (1, 2))
        allocations += [{"name": "x", "rank": rank, **x}, {"name": "y", "rank": rank, **y}]
        own: list[dict[str, object]] = [
            {"op": "input", "argument": "x", "to": {**x, "strides": [1]}},
            {"op": "launch", "kernel": 0, "grid": [BLOCKS, 1, 1], "arguments": [x["address"], y["address"]]},
            {"op": "output", "argument": "y", "from": {**y, "strides": [1]}},
        ]
        steps.append([{**step, "stream": 0, "where": [["scale.py", 1]]} for step in own])
    manifest = {
        "format": "flowverify-triton",
        "version": 1,
        "producer": "bench",
        "target": "cuda:90",
        "name": "scale",
        "ranks": RANKS,
        "barrier_before_release": True,
        "barrier_after_acquire": True,
        "arguments": [{"name": "x"}, {"name": "y", "output": True, "tolerance": {"rtol": 1e-3}}],
        "stages": ["source", *(f"pass_{stage}" for stage in range(1, stages))],
        "kernels": [{"name": "scale", "warps": 4, "threads_in_warp": 32, "stages": files}],
        "allocations": allocations,
        "multicasts": [],
        "rank_stride": 1 << 48,
        "streams": [["host"]] * RANKS,
        "launches": [{"data": [f"{rank}.safetensors" for rank in range(RANKS)], "steps": steps}],
        "sources": {"scale.py": {"name": "scale.py"}},
    }
    (folder / "triton.json").write_text(json.dumps(manifest))
    return folder


def stages(build: Path) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        recordings = [write_recording(Path(folder) / str(count), count) for count in (10, 100)]
        usual, larger = costs(*(Job(RANKS, [build / "flowverify-dist", recording]) for recording in recordings))
    yield Row("ten times the stages, time", larger.seconds, usual.seconds, "s", 12)
    yield Row("ten times the stages, memory", larger.megabytes, usual.megabytes, "MB", 1.2)
