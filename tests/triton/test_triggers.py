"""A Triton recording is searched when its case gives an input a distribution."""

import pytest

pytest.importorskip("triton.language")

import torch
import torch.distributed as dist
import torch.distributed._symmetric_memory as symm_mem
import triton
import triton.language as tl

import flowverify as package

TOKENS = 16


@triton.jit
def send_chosen(chosen, next_inbox, TOKENS: tl.constexpr):
    slot = 0
    for token in range(TOKENS):
        if tl.load(chosen + token) == 1:
            tl.store(next_inbox + slot, token)
            slot += 1


def step(chosen, capacity):
    inbox = symm_mem.empty(capacity, dtype=torch.int32, device="cuda")
    handle = symm_mem.rendezvous(inbox, dist.group.WORLD)
    right = (handle.rank + 1) % handle.world_size
    send_chosen[(1,)](chosen, handle.get_buffer(right, [capacity], torch.int32), TOKENS)
    return {"y": chosen + 1}


@pytest.mark.parametrize(("capacity", "verdict"), [(TOKENS, "pass"), (TOKENS - 1, "fail")])
def test_an_inbox_must_have_room_for_every_token(flowverify, tmp_path, capacity, verdict):
    package.record(
        step,
        tmp_path / "send",
        ranks=2,
        params={"capacity": capacity},
        inputs=lambda rank: {"chosen": (torch.arange(TOKENS, dtype=torch.int32) + rank) % 2},
        golden=lambda rank, inputs: {"y": inputs[rank]["chosen"] + 1},
        stages=["canonicalizer"],
    )
    (tmp_path / "case.toml").write_text("triton = 'send'\ninputs.chosen = { high = 2 }")
    assert flowverify.verify("case.toml", "--explore", 0).status == 0
    case = flowverify.verify("case.toml").cases["case"]
    assert case["verdict"] == verdict
    assert case["exploration"]["runs"] > 0
