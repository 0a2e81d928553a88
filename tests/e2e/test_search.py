"""The search for a trigger, on real MPI ranks."""

import shlex

import pytest


@pytest.fixture
def routing(root):
    return root / "tests/answers/routing.fv"


def errors_of(case):
    return [(finding["kind"], finding["message"]) for stage in case["stages"] for finding in stage["findings"]]


def test_a_trigger_is_stored_and_replayed_and_its_command_shows_the_same(flowverify, routing):
    run = flowverify.verify(routing, "--param", "SKIP=1", "-o", "found.h5", mpirun=4)
    found = run.cases["routing"]
    assert (run.status, found["ranks"]) == (1, 2)
    assert found["exploration"]["trigger"] == "all tokens go to experts 0 and 1"

    assert "trigger: all tokens go to experts 0 and 1" in flowverify("report", "found.h5").stdout
    replayed = flowverify("replay", "found.h5", "--rank", 1)
    assert (replayed.status, "error[deadlock]" in replayed.stdout) == (1, True)

    again = flowverify.verify(*shlex.split(found["command"])[1:], "--explore", 0)
    assert errors_of(again.cases["routing"]) == errors_of(found)


def test_the_search_is_repeatable(flowverify, root):
    first, second = (
        flowverify.verify("-n", 3, root / "configs/moe.fv", "--explore", 60).cases["moe"] for _ in range(2)
    )
    assert first["exploration"]["runs"] == 60
    assert (first["exploration"], first["coverage"]) == (second["exploration"], second["coverage"])


def test_lists_sweep_under_a_launcher_that_started_more(flowverify, root):
    run = flowverify.verify("-n", "2,3", "--seed", "5..7", root / "configs/all_gather.fv", mpirun=4)
    assert [(name, case["ranks"]) for name, case in run.cases.items()] == [
        (f"all_gather-ranks={ranks}-seed={seed}", ranks) for ranks in (2, 3) for seed in (5, 6)
    ]


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("-n", "2,,4", "such as 2,4,8"),
        ("-n", "2,0", "from 1 to"),
        ("--seed", "0..99999999999", "more than 10000"),
        ("--explore", "-1", "from 0 to"),
        ("--trigger", "logits hot 0", "as in 'logits: hot 0'"),
        ("--trigger", "logits: warm 0", "but found 'warm'"),
        ("--trigger", "logits: hot 99", "the choices are 0 to 7"),
        ("--trigger", "y: hot 0", "no input that has a distribution"),
    ],
)
def test_a_bad_option_is_refused(flowverify, routing, option, value, cause):
    run = flowverify(routing, f"{option}={value}" if option.startswith("--") else option + value)
    assert (run.status, cause in run.stdout + run.stderr) == (2, True), run


def test_a_pypto_recording_is_searched_if_an_input_has_a_distribution(flowverify, recordings, tmp_path):
    dispatch = recordings / "distributed/moe_dispatch_4"
    alone = flowverify.verify(dispatch, "--stages", "first").cases["moe_dispatch_4"]["exploration"]
    assert (alone["runs"], alone["every_input"], "expert_ids" in alone["summary"]) == (0, False, True)

    def searched(experts):
        (tmp_path / "case.toml").write_text(
            f"recording = '{dispatch}'\ninputs.expert_ids = {{ distribution = 'distinct', high = {experts} }}"
        )
        return flowverify.verify("case.toml", "--stages", "first", "--explore", 20).cases["case"]

    sound = searched(16)
    assert (sound["verdict"], sound["exploration"]["runs"]) == ("pass", 20)
    one_expert_too_many = searched(17)
    assert one_expert_too_many["verdict"] == "fail"
    assert "--protocol-only" in one_expert_too_many["command"]
