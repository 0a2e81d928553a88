"""The host must not take a value to be known if something else may have changed it."""

import contextlib

import pytest

from triton_steps import N, dist, double, doubled, manifest_of, refusal, symm_mem, tl, torch, triton, verify


@triton.jit
def double_at_offset(source, base, offset, N: tl.constexpr):
    double(source, base + offset, N)


@triton.jit
def double_at_address(source, address, N: tl.constexpr):
    double(source, address.to(tl.pointer_type(tl.float32)), N)


@triton.jit
def spin(flag):
    while tl.atomic_add(flag, 0, sem="acquire") != 1:
        pass


def through_an_offset(x):
    base, target = torch.zeros_like(x), torch.zeros_like(x)
    double_at_offset[(1,)](x, base, (target.data_ptr() - base.data_ptr()) // 4, N)
    return target


def through_a_peer(x):
    target, addresses = torch.zeros_like(x), [None] * 2
    dist.all_gather_object(addresses, target.data_ptr())
    if dist.get_rank() == 0:
        double_at_address[(1,)](x + 100, addresses[1], N)
    dist.barrier()
    return target if dist.get_rank() == 1 else 2 * x


def through_a_later_call(x):
    target, flag = torch.zeros_like(x), torch.zeros(1, dtype=torch.uint32, device="cuda")
    torch.cuda.synchronize()
    spin[(1,)](flag)
    copy = target.clone()
    with torch.cuda.Stream():
        double[(1,)](x, target, N)
        symm_mem._SymmetricMemory.stream_write_value32(flag, 0, 1)
    return copy


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (through_an_offset, "the kernel double_at_offset, launched at"),
        (through_a_peer, r"rank 0 has an address of rank 1's"),
        (through_a_later_call, r"the use of `target` at test_triton_known_values.py:\d+ may overtake that stream"),
    ],
)
def test_a_hidden_write(tmp_path, write, message):
    assert verify(lambda x: {"y": write(x) + 0}, ranks=2)
    with refusal(f"reading a number.*{message}"):
        manifest_of(lambda x: {"y": x * write(x)[1].item()}, tmp_path, ranks=2)


@triton.jit
def run_assembly(TEXT: tl.constexpr):
    tl.inline_asm_elementwise(TEXT, "=r", [], dtype=tl.int32, is_pure=False, pack=1)


def test_assembly_needs_no_operand_to_write(tmp_path):
    def step(x):
        run_assembly[(1,)](f"mov.u32 $0, 0; st.global.u32 [{x.data_ptr()}], $0;")
        x[0].item()

    with refusal("the kernel run_assembly, launched at"):
        manifest_of(step, tmp_path)


def upload(wait):
    staging = torch.ones(N, pin_memory=True)
    staging.cuda(non_blocking=True)
    wait()
    staging.numpy()[0] = 2


def download(wait):
    copy = torch.ones(N, device="cuda").to("cpu", non_blocking=True)
    wait()
    assert copy.tolist() == [1] * N


def download_into(wait):
    staging = torch.zeros(2, N).pin_memory()
    staging[0].copy_(torch.ones(N, device="cuda"), non_blocking=True)
    assert staging[1].sum() == 0
    staging[0].cuda(non_blocking=True)  # The stream orders its own copies.
    wait()
    assert staging.sum() == N


@pytest.mark.parametrize("waits", [True, False])
@pytest.mark.parametrize("copy", [upload, download, download_into])
def test_the_host_must_wait_for_a_copy_that_does_not_block(tmp_path, copy, waits):
    def step(x):
        copy(torch.cuda.synchronize if waits else lambda: x[:0].cpu())

    with contextlib.nullcontext() if waits else refusal("the `non_blocking` copy at"):
        manifest_of(step, tmp_path)


@pytest.mark.parametrize("limit", [0, 1])
def test_an_assertion_on_the_device_is_checked(limit):
    def step(x):
        y = doubled(x)
        torch._assert_async((y >= limit).all())
        return {"y": y}

    assert verify(step).verdict == ("fail" if limit else "pass")


def test_a_result_whose_size_depends_on_values_makes_the_host_wait():
    def step(x):
        y = doubled(x)
        torch.ones(2, device="cuda").nonzero()
        with torch.cuda.Stream():
            z = y.clone()
        torch.cuda.synchronize()
        return {"y": z}

    assert verify(step)
