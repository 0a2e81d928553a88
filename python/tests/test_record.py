"""Recording with a real PyPTO."""

import json
import math
import runpy
from pathlib import Path

import pytest

import flowverify

pytest.importorskip("pypto.frontend")  # Plain "pypto" is also a folder of the C++ tests.
pypto = pytest.importorskip("pypto")
torch = pytest.importorskip("torch")
dist = pypto.distributed
SHAPE = [2, 8]


def rotation(decorator):
    @decorator
    def rotate(x: pypto.Tensor(), y: pypto.Tensor(), group, size):
        inbox = dist.create_shmem_tensor(group, size, x.dtype, SHAPE)
        me = dist.my_symbolic_pe(group)
        for _ in pypto.loop(1, name="ROTATE", idx_name="i"):
            pypto.set_vec_tile_shapes(*SHAPE)
            sent = dist.shmem_put(x, [0, 0], inbox, (me + 1) % size, pred=[x])
            arrived = dist.shmem_barrier_all(inbox, pred=[sent])
            y[:, :] = dist.shmem_get(inbox, me, pred=[arrived])

    return rotate


def doubling(decorator):
    @decorator
    def double(x: pypto.Tensor([pypto.DYNAMIC, 8]), y: pypto.Tensor([pypto.DYNAMIC, 8])):
        pypto.set_vec_tile_shapes(1, 8)
        for i in pypto.loop(x.shape[0], name="ROWS", idx_name="i"):
            y[i : i + 1, :] = x[i : i + 1, :]
        for j in pypto.loop(x.shape[0], name="ROWS", idx_name="j", submit_before_loop=True):
            y[j : j + 1, :] = x[j : j + 1, :] * 2.0

    return double


def make_inputs(rank):
    return {"x": torch.randn(SHAPE, generator=torch.Generator().manual_seed(rank))}


def rotated(rank, inputs):
    return {"y": inputs[rank - 1]["x"]}


def doubled(rank, inputs):
    return {"y": inputs[rank]["x"] * 2}


def manifest(folder):
    return json.loads((folder / "recording.json").read_text())


def loops(steps):
    for step in steps:
        if "for" in step:
            yield step
            yield from loops(step["body"])


# Alone, PyPTO allows a process two groups, each of one size.
@pytest.mark.parametrize(("group", "ranks"), [("a", 2), ("a", 3), ("b", 2), ("c", 2)])
def test_one_process_verifies_kernels_of_many_groups_and_sizes(jit, group, ranks):
    params = {"group": group, "size": ranks}
    result = flowverify.verify(rotation(jit()), ranks=ranks, inputs=make_inputs, golden=rotated, params=params)
    assert result.passed, result


def test_shared_memory_under_the_new_front_end_is_refused(jit, tmp_path):
    params = {"group": "g", "size": 2}
    with pytest.raises(flowverify.Error, match="nothing calls it; a kernel with shared memory needs new_ir=False"):
        flowverify.record(rotation(jit(True)), tmp_path, ranks=2, inputs=make_inputs, golden=rotated, params=params)


@pytest.mark.parametrize("new_ir", [False, True])
def test_only_the_loop_that_asks_is_a_barrier(jit, tmp_path, new_ir):
    flowverify.record(doubling(jit(new_ir)), tmp_path, inputs=make_inputs, golden=doubled)
    barriers = [loop["for"] for loop in loops(manifest(tmp_path)["control"]) if loop.get("barrier")]
    assert [index.removeprefix("loop_idx_") for index in barriers] == ["j"]


def test_ranks_may_differ_along_a_dynamic_axis(jit):
    result = flowverify.verify(doubling(jit()), ranks=2, inputs=lambda r: {"x": torch.ones(r + 1, 8)}, golden=doubled)
    assert result.passed, result
    assert [result.case().stage().output("y", rank).shape for rank in (0, 1)] == [(1, 8), (2, 8)]


def test_the_chip_is_chosen_for_each_call(jit, tmp_path):
    def architecture(chip):
        flowverify.record(doubling(jit()), tmp_path, inputs=make_inputs, golden=doubled, chip=chip)
        return manifest(tmp_path)["chip"]["arch"]

    assert architecture("Ascend910") == 2201
    if hasattr(pypto, "pil"):
        assert architecture(950) == 3510
    else:
        with pytest.raises(flowverify.Error, match=r"no description of the chip 3510; that needs PyPTO 0\.2\.1"):
            architecture(950)


def test_constants_that_pypto_does_not_dump():
    @pypto.frontend.jit
    def mask(x: pypto.Tensor(), y: pypto.Tensor()):
        pypto.set_vec_tile_shapes(*SHAPE)
        y[:, :] = pypto.where(pypto.gt(x, -0.5), 1e-9, -math.inf)

    def reference(rank, inputs):
        return {"y": torch.where(inputs[rank]["x"] > -0.5, 1e-9, -math.inf)}

    result = flowverify.verify(mask, ranks=1, inputs=make_inputs, golden=reference, rtol=0, atol=0)
    assert result.passed, result


def test_nothing_is_left_changed(jit, tmp_path, monkeypatch):
    def state():
        bindings = pypto.pypto_impl
        dumping = bindings.GetPassDefaultConfig(bindings.KEY_DUMP_GRAPH, False)
        return Path.cwd(), dumping, pypto.get_host_options(), bindings.ShmemPut, vars(kernel).copy()

    monkeypatch.chdir(tmp_path)
    kernel = doubling(jit())
    before = state()
    flowverify.record(kernel, "out", inputs=make_inputs, golden=doubled)
    assert state() == before
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert str(Path(__file__).parent) not in (tmp_path / "out/stages/00_tensor_graph.json").read_text()
    assert (tmp_path / "out/sources/test_record.py").read_text() == Path(__file__).read_text()


@pytest.mark.parametrize("new_ir", [False, True])
def test_recording_after_pypto_has_compiled_in_this_process(jit, tmp_path, monkeypatch, new_ir):
    def compile_here():
        x, y = pypto.tensor(SHAPE, pypto.DT_FP32, "x"), pypto.tensor(SHAPE, pypto.DT_FP32, "y")
        with pypto.options("scope"):
            pypto.set_host_options(compile_stage=pypto.CompStage.EXECUTE_GRAPH)
            pypto.pypto_impl.DeviceInit()
            with pypto.function("EARLIER", x, y):
                pypto.set_vec_tile_shapes(*SHAPE)
                y[:] = x + x

    monkeypatch.chdir(tmp_path)
    compile_here()
    assert flowverify.verify(doubling(jit(new_ir)), ranks=1, inputs=make_inputs, golden=doubled)


def test_a_recording_is_replaced_but_other_files_are_not(jit, tmp_path):
    flowverify.record(doubling(jit()), tmp_path, ranks=2, inputs=make_inputs, golden=doubled)
    (tmp_path / "notes.txt").write_text("mine")
    flowverify.record(doubling(jit()), tmp_path, ranks=1, inputs=make_inputs, golden=doubled)
    assert [path.name for path in (tmp_path / "data").iterdir()] == ["rank0.safetensors"]
    assert (tmp_path / "notes.txt").read_text() == "mine"
    with pytest.raises(flowverify.Error, match="exists and is not a recording"):
        flowverify.record(doubling(jit()), tmp_path / "data", inputs=make_inputs, golden=doubled)


def test_a_scalar_carried_by_a_loop_is_refused(jit, tmp_path):
    @jit(new_ir=True)
    def carry(x: pypto.Tensor(), y: pypto.Tensor()):
        pypto.set_vec_tile_shapes(1, 8)
        row = 0
        for i in pypto.loop(2):
            y[i : i + 1, :] = x[row : row + 1, :]
            row = row + 1

    with pytest.raises(flowverify.Error, match=r"test_record\.py:\d+: .* carries the scalar row"):
        flowverify.record(carry, tmp_path, inputs=make_inputs, golden=doubled)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"golden": None}, "neither an input nor a golden for 'y'"),
        ({"golden": [{"z": torch.ones(1)}] * 2}, "rotate has no tensor 'z', only x, y"),
        ({"inputs": lambda rank: {"x": torch.ones(2, 8), "y": torch.ones(1)}}, r"'y' is float32\[2, 8\], its input"),
        ({"inputs": lambda rank: {"x": torch.ones(2 + rank, 8)}}, "only dynamic axes may differ"),
        ({"ranks": 4}, r"gives group 'g' 2 ranks, but it would have \[0, 1, 2, 3\]"),
        ({"groups": {"h": [[0, 1]]}}, r"groups names 'h', but the kernel uses \['g'\]"),
        ({"groups": {"g": [[0, 0]]}}, "must hold each of the ranks 0 to 1 once"),
        ({"params": {}}, "(?s)could not compile.*Missing required non-tensor argument 'group'"),
    ],
)
def test_bad_arguments_leave_no_recording(jit, tmp_path, arguments, message):
    sound = {"ranks": 2, "inputs": make_inputs, "golden": rotated, "params": {"group": "g", "size": 2}}
    with pytest.raises(flowverify.Error, match=message):
        flowverify.record(rotation(jit()), tmp_path / "out", **sound | arguments)
    assert list(tmp_path.iterdir()) == []


def test_what_is_no_function_is_refused(tmp_path):
    with pytest.raises(flowverify.Error, match=r"decorated with pypto\.frontend\.jit"):
        flowverify.record(object(), tmp_path, inputs=make_inputs)


@pytest.mark.parametrize(
    "script",
    [
        "configs/recordings/ring.py",
        *(f"tests/recordings/{n}.py" for n in ("chain", "convolution", "loop_barrier", "new_front_end", "two_groups")),
    ],
)
def test_the_repositorys_recordings_can_be_made_again(jit, root, tmp_path, script):
    jit(new_ir=True)  # They choose their front end.
    source = root / script
    (tmp_path / source.name).write_text(source.read_text())
    runpy.run_path(str(tmp_path / source.name), run_name="__main__")
    made = [path for path in tmp_path.iterdir() if (path / "recording.json").exists()]
    assert made
    for fresh in made:
        kept = source.parent / fresh.name
        assert (kept / "sources" / source.name).read_text() == source.read_text()
        assert flowverify.verify(fresh).verdict == flowverify.verify(kept).verdict


def test_the_manifest_names_the_chip_and_its_memories(jit, tmp_path):
    flowverify.record(doubling(jit()), tmp_path, inputs=make_inputs, golden=doubled)
    kib = {"UB": 192, "L1": 512, "L0A": 64, "L0B": 64, "L0C": 128, "BT": 1}
    assert manifest(tmp_path)["chip"] == {"arch": 2201, "memories": {name: size * 1024 for name, size in kib.items()}}


def add_rows(x, total):
    for row in range(2):
        total = total + x[row : row + 1, :]
    return total


def unrolling(decorator):
    @decorator
    def scale_sums(x: pypto.Tensor(), y: pypto.Tensor()):
        for _ in pypto.loop(1, name="ALL"):
            pypto.set_vec_tile_shapes(1, 8)
            for half in range(2):
                total = add_rows(x, pypto.full([1, 8], 0.0, x.dtype))
                y[half : half + 1, :] = total * float(half + 1)

    return scale_sums


@pytest.mark.parametrize("new_ir", [False, True])
def test_operations_note_the_variables_of_the_loops_that_python_unrolled(jit, tmp_path, new_ir):
    for outer in range(1):  # A loop around the recorder is no part of the kernel.
        inputs = [make_inputs(outer) | {"y": torch.zeros(SHAPE)}]
        flowverify.record(unrolling(jit(new_ir)), tmp_path, inputs=inputs)
    bodies = json.loads((tmp_path / manifest(tmp_path)["stages"][0]["file"]).read_text())
    operations = [operation for (function,) in bodies.values() for operation in function["operations"]]

    def noted(opcode):
        return sorted(operation.get("unrolled", "") for operation in operations if operation["opcode"] == opcode)

    assert noted("MULS") == ["half = 0", "half = 1"]
    assert noted("ADD") == [f"half = {half}, row = {row}" for half in range(2) for row in range(2)]


@pytest.mark.parametrize("stages", ["quick", "all"])
def test_a_valid_shape_larger_than_its_view_is_no_error_once_tiling_has_cut_it(jit, stages):
    @jit()
    def invert(x: pypto.Tensor(), y: pypto.Tensor()):
        for row in pypto.loop(2):
            pypto.set_vec_tile_shapes(4, 8)
            tile = pypto.view(x, [8, 16], [row * 8, 0], valid_shape=[16 - row * 8, 16])
            pypto.assemble(pypto.rsqrt(tile), [row * 8, 0], y)

    x = torch.rand(16, 16) + 1
    result = flowverify.verify(invert, ranks=1, inputs=[{"x": x}], golden=[{"y": x.rsqrt()}], stages=stages)
    assert result.passed, result


def test_a_valid_shape_that_makes_a_copy_overrun_its_buffer_is_an_error(jit, tmp_path):
    @jit()
    def double(x: pypto.Tensor(), y: pypto.Tensor()):
        pypto.set_vec_tile_shapes(8, 16)
        pypto.assemble(pypto.view(x, [8, 16], [0, 0]) * 2.0, [0, 0], y)

    x = torch.rand(16, 16)
    flowverify.record(double, tmp_path, inputs=[{"x": x}], golden=[{"y": x[:8] * 2}])
    assert flowverify.verify(tmp_path)
    last = tmp_path / manifest(tmp_path)["stages"][-1]["file"]
    bodies = json.loads(last.read_text())
    (leaf,) = (function for body in bodies.values() for function in body[:-1])
    (copy,) = (operation for operation in leaf["operations"] if operation["opcode"] == "COPY_IN")
    copy["attr"][-4:] = [1, [0, 16], 1, [0, 16]]  # The valid extents come last.
    last.write_text(json.dumps(bodies))
    assert "out-of-bounds" in {finding.kind for finding in flowverify.verify(tmp_path).findings}


def test_tiles_of_an_index_add_may_add_to_one_row(jit):
    @jit()
    def gather_sums(total: pypto.Tensor(), rows: pypto.Tensor(), indices: pypto.Tensor()):
        pypto.set_vec_tile_shapes(2, 8)
        pypto.index_put_(total, (indices,), rows, accumulate=True)

    inputs = {"total": torch.ones(2, 8), "rows": torch.randn(6, 8), "indices": torch.tensor([0, 1, 0, 0, 1, 0]).int()}
    golden = {"total": inputs["total"].index_add(0, inputs["indices"], inputs["rows"])}
    result = flowverify.verify(gather_sums, ranks=1, inputs=[inputs], golden=[golden])
    assert result.passed, result


@pytest.mark.parametrize(
    ("stages", "options", "verdict"),
    [("quick", [], "pass"), ("first", [], "fail"), ("quick", ["--warnings-as-errors"], "fail")],
)
def test_a_race_that_the_compiler_happens_to_order_is_a_warning(jit, stages, options, verdict):
    @jit()
    def advance(x: pypto.Tensor(), y: pypto.Tensor()):
        pypto.set_vec_tile_shapes(*SHAPE)
        for _ in pypto.loop(1):
            y[:] = x * 2.0
        for _ in pypto.loop(1):
            x[:] = x + 1.0
            y[:] = y + x

    x = torch.randn(SHAPE)
    data = {"inputs": [{"x": x}], "golden": [{"x": x + 1, "y": x * 2 + (x + 1)}]}
    result = flowverify.verify(advance, ranks=1, **data, stages=stages, options=options)
    assert (result.verdict, [finding.kind for finding in result.findings]) == (verdict, ["race"])


def test_ranks_with_other_params_run_their_own_compilations(jit):
    @jit()
    def rotate(x: pypto.Tensor(), y: pypto.Tensor(), right, factor):
        inbox = dist.create_shmem_tensor("ring", 3, x.dtype, SHAPE)
        me = dist.my_symbolic_pe("ring")
        for _ in pypto.loop(1):
            pypto.set_vec_tile_shapes(*SHAPE)
            sent = dist.shmem_put(x, [0, 0], inbox, right, pred=[x])
            arrived = dist.shmem_barrier_all(inbox, pred=[sent])
            y[:, :] = dist.shmem_get(inbox, me, pred=[arrived]) * factor

    def verify(right):
        return flowverify.verify(
            rotate,
            ranks=3,
            inputs=make_inputs,
            golden=lambda rank, inputs: {"y": inputs[rank - 1]["x"] * (rank + 1)},
            params=lambda rank: {"right": right[rank], "factor": rank + 1.0},
        )

    assert verify(right=[1, 2, 0])
    assert "race" in {finding.kind for finding in verify(right=[1, 2, 1]).findings}
