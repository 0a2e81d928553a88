"""What a recording holds of Triton kernels: their stages, their arguments, and the configurations that are chosen."""

import json
import re
import struct
import subprocess
import sys
from types import SimpleNamespace

import pytest

import flowverify

torch = pytest.importorskip("torch")
triton = pytest.importorskip("triton")
tl = triton.language
TensorDescriptor = pytest.importorskip("triton.tools.tensor_descriptor").TensorDescriptor
nvshmem = pytest.importorskip("torch.distributed._symmetric_memory._nvshmem_triton")

OFFSET = tl.constexpr(0)


@pytest.fixture
def record(tmp_path):
    def record(step, ranks=1, **options):
        folder = flowverify.record(
            step, tmp_path / "recording", ranks=ranks, inputs=lambda rank: {"x": torch.arange(64.0)}, **options
        )
        manifest = json.loads((folder / "triton.json").read_text())
        launches = [[step for step in steps if step["op"] == "launch"] for steps in manifest["launches"][0]["steps"]]

        def text(launch, stage=0):
            return (folder / manifest["kernels"][launch["kernel"]]["stages"][stage]).read_text()

        addresses = {each["name"]: each["address"] for each in manifest["allocations"] if each["rank"] == 0}
        return SimpleNamespace(manifest=manifest, launches=launches, text=text, addresses=addresses)

    return record


@triton.jit
def shift(source, target, block: tl.constexpr):
    at = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(target + at, tl.load(source + at) + OFFSET)


def shift_step(x):
    y = torch.empty_like(x)
    shift[(2,)](x, y, 32)
    return {"y": y}


@pytest.mark.parametrize("target", ["cuda:80", "cuda:90", "hip:gfx942"])
def test_each_pass_leaves_a_stage_in_generic_form(record, target):
    recording = record(shift_step, target=target)
    stages, (launch,) = recording.manifest["stages"], recording.launches[0]
    (kernel,) = recording.manifest["kernels"]
    assert stages[:2] == ["source", "inliner"]
    assert {"canonicalizer", "canonicalizer_2", "coalesce"} <= set(stages)
    assert len(set(stages)) == len(stages) == len(kernel["stages"]) > len(set(kernel["stages"]))
    assert kernel["threads_in_warp"] == (64 if target.startswith("hip") else 32)
    for stage in range(len(stages)):
        assert '"builtin.module"() ({' in recording.text(launch, stage)
        assert f'loc("{__file__}":' in recording.text(launch, stage)
    assert f'ttg.target = "{target}"' in recording.text(launch, -1)


def test_stages_can_be_chosen(record):
    last = record(shift_step).manifest["stages"][-1]
    assert record(shift_step, stages="first").manifest["stages"] == ["source"]
    assert record(shift_step, stages="quick").manifest["stages"] == ["source", last]
    assert record(shift_step, stages=["coalesce", "cse"]).manifest["stages"] == ["source", "cse", "coalesce"]
    with pytest.raises(flowverify.Error, match="there is no stage csee; the stages are source, inliner"):
        record(shift_step, stages=["csee"])
    with pytest.raises(flowverify.Error, match='like "cuda:90"'):
        record(shift_step, target="sm90")


def test_a_pass_that_options_leave_out_is_still_a_stage(record):
    def step(x):
        for depth in (1, 2):
            shift[(1,)](x, torch.empty_like(x), 64, num_stages=depth)
        return {"x": x}

    manifest = record(step, target="hip:gfx942").manifest
    assert {len(kernel["stages"]) for kernel in manifest["kernels"]} == {len(manifest["stages"])}


def test_ranks_share_a_kernel_only_if_it_is_the_same(record):
    def step(x):
        globals()["OFFSET"] = tl.constexpr(700 + torch.distributed.get_rank() // 2)
        return shift_step(x)

    recording = record(step, ranks=3)
    first, second, third = (launches[0] for launches in recording.launches)
    assert first["kernel"] == second["kernel"] != third["kernel"]
    assert "7.010000e+02" in recording.text(third)


def test_tritons_cache_is_left_alone(record, tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))
    record(shift_step)
    assert not list((tmp_path / "cache").rglob("*"))


@pytest.mark.parametrize("target", ["cuda:90", "hip:gfx942"])
def test_barriers_around_atomics_are_those_of_the_release(record, target):
    expected = triton.__version__.startswith("3.9.")
    manifest = record(shift_step, target=target).manifest
    assert (manifest["barrier_before_release"], manifest["barrier_after_acquire"]) == (expected, expected)


@triton.jit
def takes_all(pointer, pair, one, nothing, negative, address, single, double: tl.float64, flag, size: tl.constexpr):
    tl.store(pointer, tl.load(pair[0]) + single)


def test_arguments_are_those_of_the_irs_parameters(record):
    def step(x):
        y = torch.zeros_like(x)
        takes_all[lambda meta: (meta["size"], 3)](y[1:], (x, (5, 1)), 1, None, -3, 2**40, 1.5, 0.1, True, size=2)
        return {"y": y}

    recording = record(step)
    (launch,), at = recording.launches[0], recording.addresses
    double = struct.unpack("q", struct.pack("d", 0.1))[0]
    assert launch["grid"] == [2, 3, 1]
    assert launch["arguments"] == [at["y"] + 4, at["x"], 5, -3, 2**40, 0x3FC00000, double, 1]
    assert "(!tt.ptr<f32>, !tt.ptr<f32>, i32, i32, i64, f32, f64, i1) -> ()" in recording.text(launch)
    # Only the second pointer is aligned.
    assert "arg_attrs = [{}, {tt.divisibility = 16" in recording.text(launch)


@triton.jit
def clear_tile(descriptor):
    descriptor.store([0, 0], tl.zeros((4, 4), tl.float32))


def test_a_descriptor_is_a_view_with_its_sizes_and_strides(record):
    def step(x):
        clear_tile[(1,)](TensorDescriptor.from_tensor(x.view(4, 16)[:, 4:12], [4, 4]))
        return {"y": x}

    recording = record(step)
    view = {"address": recording.addresses["x"] + 16, "type": "f32", "shape": [4, 8], "strides": [16, 1]}
    assert recording.launches[0][0]["arguments"] == [{"view": view, "padding": "zero"}, 4, 8, 16, 1]


def test_the_ways_to_launch(record):
    def step(x):
        y, seen = torch.empty_like(x), []
        shift.add_pre_run_hook(lambda *args, **kwargs: seen.append(len(args)))
        triton.set_allocator(lambda size, alignment, stream: torch.empty(size, device="cuda"))
        shift[(0,)](x, y, 64)
        assert seen == [3]
        triton.heuristics({"block": lambda args: args["source"].numel()})(shift)[(1,)](x, y, launch_pdl=True)
        shift[(1,)](triton.reinterpret(x, tl.int32), triton.reinterpret(y, tl.int32), 64, num_warps=2)
        compiled = shift.warmup(torch.float32, torch.float32, 16, grid=(1,))
        assert compiled.name == "shift"
        assert compiled.n_regs > 0
        side = torch.cuda.Stream()
        compiled[(4, 1, 1)](x, y, 16, stream=side.cuda_stream)
        types = {"source": "*fp32", "target": "*fp32", "block": "constexpr"}
        triton.compile(triton.compiler.ASTSource(shift, types, {"block": 8}))[(8, 1, 1)](x, y, 8)
        return {"y": y}

    recording = record(step)
    overlapping, reinterpreted, warmed, ahead_of_time = recording.launches[0]
    assert overlapping["overlaps"]
    assert "tensor<64xf32>" in recording.text(overlapping)
    assert "overlaps" not in reinterpreted
    assert "!tt.ptr<i32>" in recording.text(reinterpreted)
    assert recording.manifest["kernels"][reinterpreted["kernel"]]["warps"] == 2
    assert "tensor<8xf32>" in recording.text(ahead_of_time)
    assert warmed["grid"] == [4, 1, 1]
    assert warmed["stream"] != overlapping["stream"]
    assert any("32 registers" in note for note in recording.manifest["notes"])


@triton.jit
def misspelt(x):
    tl.store(x, tl.lood(x))


@triton.jit
def calls_misspelt(x):
    misspelt(x)


@pytest.mark.parametrize(
    ("launch", "message"),
    [
        (lambda x: calls_misspelt[(1,)](x), r"(?s)cannot compile the kernel calls_misspelt.*no attribute 'lood'"),
        (lambda x: shift[(2,)](x, x, 32, num_ctas=2), "num_ctas=2"),
        (
            lambda x: shift[(1,)](x, torch.zeros(64, device="cpu"), 64),
            "target of the kernel shift is a tensor on the CPU",
        ),
        (lambda x: shift[(64 / 32,)](x, x, 32), "must be integers"),
        (lambda x: shift[(1, 2**16)](x, x, 32), "a GPU takes sizes"),
    ],
)
def test_what_cannot_be_launched_is_named(record, launch, message):
    with pytest.raises(flowverify.Error, match=message):
        record(lambda x: (launch(x), {"y": x})[1])


def test_gluon_is_refused(record):
    gluon = pytest.importorskip("triton.experimental.gluon")

    @gluon.jit
    def nothing(x):
        pass

    with pytest.raises(flowverify.Error, match="Gluon"):
        record(lambda x: (nothing[(1,)](x), {"y": x})[1])


@triton.jit
def writes(first, second, count, how: tl.constexpr):
    if how == "loop":
        for _ in range(count):
            tl.store(second, tl.load(first))
            first += 1
            second += 1
    if how == "swap":
        while count > 0:
            tl.store(second, 1)
            first, second = second, first
            count -= 1
    if how == "branch":
        chosen = second
        if count > 2:
            chosen = first + tl.load(second).to(tl.int32)
        tl.atomic_add(chosen, 1)
    if how == "integer":
        tl.store((first.to(tl.int64) + 4).to(first.dtype), 1)
    if how == "table":
        tl.store(tl.load(second.to(tl.pointer_type(tl.int64))).to(first.dtype), 1)


@pytest.mark.parametrize(
    ("how", "takes_address", "is_written"),
    [
        ("loop", True, False),
        ("swap", False, True),
        ("branch", False, True),
        ("integer", False, True),
        ("table", False, False),
        ("table", True, True),
    ],
)
def test_the_host_reads_only_what_no_kernel_may_have_written(record, how, takes_address, is_written):
    def step(x):
        if takes_address:
            x.data_ptr()
        writes[(1,)](x, torch.zeros_like(x), 3, how)
        assert x[5].item() == 5
        return {"y": x}

    if is_written:
        with pytest.raises(flowverify.Error, match=r"the kernel writes, launched at .* may have written it"):
            record(step)
    else:
        assert len(record(step).launches[0]) == 1


@nvshmem.requires_nvshmem
@triton.jit
def pass_on(inbox, data, signal, count):
    peer = (nvshmem.my_pe() + 1) % nvshmem.n_pes()
    nvshmem.putmem_signal_block(inbox, data, count * 4, signal, count, 0, peer)
    nvshmem.signal_wait_until(signal, 0, count)
    nvshmem.quiet()


def test_nvshmem_wrappers_are_calls_by_name(record):
    def step(x):
        symmetric = torch.distributed._symmetric_memory
        inbox = symmetric.empty(64, dtype=torch.float32, device="cuda")
        signal = symmetric.empty(1, dtype=torch.int64, device="cuda")
        pass_on[(1,)](inbox, x, signal, 64)
        return {"y": inbox}

    recording = record(step, ranks=2)
    symbols = re.findall(r'symbol = "nvshmemx?_(\w+)"', recording.text(recording.launches[0][0], -1))
    assert symbols == ["my_pe", "n_pes", "putmem_signal_block", "signal_wait_until", "quiet"]


def run_python(code, root):
    subprocess.run([sys.executable, "-c", code], check=True, cwd=root / "python/src")


def test_nvshmem_wrappers_may_be_imported_first(root):
    run_python(f"import {nvshmem.__name__} as wrappers, flowverify; wrappers.put", root)


def test_importing_the_package_imports_no_compiler(root):
    run_python("import sys, flowverify; assert not {'torch', 'triton', 'iris'} & set(sys.modules)", root)
