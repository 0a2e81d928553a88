"""What `verify` and `record` make of launches, seeds, tolerances, goldens and parameters. These need no PyPTO."""

import json
import random

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy

import flowverify
from flowverify._tensors import Declared

X = np.linspace(1, 2, 64, dtype=np.float32).reshape(4, 16)


def make_inputs(rank):
    return {"x": X + rank}


def ring_sum(rank, inputs):
    return {"y": inputs[rank]["x"] + inputs[rank - 1]["x"]}


@pytest.fixture
def kernel(shipped_kernel):
    """Its annotations give every size and type."""
    made = shipped_kernel("ring_sum")
    made.declared = [Declared(name, shape=X.shape, dtype=X.dtype) for name in ("x", "y")]
    return made


def verify(kernel, **arguments):
    return flowverify.verify(kernel, **{"ranks": 4, "inputs": make_inputs, "golden": ring_sum} | arguments)


def stored(folder, launch=0, rank=0):
    manifest = json.loads((folder / "recording.json").read_text())
    return safetensors.numpy.load_file(folder / [manifest["data"], *manifest.get("later_data", [])][launch][rank])


def test_an_output_has_its_own_tolerance(kernel):
    def off_by_a_tenth(rank, inputs):
        return {"y": ring_sum(rank, inputs)["y"] + 0.1}

    assert verify(kernel, golden=off_by_a_tenth, atol=0.01, tolerance={"y": {"atol": 0.11}})
    assert verify(kernel, golden=off_by_a_tenth, atol=0.11, tolerance={"y": {"atol": 0.09}}).verdict == "fail"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"tolerance": {"z": {"atol": 1}}}, "tolerance names 'z', but ring_sum has only x, y"),
        ({"tolerance": {"y": 0.1}}, "tolerance of 'y': expected a dict"),
        ({"tolerance": {"y": {"atol": -1}}}, "tolerance of 'y': atol must be a finite number"),
        ({"launches": 0}, "launches must be a number from 1 to 1000"),
        ({"seed": -1}, "seed must be a whole number"),
        ({"chip": 42}, "42 is no known chip"),
        ({"params": [{}]}, "params has 1 entries, but ranks is 4"),
        ({"stages": ["Typo"]}, "stages names 'Typo', but the stages are tensor_graph, "),
        ({"inputs": [[make_inputs(0)] * 4], "launches": 2}, "inputs has lists for 1 launches, but there are 2"),
        ({"golden": [{"y": X[:, :8]}] * 4}, r"'y' is float32\[4, 8\], its input float32\[4, 16\]"),
        ({"golden": [{"y": np.tile(X, (2, 1))}] * 4}, r"'y' is float32\[8, 16\], its input"),
        ({"inputs": lambda rank, launch: {"x": X[launch:]}, "launches": 2}, r"float32\[3, 16\] on rank 0 in launch 1"),
    ],
)
def test_bad_arguments_are_named(kernel, arguments, message):
    with pytest.raises(flowverify.Error, match=message):
        verify(kernel, **arguments)


def test_a_golden_may_be_of_a_wider_type(kernel, tmp_path):
    assert verify(kernel, golden=lambda r, i: {"y": ring_sum(r, i)["y"].astype(np.float64)}, folder=tmp_path)
    data = stored(tmp_path / "ring_sum")
    assert (data["input/y"].dtype, data["golden/y"].dtype) == (np.float32, np.float64)


@pytest.mark.parametrize(("error", "verdict"), [(0, "pass"), (1, "fail")])
def test_a_golden_may_have_only_the_first_rows(kernel, error, verdict):
    def first_rows(rank, inputs):
        rows = ring_sum(rank, inputs)["y"][: rank + 1]
        rows[-1, -1] += error
        return {"y": rows}

    assert verify(kernel, golden=first_rows).verdict == verdict


def test_unwritten_gives_the_shape_and_type_that_no_annotation_does(shipped_kernel, tmp_path):
    def inputs(rank):
        return make_inputs(rank) | {"y": flowverify.Unwritten(X)}

    def golden(rank, inputs):
        assert list(inputs[rank]) == ["x"]
        return {"y": ring_sum(rank, inputs)["y"][:2].astype(np.float64)}

    assert verify(shipped_kernel("ring_sum"), inputs=inputs, golden=golden, folder=tmp_path)
    arguments = json.loads((tmp_path / "ring_sum/recording.json").read_text())["arguments"]
    assert [argument.get("unwritten") for argument in arguments] == [None, True]
    assert not stored(tmp_path / "ring_sum")["input/y"].any()


@pytest.mark.parametrize("wrong_launch", [None, 0, 2])
def test_each_launch_has_its_own_inputs_and_one_compilation_serves_them(kernel, wrong_launch):
    def golden(rank, inputs, launch):
        assert inputs[0]["x"][0, 0] == 1 + 10 * launch
        return {"y": ring_sum(rank, inputs)["y"] + (launch == wrong_launch)}

    result = verify(kernel, inputs=lambda rank, launch: {"x": X + rank + 10 * launch}, golden=golden, launches=3)
    assert result.passed == (wrong_launch is None)
    assert kernel.compilations == ["quick"]


def test_lists_for_each_launch_say_how_many_there_are(kernel, tmp_path):
    inputs = [[{"x": X * launch + rank} for rank in range(4)] for launch in (1, 5)]
    flowverify.record(kernel, tmp_path, ranks=4, inputs=inputs, golden=ring_sum)
    assert stored(tmp_path, launch=1, rank=2)["golden/y"].tolist() == (X * 5 + 2 + (X * 5 + 1)).tolist()
    flowverify.record(kernel, tmp_path, ranks=4, inputs=make_inputs, golden=ring_sum, launches=2)
    assert len(list((tmp_path / "data").iterdir())) == 4


def test_an_input_that_is_left_out_is_drawn_for_each_seed_rank_and_launch(kernel, tmp_path):
    def draws(seed):
        assert verify(kernel, inputs=None, launches=2, seed=seed, folder=tmp_path)
        return [
            stored(tmp_path / "ring_sum", launch, rank)["input/x"].tobytes() for launch in (0, 1) for rank in (0, 1)
        ]

    pytest.importorskip("torch")
    first = draws(1)
    assert draws(1) == first
    assert len({*first, *draws(2)}) == 8


def test_an_input_cannot_be_drawn_without_its_shape(shipped_kernel):
    with pytest.raises(flowverify.Error, match="the input 'x', but it was not given, and can be drawn only if"):
        verify(shipped_kernel("ring_sum"), inputs=None)


def test_the_seed_fixes_the_users_own_draws_and_leaves_the_generators_alone(kernel, tmp_path):
    def inputs(rank):
        return {"x": np.random.rand(4, 16).astype(np.float32) + np.float32(random.random())}

    def draw(seed):
        flowverify.record(kernel, tmp_path, ranks=4, inputs=inputs, golden=ring_sum, seed=seed)
        return stored(tmp_path)["input/x"].tobytes()

    before = random.getstate(), np.random.get_state()[1].tolist()
    assert draw(3) == draw(3) != draw(4)
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before


def test_ranks_with_the_same_params_share_a_compilation(kernel):
    assert verify(kernel, params=lambda rank: {"half": [rank // 2]})
    assert len(kernel.compilations) == 2
    assert verify(kernel, params=[{"n": 1}, {"n": 1.0}, {"n": True}, {"n": 1}])
    assert len(kernel.compilations) == 2 + 3


def test_a_fault_in_one_ranks_own_compilation_is_found(kernel):
    result = verify(kernel, params=lambda rank: {"like": "ring_sum_racy"} if rank == 2 else {})
    (race,) = result.case().stage().findings
    assert (race.kind, sorted(site.rank for site in race.sites)) == ("race", [2, 3])


def test_a_recording_runs_on_other_inputs(root, contents):
    recording = root / "configs/recordings/ring_sum"
    before = contents(recording)
    result = flowverify.verify(recording, inputs=make_inputs, golden=ring_sum, stages="first")
    assert result.passed, result
    assert result.case().stage().output("y", rank=1).tolist() == (X + 1 + X).tolist()
    assert flowverify.verify(recording, inputs=make_inputs, golden=[{"y": X}] * 4, stages="first").verdict == "fail"
    assert contents(recording) == before


def test_a_recording_keeps_the_inputs_that_it_is_not_given(root):
    recording = root / "configs/recordings/ring_sum"
    recorded = flowverify.verify(recording, stages="first").case().stage()
    goldens = [{"y": recorded.output("y", rank)} for rank in range(4)]
    assert flowverify.verify(recording, golden=goldens, stages="first").passed
    first_rows = flowverify.verify(recording, golden=[{"y": own["y"][:1]} for own in goldens], stages="first")
    assert first_rows.passed
    assert first_rows.case().stage().output("y", 0).shape == goldens[0]["y"].shape
    with pytest.raises(flowverify.Error, match="recorded for 4 ranks, not 2"):
        flowverify.verify(recording, ranks=2, golden=goldens[:2])


def test_a_recording_is_not_replaced_by_its_own_copy(kernel, tmp_path):
    recording = flowverify.record(kernel, tmp_path / "mine", ranks=4, inputs=make_inputs, golden=ring_sum)
    with pytest.raises(flowverify.Error, match="the recording itself"):
        flowverify.verify(recording, inputs=make_inputs, golden=ring_sum, folder=tmp_path)


@pytest.fixture
def scaled(tmp_path):
    path = tmp_path / "scaled.fv"
    path.write_text(
        "kernel scaled(in x: bf16[4, 16], in w: bf16[16], out y: bf16[4, 16]) { y[:] = x * w }\n"
        "reference { y[:] = x * w }\n"
    )
    return path


def test_a_program_draws_the_inputs_that_it_is_not_given(scaled):
    def output(seed):
        result = flowverify.verify(scaled, ranks=1, inputs=[{"x": np.ones((4, 16), ml_dtypes.bfloat16)}], seed=seed)
        assert result.passed, result
        return result.case().stage().output("y", rank=0)

    first = output(1)
    assert (first == first[0]).all()
    assert (first == output(1)).all()
    assert (first != output(2)).any()


@pytest.mark.parametrize(("atol", "verdict"), [(1.5, "pass"), (0.5, "fail")])
def test_a_program_takes_inputs_for_each_launch_and_a_tolerance_for_each_output(scaled, tmp_path, atol, verdict):
    def inputs(rank, launch):
        return {"x": np.full((4, 16), 8.0 + launch, np.float32), "w": np.ones(16, np.float32)}

    for _ in range(2):  # The second call replaces the first's files.
        result = flowverify.verify(
            scaled,
            ranks=1,
            inputs=inputs,
            golden=[{"y": np.full((4, 16), 8.0)}],
            launches=2,
            tolerance={"y": {"rtol": 0, "atol": atol, "rms": 100}},
            options=["--compare", "pypto"],
            folder=tmp_path / "out",
        )
        assert result.verdict == verdict, result
