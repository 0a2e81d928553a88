"""Tests as a PyPTO project writes them, for a device. test_dropin.py runs them under `--flowverify`."""

import contextlib
import copy
import multiprocessing
import os
import subprocess
import sys

import pypto
import pytest
import torch
import torch_npu

OLD_FRONT_END = {"new_ir": False} if hasattr(pypto, "pil") else {}
DEVICE = "npu:0"


@pypto.frontend.jit(**OLD_FRONT_END)
def scale(x: pypto.Tensor([pypto.DYNAMIC, 16]), y: pypto.Tensor([pypto.DYNAMIC, 16]), factor=2.0):
    pypto.set_vec_tile_shapes(1, 16)
    for row in pypto.loop(x.shape[0]):
        y[row : row + 1, :] = x[row : row + 1, :] * factor


@pypto.frontend.jit(**OLD_FRONT_END)
def last_row_wins(x: pypto.Tensor(), y: pypto.Tensor()):
    pypto.set_vec_tile_shapes(1, 16)
    for row in pypto.loop(4):
        y[0:1, :] = x[row : row + 1, :] + 0.0


def rows(count=4, dtype=torch.float32):
    return torch.randn(count, 16, dtype=dtype, device=DEVICE)


@pytest.mark.parametrize("count", [1, 3, 4])
def test_jit(count):
    torch.npu.set_device(0)
    x = rows(count, torch.bfloat16)
    y = torch.empty_like(x)
    scale(x, y)
    torch_npu.npu.synchronize()
    assert torch.equal(y.cpu(), x.cpu() * 2)


def test_other_parameters():
    x, y = rows(), rows()
    scale(x, y, factor=3.0)
    assert torch.equal(y, x * 3)
    scale(x, y, 0.5)
    assert torch.equal(y, x / 2)


def test_wrong_numbers():
    x, y = rows(), rows()
    scale(x, y)
    assert torch.equal(y, x * 3)


def test_row_that_is_never_written():
    x, y = torch.zeros(3, 16).npu(), torch.empty(4, 16, device=DEVICE)
    scale(x, y)
    assert torch.equal(y[:3], x)
    assert torch.equal(y[3].cpu(), torch.zeros(16)), "the last row"


def test_in_place():
    x = rows()
    before = x.cpu()
    scale(x, x)
    assert torch.equal(x.cpu(), before * 2)


def test_arguments_that_partly_overlap():
    x = rows(5)
    scale(x[:4], x[1:])


def test_race():
    x, y = rows(), rows()
    last_row_wins(x, y)
    assert torch.equal(y[0], x[3])


def test_race_that_is_caught():
    with contextlib.suppress(Exception):
        last_row_wins(rows(), rows())


def add_block(name):
    x, y = pypto.tensor([4, 16], pypto.DT_FP32), pypto.tensor([4, 16], pypto.DT_FP32)
    with pypto.function(name, x, y):
        print("tracing the block")
        for _ in pypto.loop(1):
            pypto.set_vec_tile_shapes(2, 16)
            y[:] = x + 1.0


def test_function(capfd):
    pypto.runtime._device_init()
    add_block("ADD")
    assert capfd.readouterr().out.count("tracing the block") == 1
    for _ in range(2):
        x, y = torch.randn(4, 16), torch.zeros(4, 16)
        pypto.runtime._device_run_once_data_from_host(pypto.from_torch(x.clone()), pypto.from_torch(y))
        assert torch.equal(y, x + 1)
    pypto.runtime._device_fini()


@pytest.mark.parametrize("name", ["FIRST", "SECOND"])
def test_function_that_expects_a_new_process(name):
    add_block(name)
    x, y = torch.randn(4, 16), torch.zeros(4, 16)
    pypto.runtime._device_run_once_data_from_host(pypto.from_torch(x), pypto.from_torch(y))
    assert torch.equal(y, x + 1)


@pytest.mark.parametrize("addend", [1, 2])
def test_function_with_pyptos_goldens(addend):
    pypto.runtime._device_init()
    x, y = torch.randn(4, 16), torch.zeros(4, 16)
    with pypto.options("verifying", verify_options={"enable_pass_verify": True}):
        pypto.set_verify_golden_data([x, y], [None, x + addend])
        add_block("ADD")


def test_jit_with_a_wrong_golden():
    x, y = rows(), rows()
    pypto.set_verify_golden_data(goldens=[None, x.cpu() * 3])
    scale(x, y)


def test_kernel_that_raises():
    @pypto.frontend.jit(**OLD_FRONT_END)
    def broken(x: pypto.Tensor()):
        pypto.set_vec_tile_shapes(no_such_name)  # noqa: F821

    with pytest.raises(Exception, match="no_such_name"):
        broken(rows())


def test_block_that_crashes():
    with pypto.function("CRASH", pypto.tensor([4, 16], pypto.DT_FP32)):
        os.abort()


def test_graph():
    x, y = rows(), torch.zeros(4, 16, device=DEVICE)
    graph = torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        scale(x, y)
        y += 1
        z = y * 10
    assert not y.any()
    x.fill_(3)
    graph.replay()
    assert z.unique().tolist() == [70]


def test_tensors_know_their_device():
    host = torch.ones(16, 16)
    moved = host.to(DEVICE)
    assert (moved.device.type, moved.is_npu, (moved + 1).device, moved.cpu().device.type) == (
        "npu",
        True,
        DEVICE,
        "cpu",
    )
    assert moved.data_ptr() not in (host.data_ptr(), moved.cpu().data_ptr())
    assert moved.npu() is moved
    assert torch.zeros(1, device=moved.device).is_npu
    assert host.to(torch.device("npu", 0), torch.int8).is_npu
    assert not torch.zeros_like(moved, device="cpu").is_npu
    blocked = torch_npu.npu_format_cast(moved, torch_npu.Format.FRACTAL_NZ)
    assert pypto.from_torch(blocked).format == pypto.TileOpFormat.TILEOP_NZ
    assert pypto.from_torch(moved).format == pypto.TileOpFormat.TILEOP_ND


def test_parameters_and_gradients_are_on_the_device_too():
    class Doubling(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            return x * 2

        @staticmethod
        def backward(context, gradient):
            result = torch.empty(gradient.shape, device=gradient.device)
            scale(gradient.contiguous(), result)
            return result

    layer = torch.nn.Linear(16, 4).to(DEVICE)
    Doubling.apply(layer.weight).sum().backward()
    for tensor in (
        layer.weight,
        layer.weight.grad,
        copy.deepcopy(layer).weight,
        torch.unravel_index(rows().argmax(), (4, 16))[0],
    ):
        assert tensor.is_npu
        assert tensor.cpu().data_ptr() != tensor.data_ptr()
    assert layer.weight.grad.unique().tolist() == [2]
    assert not torch.zeros(4, 16).copy_(layer.weight).is_npu
    assert not layer.cpu().weight.is_npu


SETTINGS = {"addend": 0.0}


@pypto.frontend.jit(**OLD_FRONT_END)
def add_global(x: pypto.Tensor(), y: pypto.Tensor()):
    pypto.set_vec_tile_shapes(4, 16)
    y[:, :] = x + SETTINGS["addend"]


@pytest.mark.parametrize("addend", [1.0, 2.0])
def test_global_that_each_test_sets(monkeypatch, addend):
    monkeypatch.setitem(SETTINGS, "addend", addend)
    x, y = rows(), rows()
    add_global(x, y)
    assert torch.equal(y, x + addend)


def test_race_in_a_child_with_its_own_environment():
    code = f"import {__name__} as own; own.test_race()"
    subprocess.run(
        [sys.executable, "-c", code],
        env={"PATH": os.environ["PATH"], "PYTHONPATH": os.pathsep.join(sys.path)},
        check=False,
    )


def test_child_that_is_killed_in_a_launch():
    @pypto.frontend.jit(**OLD_FRONT_END)
    def kills_its_caller(x: pypto.Tensor()):
        os.kill(os.getppid(), 9)

    child = multiprocessing.get_context("fork").Process(target=kills_its_caller, args=[rows()])
    child.start()
    child.join()


def test_operator_of_the_device():
    with contextlib.suppress(Exception):
        torch_npu.npu_some_fused_operator(rows())


def test_pypto_pro():
    language = pytest.importorskip("pypto_pro.language")

    @language.jit
    def other_language(x: language.Tensor):
        pass

    other_language(rows())
