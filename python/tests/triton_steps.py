"""A small kernel and its data, for the tests of the Triton recorder."""

import json
import re
from contextlib import contextmanager

import pytest

import flowverify

torch = pytest.importorskip("torch")
triton = pytest.importorskip("triton")
tl = triton.language
dist = pytest.importorskip("torch.distributed")
symm_mem = pytest.importorskip("torch.distributed._symmetric_memory")

N = 16


@triton.jit
def double(source, target, N: tl.constexpr):
    offsets = tl.arange(0, N)
    tl.store(target + offsets, 2 * tl.load(source + offsets))


def doubled(x):
    result = torch.empty_like(x)
    double[(1,)](x, result, N)
    return result


def inputs(rank):
    return {"x": torch.arange(N, dtype=torch.float32) + 100 * rank}


def twice(rank, given):
    return {"y": 2 * given[rank]["x"]}


def manifest_of(step, folder, ranks=1, **named):
    flowverify.record(step, folder, ranks=ranks, stages="first", **{"inputs": inputs} | named)
    return json.loads((folder / "triton.json").read_text())


def verify(step, ranks=1, golden=twice, **named):
    return flowverify.verify(step, ranks=ranks, golden=golden, stages="first", **{"inputs": inputs} | named)


@contextmanager
def refusal(pattern):
    """The lines of source in a traceback are left out, since a test's own line may hold the pattern."""
    with pytest.raises(flowverify.Error) as caught:
        yield
    message = re.sub(r"(?m)^    .*", "", str(caught.value))
    assert re.search(pattern, message), message


def kinds(result):
    return {finding.kind for finding in result.findings}
