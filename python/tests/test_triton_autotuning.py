"""Which configurations of an autotuned kernel are recorded."""

import json

import pytest

import flowverify

torch = pytest.importorskip("torch")
triton = pytest.importorskip("triton")
tl = triton.language


@triton.jit
def double(source, target, count, block: tl.constexpr):
    tl.static_assert(block < 128)
    at = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(target + at, 2 * tl.load(source + at))


def tuned(*blocks, hook=None, **options):
    return triton.autotune([triton.Config({"block": b}, pre_hook=hook) for b in blocks], ["count"], **options)(double)


def launching(*kernels):
    def step(x):
        y = torch.empty_like(x)
        for kernel in kernels:
            kernel[lambda meta: (triton.cdiv(64, meta["block"]),)](x, y, 64)
        return {"y": y}

    return step


def inputs(rank):
    return {"x": torch.arange(64.0)}


@pytest.fixture
def rounds(tmp_path):
    """For each round, the last rank's steps: a launch as its number of programs, and a fill as "fill"."""

    def record(step, **options):
        folder = flowverify.record(step, tmp_path / "recording", inputs=inputs, stages="first", **options)
        manifests = [json.loads(path.read_text()) for path in sorted(folder.rglob("triton.json"))]
        steps = [manifest["launches"][0]["steps"][-1] for manifest in manifests]
        return [[s.get("grid", ["fill"])[0] for s in own if s["op"] in ("launch", "fill")] for own in steps]

    return record


def test_each_round_takes_the_next_configuration_of_every_kernel(rounds):
    assert rounds(launching(tuned(16, 32, 64), tuned(8, 4)), ranks=2) == [[4, 8], [2, 16], [1, 8]]


def test_pruned_configurations_are_left_out(rounds):
    kernel = tuned(16, 32, 64, prune_configs_by={"early_config_prune": lambda configs, args, **_: configs[1:]})
    assert rounds(launching(kernel)) == [[2], [1]]


@pytest.mark.parametrize(
    ("configs", "expected"),
    [
        ("first", [[4]]),
        ({"double": -1}, [[1]]),
        ({double: {"block": 32}}, [[2]]),
        ({"double": [0, triton.Config({"block": 8})]}, [[4], [8]]),
    ],
)
def test_configurations_can_be_named(rounds, configs, expected):
    assert rounds(launching(tuned(16, 32, 64)), configs=configs) == expected


@pytest.mark.parametrize(
    ("configs", "message"),
    [
        ({"double": 2}, "no such configuration. It has: block=16, num_warps=4"),
        ({"double": {"block": 5}}, "no such configuration"),
        ({"double": []}, "names no configuration"),
        ({"triple": 0}, "names triple, but the autotuned kernels that were launched are: double"),
        ("best", 'must be "all", "first" or a dictionary'),
    ],
)
def test_a_name_that_fits_nothing_is_an_error(rounds, configs, message):
    with pytest.raises(flowverify.Error, match=message):
        rounds(launching(tuned(16, 32)), configs=configs)


def test_a_configurations_hook_runs_before_each_launch(rounds):
    kernel = tuned(64, hook=lambda arguments: arguments["target"].zero_())
    assert rounds(launching(kernel, kernel)) == [["fill", 1, "fill", 1]]


def test_reset_to_zero_acts_only_where_triton_would_have_tuned(rounds):
    kernel = tuned(64, 32, reset_to_zero=["target"])
    assert rounds(launching(kernel, kernel), configs="first") == [["fill", 1, 1]]


def test_a_configuration_that_fails_a_static_assert_is_passed_over(rounds):
    assert rounds(launching(tuned(128, 32))) == [[2], [2]]
    with pytest.raises(flowverify.Error, match="static_assert"):
        rounds(launching(tuned(128, 256)))


def test_a_fault_in_one_configuration_is_found():
    @triton.autotune([triton.Config({"block": 64}), triton.Config({"block": 128})], [])
    @triton.jit
    def unmasked(source, target, count, block: tl.constexpr):
        tl.store(target + tl.arange(0, block), 2 * tl.load(source + tl.arange(0, block)))

    def golden(rank, inputs):
        return {"y": 2 * inputs[rank]["x"]}

    results = flowverify.verify(launching(unmasked), ranks=1, inputs=inputs, golden=golden, stages="first")
    sound, faulty = results.cases
    assert not sound.stage().findings
    assert {finding.kind for finding in faulty.stage().findings} == {"out-of-bounds"}
