"""Bad input gets one clear message and exit status 2, and leaves nothing behind."""

import json
import resource
import shutil
from pathlib import Path

import pytest
import samples
from safetensors.numpy import load_file, save_file

EARLIER = (Path(__file__).parents[1] / "reports/version_1/results.h5").read_bytes()


@pytest.fixture
def bad_files(flowverify, root):
    folder = flowverify.folder
    samples.write(
        folder,
        sound=samples.ALL_REDUCE,
        syntax=samples.ALL_REDUCE.replace("total = total +", "total = = "),
        shape=samples.ALL_REDUCE.replace("zeros(f32[M, N])", "zeros(f32[M, N + 1])"),
    )
    (folder / "misspelt.toml").write_text('programm = "sound.fv"')
    (folder / "sweep.toml").write_text('program = "syntax.fv"\nseed = 1\nparams.M = [1, 2, 3]')
    for name, file in {
        "cut_stage": "stages/00_tensor_graph.json",
        "cut_data": "data/rank2.safetensors",
        "whole": None,
    }.items():
        shutil.copytree(root / "configs/recordings/ring_sum", folder / name)
        if file:
            (folder / name / file).write_bytes((folder / name / file).read_bytes()[:-100])
    (folder / "flowverify-results.h5").write_bytes(EARLIER)
    return sorted(folder.iterdir())


def assert_refused(flowverify, run, message):
    assert run.status == 2
    assert run.stderr.count("error:") == 1 and message in run.stderr, run.stderr
    assert flowverify.processes() == {}


@pytest.mark.parametrize(
    ("case", "ranks", "message"),
    [
        ("absent.fv", 4, "absent.fv: cannot read it: No such file"),
        ("syntax.fv", 4, "syntax.fv:16:"),
        ("sweep.toml", 2, "syntax.fv:16:"),
        ("shape.fv", 4, "shape.fv:16:"),
        ("cut_stage", 4, "00_tensor_graph.json"),
        ("cut_data", 4, "rank2.safetensors"),
        ("whole", 2, " -n 4 whole"),
    ],
)
def test_a_bad_case_is_refused_once(flowverify, bad_files, case, ranks, message):
    run = flowverify("-n", ranks, case)
    assert_refused(flowverify, run, message)
    assert "mpi" not in run.stderr.lower()
    assert sorted(flowverify.folder.iterdir()) == bad_files
    assert (flowverify.folder / "flowverify-results.h5").read_bytes() == EARLIER


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["syntax.fv"], "syntax.fv:16:"),
        (["--stags", "first"], "did you mean '--stages'?"),
        (["-n", 3], "-n asks for 3"),
    ],
)
def test_under_mpirun_one_rank_speaks(flowverify, bad_files, arguments, message):
    assert_refused(flowverify, flowverify(*arguments, mpirun=2), message)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["misspelt.toml"], "did you mean 'program'?"),
        (["whole", "--stages", "ExpandFuncton"], "did you mean 'ExpandFunction'?"),
        (["sound.fv", "--capture", "some"], "--capture takes none|failures|outputs|all"),
        (["sound.fv", "--param", "N"], "--param takes NAME=NUMBER"),
        (["sound.fv", "--seed=-1"], "--seed takes a whole number"),
        (["sound.fv", "-n", "0"], "whole number from 1"),
        (["sound.fv", "--waivers", "absent.toml"], "absent.toml"),
        (["sound.fv", "-n", 2, "-o", "absent/results.h5"], "absent/results.h5"),
        (["sound.fv", "-n", 2, "--html", "absent/report.html"], "absent/report.html"),
        (["print", "whole", "--stage", "tensor_grahp"], "did you mean 'tensor_graph'?"),
        (["report", "misspelt.toml"], "misspelt.toml: not a results file"),
        (["sound.fv", "--launches", "0"], "--launches takes a whole number from 1 to 1000"),
        (["sound.fv", "--launches", "1001"], "--launches takes a whole number from 1 to 1000"),
        ([""], "cannot read it"),
        (["sound.fv", "-o", ""], "cannot write the results"),
        (["--html", "syntax.fv", "sound.fv"], "syntax.fv: that is the name of an input"),
        (["whole", "-o", "whole/recording.json"], "that is the name of an input"),
        (["replay"], "RESULTS is required"),
    ],
)
def test_bad_usage_is_refused_before_any_work(flowverify, bad_files, arguments, message):
    run = flowverify(*arguments)
    assert_refused(flowverify, run, message)
    assert "sound" not in run.stdout


def test_a_recording_with_nothing_to_compare_is_unchecked(flowverify, bad_files):
    manifest = flowverify.folder / "whole/recording.json"
    manifest.write_text(
        json.dumps(
            json.loads(manifest.read_text().replace('"unwritten": true', '"unwritten": false')) | {"control": []}
        )
    )
    for file in flowverify.folder.glob("whole/data/*"):
        save_file({key: tensor for key, tensor in load_file(file).items() if key.startswith("input/")}, file)
    run = flowverify("whole")
    assert run.status == 3 and "writes no argument" in run.stdout


def test_one_bad_case_does_not_lose_the_others(flowverify, bad_files):
    run = flowverify.verify("syntax.fv", "sound.fv", "cut_stage", "whole")
    assert run.status == 2
    assert [case["verdict"] for case in run.cases.values()] == ["unchecked", "pass", "unchecked", "pass"]
    assert flowverify.verify("report", "flowverify-results.h5").report == run.report


def under_caps():
    resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


PAST_LIMITS = {
    "size.fv": lambda: "#" * (17 << 20),
    "size.toml": lambda: "#" * (17 << 20),
    "nesting.fv": lambda: "kernel k() { x = " + "(" * 100_000 + "1" + ")" * 100_000 + " }",
    "nesting.toml": lambda: "x = " + "[" * 100_000,
    "tensor.fv": lambda: "kernel k(in x: f32[1000000, 1000000]) {}",
    "launches.fv": lambda: "launches 1000000000\nkernel k() {}",
    "unrolled.fv": lambda: (
        "fn f0() { fence }\n"
        + "".join(f"fn f{i + 1}() {{ f{i}(); f{i}() }}\n" for i in range(60))
        + "kernel k() { f60() }"
    ),
}


@pytest.mark.parametrize("name", PAST_LIMITS)
def test_input_past_a_limit_is_refused_within_caps_on_memory_and_time(flowverify, name):
    (flowverify.folder / name).write_text(PAST_LIMITS[name]())
    assert_refused(flowverify, flowverify("-n", 1, name, preexec_fn=under_caps), name)


def test_an_endless_kernel_is_unchecked(flowverify):
    samples.write(flowverify.folder, endless=samples.ENDLESS)
    run = flowverify.verify("-n", 2, "endless.fv", "--max-steps", 50)
    assert run.status == 3
    assert "--max-steps" in run.stdout


def test_a_damaged_later_stage_keeps_the_earlier_results(flowverify, bad_files):
    stage = flowverify.folder / "whole/stages/29_SubgraphToFunction.json"
    stage.write_text(stage.read_text()[:-100])
    run = flowverify.verify("whole")
    assert_refused(flowverify, run, stage.name)
    assert [stage["verdict"] for stage in run.cases["whole"]["stages"]] == ["pass"] * 29 + ["unchecked"] * 11
