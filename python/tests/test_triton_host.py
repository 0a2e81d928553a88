"""What the recorder makes of a host function: its tensors and streams, and what it refuses."""

import itertools
import os
import threading

import pytest

import flowverify
from triton_steps import (
    N,
    dist,
    double,
    doubled,
    inputs,
    kinds,
    manifest_of,
    refusal,
    symm_mem,
    torch,
    triton,
    twice,
    verify,
)

get_rank = dist.get_rank  # The recorder must also reach a name that was bound before it started.


@pytest.fixture
def record(tmp_path):
    return lambda step, **named: manifest_of(step, tmp_path / "r", **named)


def steps_of(manifest, rank=0, launch=0):
    return manifest["launches"][launch]["steps"][rank]


def order_of(manifest):
    return [(step["op"], step["stream"], step.get("after", [])) for step in steps_of(manifest)]


def test_manifest_of_one_launch(record, tmp_path):
    def step(x):
        unused = torch.empty(3, device="cuda")  # noqa: F841
        return {"y": doubled(x)}

    manifest = record(step, ranks=2, golden=twice, tolerance={"y": {"rtol": 0}})
    assert (manifest["name"], manifest["ranks"], manifest["target"]) == ("step", 2, "cuda:90")
    assert manifest["arguments"] == [{"name": "x"}, {"name": "y", "output": True, "tolerance": {"rtol": 0}}]
    assert [(each["name"], each["rank"], each["type"], each["shape"]) for each in manifest["allocations"]] == [
        (name, rank, "f32", [N]) for rank in range(2) for name in "xy"
    ]
    assert [kernel["name"] for kernel in manifest["kernels"]] == ["double"]
    assert order_of(manifest) == [("input", 0, []), ("launch", 1, [0]), ("output", 1, [])]
    launch = steps_of(manifest, 1)[1]
    assert launch["arguments"] == [each["address"] for each in manifest["allocations"][2:]]
    copies = {file: (tmp_path / "r" / source["copy"]).read_text() for file, source in manifest["sources"].items()}
    lines = [copies[file].splitlines()[line - 1].strip() for file, line in launch["where"]]
    assert lines == ["double[(1,)](x, result, N)", 'return {"y": doubled(x)}']


def test_verdicts_of_a_function_and_of_its_recording(tmp_path):
    assert verify(lambda x: {"y": doubled(x)}, ranks=2, folder=tmp_path)
    assert flowverify.verify(tmp_path / "lambda")
    assert kinds(verify(lambda x: {"y": doubled(doubled(x))})) == {"mismatch"}


def test_an_input_may_be_returned_under_its_own_name():
    def step(x, scratch, factor):
        return {"x": x.copy_(scratch.fill_(factor) * x)}

    def with_scratch(rank):
        return inputs(rank) | {"scratch": flowverify.Unwritten(torch.empty(N))}

    golden = lambda rank, given: {"x": given[rank]["x"] * (rank + 2)}  # noqa: E731
    assert verify(step, ranks=2, inputs=with_scratch, golden=golden, params=lambda rank: {"factor": rank + 2})


def test_what_was_never_written_stays_so():
    def step(x):
        y = torch.empty_like(x)
        y[1:] = x[1:]
        return {"y": y * 2}

    assert verify(step).verdict == "fail"


def test_tensors_claim_the_gpu(record):
    def step(x):
        device = torch.device("cuda", get_rank())
        generator = torch.Generator(device="cuda").manual_seed(1)
        with torch.device("cuda"):
            layer = torch.nn.Linear(2, 2)
        made = [x, x[2:], x.view(torch.int32), x.chunk(2)[1], x.new_zeros(2), x.new_tensor([1]), layer.weight]
        made += [x.new([1]), torch.ones(2, pin_memory=True).to(device, non_blocking=True)]
        made += [torch.ones(2).cuda(), torch.ones(2).to(x), torch.ones(2).to("cuda", torch.int8), x.half()]
        made += [torch.tensor([x[0], 2], device=x.device), torch.randn(2, device=device, generator=generator)]
        made += [torch.zeros_like(torch.ones(2), device=get_rank()), torch.nn.Linear(2, 2).cuda().bias]
        assert all(each.is_cuda and each.device == device for each in made)
        assert not any(each.is_cuda for each in (x.cpu(), x.to("cpu"), torch.ones(2), torch.ones_like(x, device="cpu")))
        assert x[2:].data_ptr() == x.data_ptr() + 8 == x.untyped_storage().data_ptr() + 8
        assert torch.cuda.current_device() == device.index and torch.cuda.get_device_capability() == (9, 0)
        assert x.tolist() == inputs(get_rank())["x"].tolist() and "cuda" in repr(x)
        assert torch._C._cuda_getCurrentRawStream(0) == torch.cuda.current_stream().cuda_stream
        with torch.random.fork_rng(devices=[0]):
            dist.group.WORLD.barrier().wait()
        x.record_stream(torch.cuda.Stream())

    assert "only for these inputs" in record(step, ranks=2)["notes"][0]


def test_addresses_keep_private_memory_from_peers(record):
    def step(x):
        shared = symm_mem.empty(4 + get_rank(), dtype=torch.int32, device="cuda")
        return {"y": doubled(x), "shared": shared[:4]}

    manifest = record(step, ranks=3)
    stride, allocations = manifest["rank_stride"], manifest["allocations"]
    shared = [each["address"] for each in allocations if each["name"] == "shared"]
    assert shared == [shared[0] + rank * stride for rank in range(3)]
    offsets = sorted([shared[0], *(each["address"] % stride for each in allocations if each["name"] != "shared")])
    assert all(later - earlier >= 2**36 for earlier, later in itertools.pairwise(offsets))
    assert all(2**31 <= each["address"] < 2**56 for each in allocations)


def test_constants_are_folded_and_inputs_are_not(record):
    def step(x):
        table = torch.arange(N, device="cuda").flip(0)
        assert table[0].item() == N - 1
        return {"y": x + torch.ones_like(x), "table": table}

    manifest = record(step)
    work = [(step["op"], step.get("operation")) for step in steps_of(manifest) if step["op"] != "join"]
    assert work[1:-2] == [("input", None), ("input", None), ("fill", None), ("compute", "add")]
    assert manifest["notes"] == []


def test_events_and_waits_become_after(record):
    def step(x):
        side, done = torch.cuda.Stream(), torch.cuda.Event()
        a = doubled(x)
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            b = doubled(a)
            done.record()
            doubled(a)
        done.wait()
        doubled(b)
        torch.cuda.synchronize()
        with side:
            doubled(b)

    assert order_of(record(step)) == [
        ("input", 0, []),
        ("launch", 1, [0]),
        ("launch", 2, [1]),
        ("launch", 2, []),
        ("launch", 1, [2]),
        ("join", 0, [3, 4]),
        ("launch", 2, [5]),
    ]


@pytest.mark.parametrize("waits", [True, False])
def test_an_output_is_read_on_the_current_stream(waits):
    def step(x):
        with torch.cuda.stream(side := torch.cuda.Stream()):
            y = doubled(x)
        if waits:
            torch.cuda.current_stream().wait_stream(side)
        return {"y": y}

    result = verify(step)
    assert result.passed if waits else "race" in kinds(result)


@pytest.mark.parametrize("waits", [True, False])
def test_a_read_of_known_values_still_races(waits):
    def step(x):
        side = torch.cuda.Stream()
        ones = torch.ones_like(x)
        if waits:
            side.wait_stream(torch.cuda.current_stream())
        with side:
            factor = ones + 1
        torch.cuda.synchronize()
        return {"y": x * factor}

    result = verify(step)
    assert result.passed if waits else "race" in kinds(result)


@pytest.mark.parametrize("backend", ["nccl", "gloo"])
def test_only_nccls_barrier_waits_for_the_stream(backend):
    def step(x):
        own = symm_mem.empty(N, device="cuda")
        handle = symm_mem.rendezvous(own, dist.group.WORLD)
        own.copy_(x)
        dist.barrier(dist.new_group(backend=backend))
        return {"y": doubled(handle.get_buffer(1 - handle.rank, [N], x.dtype))}

    result = verify(step, ranks=2, golden=lambda rank, given: twice(1 - rank, given))
    assert result.passed if backend == "nccl" else "race" in kinds(result)


@pytest.mark.parametrize("barriers", [2, 1])
def test_later_launches_keep_the_ranks_state(barriers):
    kept = {}

    def step(x):
        own = kept["own"] = kept["own"] if kept else symm_mem.empty(N, device="cuda")
        handle = symm_mem.rendezvous(own, dist.group.WORLD.group_name)
        own.copy_(x)
        handle.barrier()
        y = doubled(handle.get_buffer(1 - handle.rank, [N], x.dtype))
        if barriers == 2:
            handle.barrier(channel=1)
        return {"y": y}

    result = verify(
        step,
        ranks=2,
        launches=2,
        inputs=lambda rank, launch: inputs(rank + launch),
        golden=lambda rank, given: twice(1 - rank, given),
    )
    assert result.passed if barriers == 2 else "race" in kinds(result)
    assert not kept


@pytest.mark.parametrize("waits", [True, False])
def test_work_that_outlasts_a_call_is_noted(record, waits):
    def step(x):
        with torch.cuda.stream(side := torch.cuda.Stream()):
            x.add_(1)
        if waits:
            torch.cuda.current_stream().wait_stream(side)

    assert any("work left on another stream" in note for note in record(step, launches=2)["notes"]) != waits


def test_signals_use_pytorchs_words(record):
    def step(x):
        from cuda.bindings import driver

        buffer = symm_mem.empty(N, device="cuda")
        handle = symm_mem.rendezvous(buffer, dist.group.WORLD)
        handle.put_signal((handle.rank + 1) % 3, channel=2)
        handle.wait_signal((handle.rank - 1) % 3, channel=2)
        pad = handle.get_signal_pad(handle.rank)
        handle.stream_write_value32(pad, 20, 7)
        equal = driver.CUstreamWaitValue_flags.CU_STREAM_WAIT_VALUE_EQ
        driver.cuStreamWaitValue32(torch.cuda.current_stream().cuda_stream, pad[20:].data_ptr(), 7, equal)

    manifest = record(step, ranks=3)
    pads = [each["address"] for each in manifest["allocations"] if each["name"] == "buffer.signal_pad"]
    put, take, write, wait = steps_of(manifest, 1)[-4:]
    assert (put["put"], put["take"], take["put"], take["take"]) == ([pads[2] + 4 * 7], [], [], [pads[1] + 4 * 6])
    assert (write["op"], write["address"], write["value"]) == ("write_word", pads[1] + 80, 7)
    assert (wait["op"], wait["address"], wait["comparison"], wait["stream"]) == ("wait_word", pads[1] + 80, "==", 1)


def test_a_tensor_is_named_by_the_outermost_frame_that_binds_it(record):
    def make(x):
        tensor = torch.empty_like(x)
        return 0, tensor

    def step(x):
        _, first = make(x)
        double[(1,)](first, make(x)[1], N)
        make(x)[1].copy_(x)

    assert [each["name"] for each in record(step)["allocations"]] == ["x", "first", "target", "tensor"]


def test_autograd_functions_and_custom_operations():
    @torch.library.custom_op("flowverify_test::doubled", mutates_args=(), device_types="cuda")
    def operation(x: torch.Tensor) -> torch.Tensor:
        assert x.is_cuda
        return doubled(x)

    class Doubled(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            return operation(x)

        @staticmethod
        def backward(context, gradient):
            return doubled(torch.empty(N, device=gradient.device).copy_(gradient))

    def step(x):
        y = Doubled.apply(x.requires_grad_())
        (y * y).sum().backward()
        return {"y": y, "gradient": x.grad}

    assert verify(step, golden=lambda rank, given: twice(rank, given) | {"gradient": 8 * given[rank]["x"]})


def caught(y):
    try:
        y.tolist()
    except Exception:
        return


def under_autocast(y):
    with torch.autocast("cuda"):
        y.view(4, 4) @ y.view(4, 4)


def in_a_thread(use):
    def run():
        with pytest.raises(flowverify.Error):
            use()

    thread = threading.Thread(target=run)
    thread.start()
    thread.join()


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda y: y[0].item(), r"reading a number.*`target`.*the kernel double, launched at triton_steps.py:\d+"),
        (lambda y: bool((y > 0).any()), r"reading a number.*comes from `target`, and the kernel double"),
        (lambda y: y.cpu(), "a copy to the CPU cannot be recorded"),
        (lambda y: torch.empty(N).copy_(y), "a copy to the CPU cannot be recorded"),
        (lambda y: torch.tensor([y[0]]), "a copy to the CPU cannot be recorded"),
        (print, "printing a tensor cannot be recorded"),
        (torch.nonzero, "`nonzero` cannot be recorded.*the kernel double"),
        (lambda y: y[y > 0], "indexing by a mask cannot be recorded"),
        (torch.lgamma, "`lgamma` cannot be recorded: it is not among the operations"),
        (lambda y: torch.empty(1, device="cuda").item(), "nothing has written it"),
        (lambda y: torch.cuda.CUDAGraph(), "`torch.cuda.CUDAGraph` cannot be recorded"),
        (lambda y: torch.cuda.current_stream().query(), "`Stream.query` cannot be recorded"),
        (lambda y: torch.Tensor([y[0]]), "reading a number"),
        (lambda y: torch.ones(2, 2)[:, [y[0].long()]], "reading a number"),
        (lambda y: y.untyped_storage()[:2], "a slice of a storage"),
        (lambda y: f"{y}", "printing a tensor cannot be recorded"),
        (lambda y: y.long().bincount(), "`bincount` cannot be recorded"),
        (lambda y: torch.utils.dlpack.to_dlpack(y), "`to_dlpack` would hand"),
        (lambda y: dist.send_object_list([0], 0), "send_object_list` cannot be recorded"),
        (lambda y: torch.ops.symm_mem.one_shot_all_reduce(y, "sum", "0"), "symm_mem::one_shot_all_reduce cannot"),
        (under_autocast, "`mm` cannot be recorded under `torch.autocast`"),
        (lambda y: y + torch.ones(N), "tensors on two devices"),
        (caught, r"`tolist\(\)` cannot be recorded"),
        (lambda y: in_a_thread(y.sum), "a second thread called aten::sum"),
        (lambda y: in_a_thread(lambda: double[(1,)](y, y, N)), "a second thread gives the GPU work"),
    ],
)
def test_refusals(record, use, message):
    with refusal(message):
        record(lambda x: use(doubled(x)))


def test_a_kernel_leaves_what_it_only_reads_known(record):
    def step(x):
        y = doubled(x)
        assert x[1].item() == 1 and y.zero_().sum().item() == 0

    record(step)


def raises():
    raise ValueError("no such expert")


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (raises, r"(?s)raised an exception on rank 1.*test_triton_host.py.*ValueError: no such expert"),
        (lambda: os._exit(7), "the process of rank 1 ended inside the host function: exit status 7"),
        (lambda: None, r"(?s)rank 0 waits in `all_gather_object` .* at test_triton_host.py:\d+.*rank 1 has returned"),
        (lambda: dist.all_reduce(torch.ones(1)), r"rank 1 waits in `all_reduce`"),
    ],
)
def test_a_rank_that_fails_leaves_no_process(record, tmp_path, fault, message):
    def step(x):
        (tmp_path / f"{os.getpid()}.pid").touch()
        dist.all_gather_object([None] * 3, 0)
        return fault() if get_rank() == 1 else dist.all_gather_object([None] * 3, 0)

    with refusal(message):
        record(step, ranks=3)
    processes = [int(path.stem) for path in tmp_path.glob("*.pid")]
    assert len(processes) == 3
    for process in processes:
        with pytest.raises(ProcessLookupError):
            os.kill(process, 0)


@pytest.mark.parametrize(
    ("step", "named", "message"),
    [
        (doubled, {}, "must return a dict"),
        (lambda x: {"y": torch.ones(1)}, {}, "'y' is not one"),
        (lambda x: {"z": x}, {"golden": twice}, "golden of rank 0 has 'y', but the host function returned z"),
        (lambda x: {"y": x[1:]}, {"golden": twice}, r"'y' is float32\[16\], the output float32\[15\]"),
        (lambda x: {"y": x}, {"tolerance": {"z": {"rtol": 0}}}, "tolerance names 'z'"),
        (lambda x: {}, {"chip": 910}, "chip is only for PyPTO"),
        (lambda x: {}, {"target": "tpu"}, "tpu"),
        (double, {}, "give a function that launches it"),
    ],
)
def test_bad_arguments(record, step, named, message):
    with refusal(message):
        record(step, **named)


def test_nothing_leaks_into_the_callers_process(record):
    def state():
        owners = (torch, torch.cuda, torch.Tensor, dist, symm_mem, triton.JITFunction, threading.Thread)
        return [dict(vars(owner)) for owner in owners], get_rank, dict(os.environ), dist.is_initialized()

    record(lambda x: {})  # The first call imports more of PyTorch.
    before = state()
    record(lambda x: {"y": doubled(x)})
    assert state() == before


def test_a_recording_is_replaced_and_nothing_else(record, tmp_path):
    record(lambda x: {"y": doubled(x)}, ranks=2)
    record(lambda x: {"y": x})
    assert sorted(path.name for path in (tmp_path / "r").glob("*/*")) == ["rank0.safetensors", "test_triton_host.py"]
    (tmp_path / "r/sources/mine.py").touch()
    with refusal(r"mine\.py is not part of the recording"):
        record(lambda x: {"y": x})


def test_each_configuration_is_a_case(tmp_path):
    tuned = triton.autotune([triton.Config({"N": size}) for size in (N, N // 2)], key=[])(double)

    def step(x):
        tuned[(1,)](x, y := torch.empty_like(x))
        return {"y": y}

    cases = verify(step, folder=tmp_path).cases
    assert [(case.name, case.verdict) for case in cases] == [("step-config0", "pass"), ("step-config1", "fail")]
    assert len(flowverify.verify(tmp_path / "step").cases) == 2
    assert verify(step, folder=tmp_path, configs="first")


@pytest.mark.parametrize("peer_writes", [False, True])
def test_symmetric_memory_is_known_until_a_peer_may_have_written_it(peer_writes):
    def step(x):
        own = symm_mem.empty(N, device="cuda")
        handle = symm_mem.rendezvous(own.fill_(1), dist.group.WORLD)
        dist.barrier()
        if peer_writes and handle.rank == 1:
            handle.get_buffer(0, [N], own.dtype).zero_()
        dist.barrier()
        return {"y": doubled(x if handle.rank == 1 or own.sum().item() == N else -x)}

    if peer_writes:
        with refusal("needs symmetric memory, which rank 1 may have written"):
            verify(step, ranks=2)
    else:
        assert verify(step, ranks=2)
