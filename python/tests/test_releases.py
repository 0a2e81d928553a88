"""Where PyPTO's releases differ. Each test says what it expects of both, and runs on the one that is installed."""

import importlib.metadata
import json

import pytest

import flowverify

pytest.importorskip("pypto.frontend")
pypto = pytest.importorskip("pypto")
torch = pytest.importorskip("torch")

IS_FROM_PYPI = importlib.metadata.version("pypto") == "0.2.0"
jit = pypto.frontend.jit if IS_FROM_PYPI else pypto.frontend.jit(new_ir=False)
dist = pypto.distributed
ADD = pypto.AtomicType.ADD
RANKS = 2


def normal(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def kinds(result):
    return {finding.kind for finding in result.findings}


def on_one_rank(kernel, inputs, golden, **options):
    return flowverify.verify(kernel, ranks=1, inputs=[inputs], golden=[golden], **options)


def swap(kernel, shape=(8, 16), stages="first", launches=None, **params):
    """For a kernel that gives each rank the other's `x`."""
    return flowverify.verify(
        kernel,
        ranks=RANKS,
        inputs=lambda rank: {"x": normal(*shape, seed=rank)},
        golden=lambda rank, inputs: {"y": inputs[rank - 1]["x"]},
        params=params,
        stages=stages,
        launches=launches,
    )


# Shared memory.


@jit
def put_and_get(x: pypto.Tensor(), y: pypto.Tensor(), follows_put, count):
    inbox = dist.create_shmem_tensor("pair", RANKS, x.dtype, [8, 16])
    me = dist.my_symbolic_pe("pair")
    for _ in pypto.loop(1):
        pypto.set_vec_tile_shapes(4, 16)
        sent = dist.shmem_put(x, [0, 0], inbox, 1 - me, pred=[x])
        dist.shmem_signal(inbox, 0, 1, target_pe=1 - me, sig_op=ADD, pred=[sent if follows_put else x])
        arrived = dist.shmem_wait_until(inbox, 0, count, clear_signal=True, pred=[x])
        y[:, :] = dist.shmem_get(inbox, me, pred=[arrived])


def test_an_exchange_passes_at_every_stage():
    result = swap(put_and_get, stages="all", follows_put=True, count=1)
    assert result.passed, result
    assert len(result.case().stages) > 30


@pytest.mark.parametrize(("follows_put", "count", "kind"), [(False, 1, "race"), (True, 2, "deadlock")])
def test_a_broken_exchange_fails_at_the_first_stage_and_the_last(follows_put, count, kind):
    result = swap(put_and_get, stages=["CodegenPreproc"], follows_put=follows_put, count=count)
    assert kind in kinds(result)
    assert [stage.verdict for stage in result.case().stages] == ["fail", "fail"]


def test_only_the_newer_runtime_keeps_two_launches_apart():
    result = swap(put_and_get, launches=2, follows_put=True, count=1)
    assert ("race" in kinds(result)) == IS_FROM_PYPI, result
    assert result.passed != IS_FROM_PYPI


@jit
def store_and_load(x: pypto.Tensor(), y: pypto.Tensor()):
    inbox = dist.create_shmem_tensor("pair", RANKS, x.dtype, [8, 16])
    me = dist.my_symbolic_pe("pair")
    for _ in pypto.loop(1):
        pypto.set_vec_tile_shapes(8, 16)
        ready = dist.shmem_barrier_all(inbox, pred=[dist.shmem_clear_data(inbox, pred=[x])])
        pypto.set_vec_tile_shapes(4, 16)
        sent = pypto.experimental.shmem_store(x * 2.0, [0, 0], inbox, 1 - me, put_op=ADD, pred=[ready])
        dist.shmem_signal(inbox, 1, 1, target_pe=1 - me, sig_op=ADD, pred=[sent])
        arrived = dist.shmem_wait_until(inbox, 1, 1, clear_signal=True, pred=[x])
        y[:, :] = pypto.experimental.shmem_load(inbox, me, pred=[arrived]) * 0.5


def test_a_clear_a_barrier_a_store_and_a_load_pass_at_every_stage():
    result = swap(store_and_load, stages="all")
    assert result.passed, result


@jit
def store_at_once(x: pypto.Tensor(), y: pypto.Tensor()):
    """Its token is newer than `x`, so a tile of `x` is the first operand of each store's call."""
    inbox = dist.create_shmem_tensor("pair", RANKS, x.dtype, [8, 16])
    me = dist.my_symbolic_pe("pair")
    for _ in pypto.loop(1):
        pypto.set_vec_tile_shapes(4, 16)
        sent = pypto.experimental.shmem_store(x * 1.0, [0, 0], inbox, 1 - me, pred=[pypto.tensor([1, 1], x.dtype)])
        y[:, :] = dist.shmem_get(inbox, me, pred=[dist.shmem_barrier_all(inbox, pred=[sent])])


def test_the_older_code_generator_misplaces_the_later_tiles_of_a_store():
    result = swap(store_at_once, stages=["CodegenPreproc"])
    assert ("by the offset of its call's first operand" in result.report) == IS_FROM_PYPI, result
    assert result.passed != IS_FROM_PYPI


@jit
def load_top(x: pypto.Tensor(), rows: pypto.Tensor(), y: pypto.Tensor()):
    inbox = dist.create_shmem_tensor("pair", RANKS, x.dtype, [8, 16])
    me = dist.my_symbolic_pe("pair")
    pypto.set_vec_tile_shapes(8, 16)
    for _ in pypto.loop(1):
        arrived = dist.shmem_barrier_all(inbox, pred=[dist.shmem_put(x, [0, 0], inbox, 1 - me, pred=[x])])
        count = rows + 1
    for _ in pypto.loop(1):
        top = pypto.experimental.shmem_load(inbox, me, [8, 16], [0, 0], pred=[arrived], valid_shape=[count[0, 0], 16])
        y[0:, :] = top


def test_a_load_keeps_valid_extents_that_the_kernel_computes():
    def inputs(rank):
        return {"x": normal(8, 16, seed=rank), "rows": torch.full((1, 8), 2, dtype=torch.int32), "y": torch.ones(8, 16)}

    def golden(rank, given):
        return {"y": torch.cat([given[rank - 1]["x"][:3], torch.ones(5, 16)])}

    result = flowverify.verify(load_top, ranks=RANKS, inputs=inputs, golden=golden)
    assert result.passed, result


@jit
def signal_views(x: pypto.Tensor(), y: pypto.Tensor(), window, tile, signalled, awaited):
    """Each of `signalled`, and `awaited`, is a shape and an offset."""
    inbox = dist.create_shmem_tensor("pair", RANKS, x.dtype, [8, 16])
    flags = dist.create_shmem_tensor("pair", RANKS, x.dtype, window)
    me = dist.my_symbolic_pe("pair")
    for _ in pypto.loop(1):
        pypto.set_vec_tile_shapes(8, 16)
        sent = dist.shmem_put(x, [0, 0], inbox, 1 - me, pred=[x])
        pypto.set_vec_tile_shapes(*tile)
        for view in signalled:
            dist.shmem_signal(flags, 0, 1, view[0], view[1], target_pe=1 - me, sig_op=ADD, pred=[sent])
        arrived = dist.shmem_wait_until(flags, 0, 1, awaited[0], awaited[1], clear_signal=True, pred=[x])
        pypto.set_vec_tile_shapes(8, 16)
        y[:, :] = dist.shmem_get(inbox, me, pred=[arrived])


def test_only_the_older_library_gives_a_tile_the_same_counter_in_every_view():
    halves = [([4, 16], [0, 0]), ([4, 16], [0, 16])]
    views = {"window": [8, 32], "tile": [4, 16], "signalled": halves, "awaited": ([4, 32], [0, 0])}
    result = swap(signal_views, stages=["CodegenPreproc"], **views)
    assert result.passed == IS_FROM_PYPI, result
    assert ("deadlock" in kinds(result)) != IS_FROM_PYPI


@pytest.mark.parametrize("row", [15, 16])
def test_the_older_release_binds_counters_only_for_a_view_and_the_padding(row):
    view = ([1, 16], [row, 0])
    result = swap(signal_views, window=[32, 16], tile=[1, 16], signalled=[view], awaited=view)
    assert ("lies beyond the memory" in result.report) == (IS_FROM_PYPI and row == 16), result
    assert result.passed != (IS_FROM_PYPI and row == 16)


@jit
def overwrite_top(x: pypto.Tensor(), y: pypto.Tensor()):
    inbox = dist.create_shmem_tensor("pair", RANKS, x.dtype, [8, 16])
    me = dist.my_symbolic_pe("pair")
    for _ in pypto.loop(1):
        pypto.set_vec_tile_shapes(8, 16)
        whole = dist.shmem_put(x, [0, 0], inbox, 1 - me, pred=[x])
        top = pypto.view(x, [8, 16], [0, 0], valid_shape=[4, 16]) * 1.0
        sent = dist.shmem_put(top, [0, 0], inbox, 1 - me, pred=[whole])
        y[:, :] = dist.shmem_get(inbox, me, pred=[dist.shmem_barrier_all(inbox, pred=[sent])])


def test_the_older_library_puts_a_whole_tile_whatever_is_valid():
    result = swap(overwrite_top)
    assert ("uninitialized-read" in kinds(result)) == IS_FROM_PYPI, result
    assert result.passed != IS_FROM_PYPI


# Order between loops.


@jit
def write_twice(x: pypto.Tensor(), y: pypto.Tensor(), is_argument, waits):
    pypto.set_vec_tile_shapes(4, 16)
    target = y if is_argument else pypto.tensor([8, 16], x.dtype)
    for i in pypto.loop(2):
        target[i * 4 :, :] = x[i * 4 : i * 4 + 4, :] + 1.0
    for j in pypto.loop(2, submit_before_loop=waits):
        target[j * 4 :, :] = x[j * 4 : j * 4 + 4, :] * 2.0
    if not is_argument:
        for _ in pypto.loop(1):
            y[:, :] = target + 0.0


@pytest.mark.parametrize(("is_argument", "waits"), [(True, False), (False, False), (False, True)])
def test_the_older_runtime_lets_a_write_overtake_that_of_an_earlier_loop(is_argument, waits):
    x = normal(8, 16)
    params = {"is_argument": is_argument, "waits": waits}
    result = on_one_rank(write_twice, {"x": x}, {"y": x * 2}, params=params, stages="first")
    assert kinds(result) == ({"race"} if IS_FROM_PYPI and not waits else set()), result


# Arguments.


@jit
def namesakes(unused: pypto.Tensor(), x: pypto.Tensor(), y: pypto.Tensor(), z: pypto.Tensor()):
    pypto.set_vec_tile_shapes(8, 16)
    local = pypto.tensor([8, 16], x.dtype, "unused")
    for _ in pypto.loop(1):
        local[0:, :] = x + 1.0
    for _ in pypto.loop(1):
        y.move(local * 2.0)
        z.move(local * 3.0)


def test_each_argument_gets_its_own_slot_whatever_tensors_are_called(tmp_path):
    x, unused = normal(8, 16), normal(8, 16, seed=1)
    golden = {"unused": unused, "y": (x + 1) * 2, "z": (x + 1) * 3}
    flowverify.record(namesakes, tmp_path, inputs=[{"x": x, "unused": unused}], golden=[golden])
    slots = [argument["slots"] for argument in json.loads((tmp_path / "recording.json").read_text())["arguments"]]
    assert len({slot for (slot,) in slots}) == 4
    result = flowverify.verify(tmp_path)
    assert result.passed, result


# Spelling, and values.


@jit
def ragged(x: pypto.Tensor(), rows: pypto.Tensor(), y: pypto.Tensor()):
    """No row is a multiple of 32 bytes, so every tile is padded."""
    pypto.set_vec_tile_shapes(3, 8)
    for i in pypto.loop(rows[0]):
        part = x[rows[i + 1] : rows[i + 1] + 3, :]
        y[i * 3 :, :] = part - pypto.amax(part, -1, True)


def test_padded_tiles_a_broadcast_and_scalars_from_an_argument_pass_at_every_stage():
    x, rows = normal(9, 5), torch.tensor([2, 6, 1], dtype=torch.int32)
    chosen = torch.cat([x[6:9], x[1:4]])
    result = on_one_rank(ragged, {"x": x, "rows": rows}, {"y": chosen - chosen.amax(-1, True)}, stages="all")
    assert result.passed, result


@jit
def below_maximum(x: pypto.Tensor(), y: pypto.Tensor(), options):
    pypto.experimental.set_operation_options(**options)
    pypto.set_vec_tile_shapes(8, 64)
    y[:, :] = x - pypto.amax(x, -1, True)


def record_below_maximum(folder, **options):
    x = normal(8, 64)
    golden = [{"y": x - x.amax(-1, True)}]
    flowverify.record(below_maximum, folder, inputs=[{"x": x}], golden=golden, params={"options": options})


@pytest.mark.skipif(not IS_FROM_PYPI, reason="only PyPTO 0.2.0 has this option")
def test_force_combine_axis_is_refused_by_name(tmp_path):
    with pytest.raises(flowverify.Error, match="force_combine_axis"):
        record_below_maximum(tmp_path, force_combine_axis=True)


def without_flags(function):
    function["operations"] = [each for each in function["operations"] if not each["opcode"].startswith("SYNC_")]


def with_sum(function):
    for operation in function["operations"]:
        operation["opcode"] = operation["opcode"].replace("SUB", "ADD")


def without_broadcast(function):
    for operation in function["operations"]:
        for name in ("brcb_idx", "op_attr_brc_operand"):
            operation.get("op_attr", {}).pop(name, None)


def test_a_fault_that_is_planted_in_the_last_stage_fails_it(tmp_path):
    record_below_maximum(tmp_path, combine_axis=True)
    assert flowverify.verify(tmp_path).passed
    (last,) = tmp_path.glob("stages/*_CodegenPreproc.json")
    sound = last.read_text()
    for plant, kind in ((without_flags, "race"), (with_sum, "mismatch"), (without_broadcast, "out-of-bounds")):
        bodies = json.loads(sound)
        for functions in bodies.values():
            for function in functions:
                plant(function)
        last.write_text(json.dumps(bodies))
        result = flowverify.verify(tmp_path)
        assert kind in kinds(result), result
        assert result.case().first_bad_stage == "CodegenPreproc"


@jit
def sums(x: pypto.Tensor(), index: pypto.Tensor(), running: pypto.Tensor(), added: pypto.Tensor()):
    pypto.set_vec_tile_shapes(8, 16)
    running[:, :] = pypto.cumsum(x, 0)
    added[:, :] = pypto.index_add(x * 2.0, 0, index, x)


def test_sums_whose_opcodes_or_flags_differ_give_the_right_numbers():
    x, index = normal(8, 16), torch.arange(7, -1, -1, dtype=torch.int32)
    result = on_one_rank(sums, {"x": x, "index": index}, {"running": x.cumsum(0), "added": x * 2 + x.flip(0)})
    assert result.passed, result


@jit
def add_and_take_back(x: pypto.Tensor(), y: pypto.Tensor()):
    pypto.set_vec_tile_shapes(8, 16)
    y[:, :] = (x + 1024.0) - 1024.0


def test_only_the_older_release_rounds_between_two_f16_operations():
    x = (normal(8, 16) * 16).round().half() / 8
    result = on_one_rank(add_and_take_back, {"x": x}, {"y": (x + 1024) - 1024 if IS_FROM_PYPI else x})
    assert result.passed, result


@jit
def copy(x: pypto.Tensor(), y: pypto.Tensor()):
    pypto.set_vec_tile_shapes(8, 32)
    y[0:, :] = x


def test_an_eight_bit_float_keeps_its_type():
    x = normal(8, 32).to(torch.float8_e4m3fn)
    result = on_one_rank(copy, {"x": x}, {"y": x}, stages="first")
    assert result.passed, result


@jit
def two_products(x: pypto.Tensor(), w: pypto.Tensor(), y: pypto.Tensor()):
    """The first is summed in two steps and rectified, and its tiles go straight into a larger one of the second."""
    pypto.set_cube_tile_shapes([16, 16], [16, 32], [16, 16])
    hidden = pypto.matmul(x, w, x.dtype, extend_params={"relu_type": pypto.ReLuType.RELU})
    y[:, :] = pypto.matmul(hidden, w, y.dtype)


def test_a_rectified_product_that_feeds_another_passes_at_every_stage():
    x, w = normal(16, 32).round(), normal(32, 32, seed=1).round()
    result = on_one_rank(two_products, {"x": x.half(), "w": w.half()}, {"y": (x @ w).relu() @ w}, stages="all")
    assert result.passed, result


@jit
def scaled_product(x: pypto.Tensor(), w: pypto.Tensor(), scales: pypto.Tensor(), y: pypto.Tensor()):
    pypto.set_cube_tile_shapes([16, 16], [32, 32], [32, 32])
    y[:, :] = pypto.matmul(x, w, y.dtype, extend_params={"scale_tensor": scales})


def test_a_row_of_scales_applies_to_the_whole_sum_once_it_is_tiled():
    x, w, scales = normal(16, 64).round(), normal(64, 32, seed=1).round(), torch.arange(1.0, 33.0)[None] / 8
    bits = scales.view(torch.int32).to(torch.int64).view(torch.uint64)
    inputs = {"x": x.to(torch.int8), "w": w.to(torch.int8), "scales": bits}
    stages = ["ExpandFunction", "CodegenPreproc"]
    result = on_one_rank(scaled_product, inputs, {"y": (x @ w * scales).half()}, stages=stages)
    assert result.passed, result


def square_of_sum(x):
    """All the terms are needed twice, and together they are larger than the UB."""
    terms = [x * float(i + 1) for i in range(5)]
    total = sum(terms[1:], terms[0])
    products = [term * total for term in terms]
    return sum(products[1:], products[0])


@jit
def spill(x: pypto.Tensor(), y: pypto.Tensor()):
    pypto.set_vec_tile_shapes(96, 128)
    pypto.set_pass_options(sg_set_scope=1)
    y[:, :] = square_of_sum(x)
    pypto.set_pass_options(sg_set_scope=-1)


@jit
def scales_behind_bytes(x: pypto.Tensor(), y: pypto.Tensor()):
    pypto.set_vec_tile_shapes(8, 96)
    rows = pypto.concat([x, x], 0)
    y[:, :] = pypto.view(pypto.view(rows, [8, 32], [0, 64]), dtype=pypto.DT_FP32) + 1.0


def test_part_of_a_tile_that_is_viewed_as_another_type_passes():
    floats = normal(4, 24)
    result = on_one_rank(scales_behind_bytes, {"x": floats.view(torch.int8)}, {"y": floats[:, 16:].repeat(2, 1) + 1})
    assert result.passed, result


@jit
def centred_rows(x: pypto.Tensor([pypto.DYNAMIC, 16]), y: pypto.Tensor([pypto.DYNAMIC, 16])):
    pypto.set_vec_tile_shapes(8, 16)
    for _ in pypto.loop(1):
        for start, count in ((8, x.shape[0] - 8), (0, x.shape[0] - 3)):
            rows = pypto.view(x, [8, 16], [start, 0], valid_shape=[count, 16])
            largest = pypto.expand_clone(pypto.amax(rows, -1, True), [8, 16], valid_shape=[count, 16])
            pypto.assemble(rows - largest, [start, 0], y)


def test_tiles_that_share_a_leaf_expand_to_their_own_extents():
    x = normal(11, 16)
    result = on_one_rank(centred_rows, {"x": x}, {"y": x - x.amax(-1, keepdim=True)})
    assert result.passed, result


def test_tiles_that_are_spilt_pass():
    x = normal(96, 125)
    result = on_one_rank(spill, {"x": x}, {"y": 225 * x * x})
    assert result.passed, result
