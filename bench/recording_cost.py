"""A pytest plugin that times `flowverify.verify` beside PyPTO's compile alone, for each `jit` launch of any tests:

    PYTHONPATH=bench pytest --flowverify -p recording_cost -s TESTS

Both start from a process that has imported PyPTO. The compile stops before code generation, which needs CANN.
"""

import multiprocessing
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from typing import Any

import pytest

import flowverify
from flowverify._pypto import isolation, native

REPEATS = 5
AT_MOST = 3


@pytest.fixture(autouse=True)
def timed_launches(monkeypatch: pytest.MonkeyPatch) -> None:
    import pypto
    import torch

    # Ranks that are forked inherit the timing, and cannot inherit a pool of threads.
    torch.set_num_threads(1)
    multiprocessing.set_start_method("fork", force=True)
    monkeypatch.setattr(multiprocessing, "set_start_method", lambda *_, **__: None)
    wrapper = pypto.frontend.parser.entry.JitCallableWrapper
    launch = wrapper.__call__

    def measure_and_launch(jit: Any, *arguments: Any, **named: Any) -> None:
        tensors, params, annotations = jit._parse_call_args(arguments, named)
        inputs = [{annotation.name: tensor.cpu() for annotation, tensor in zip(annotations, tensors, strict=True)}]
        distributed = torch.distributed.is_initialized()
        if distributed:
            own, inputs = inputs[0], inputs * torch.distributed.get_world_size()
            torch.distributed.all_gather_object(inputs, own)
        if not distributed or torch.distributed.get_rank() == 0:
            measure(jit, inputs, params)
        if distributed:
            torch.distributed.barrier()
        launch(jit, *arguments, **named)

    monkeypatch.setattr(wrapper, "__call__", measure_and_launch)


def measure(jit: Any, inputs: list[dict[str, Any]], params: dict[str, Any]) -> None:
    def verify() -> None:
        assert flowverify.verify(jit, ranks=len(inputs), inputs=inputs, params=params, options=["--protocol-only"])

    def compile_alone() -> float:
        native.stop_compiler_threads()
        with tempfile.TemporaryDirectory() as scratch:
            return float(isolation.in_child(lambda: compile_here(jit, list(inputs[0].values()), params, scratch)))

    pairs = [(seconds_of(verify), compile_alone()) for _ in range(REPEATS)]
    figure, baseline = map(statistics.median, zip(*pairs, strict=True))
    work = f"{jit.__name__} on {len(inputs)} ranks"
    missed = "" if figure <= AT_MOST * baseline else "  MISSED"
    print(f"\n{work:56}{figure:9.2f}{baseline:9.2f} s{figure / baseline:7.2f}  <= {AT_MOST}{missed}", flush=True)


def compile_here(jit: Any, tensors: list[Any], params: dict[str, Any], scratch: str) -> float:
    import pypto

    os.chdir(scratch)
    jit.kwargs = params
    jit._host_options = (jit._host_options or {}) | {"compile_stage": pypto.CompStage.EXECUTE_GRAPH}
    with pypto.options("jit_scope"):
        jit._set_config_option()
        pypto.pypto_impl.DeviceInit()
        return seconds_of(lambda: jit.compile(tensors, jit._cached_signature[0]))


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
