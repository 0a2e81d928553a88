"""However ranks are shared out among processes, a job gives the same bits, findings and results file."""

import functools
import resource
import shlex
import subprocess

import pytest
import samples

NEEDS_MANY = "require ranks >= 100\n" + samples.ALL_REDUCE.replace("64 * ranks", "4")


@pytest.fixture(scope="module")
def cases(root):
    names = ("flowverify.toml", "faulty/flowverify.toml", "recordings/ring_sum")
    return [*(root / "configs" / name for name in names), root / "bench/programs/idle_ranks.fv", "--explore", 2]


@pytest.fixture(scope="module")
def one_rank_each(flowverify_in, tmp_path_factory, cases, contents_of):
    flowverify = flowverify_in(tmp_path_factory.mktemp("one_rank_each"))
    run = flowverify("-n", 4, *cases)
    assert run.status == 0, run.stdout + run.stderr
    return contents_of(flowverify.folder / "flowverify-results.h5")


@pytest.mark.parametrize(
    ("options", "mpirun"),
    [
        pytest.param(["-n", 4, "--ranks-per-process", 3], None, id="a last process that is not full"),
        pytest.param(["-n", 4, "--ranks-per-process", 100], None, id="one process"),
        pytest.param(["--ranks-per-process", 2], 2, id="under mpirun"),
    ],
)
def test_the_results_are_those_of_one_rank_each(flowverify, cases, contents_of, one_rank_each, options, mpirun):
    run = flowverify(*options, *cases, mpirun=mpirun)
    assert run.status == 0, run.stdout + run.stderr
    contents = contents_of(flowverify.folder / "flowverify-results.h5")
    assert contents.keys() == one_rank_each.keys()
    assert [key for key, values in contents.items() if values != one_rank_each[key]] == []


def test_with_no_number_of_ranks_a_case_gets_the_usual_four(flowverify):
    samples.write(flowverify.folder, sound=samples.ALL_REDUCE)
    run = flowverify.verify("sound.fv", "--ranks-per-process", 3, "-v")
    assert run.cases["sound"]["ranks"] == 4
    assert all(f"[rank {rank}] [debug] started, as one of 4 ranks" in run.stderr for rank in range(4))


def test_a_number_of_ranks_must_need_the_processes_that_were_started(flowverify):
    samples.write(flowverify.folder, sound=samples.ALL_REDUCE)
    assert flowverify.verify("sound.fv", "-n", 5, "--ranks-per-process", 3, mpirun=2).cases["sound"]["ranks"] == 5
    run = flowverify("sound.fv", "-n", 7, "--ranks-per-process", 3, mpirun=2)
    assert run.status == 2
    assert run.stderr.count("-n asks for 7 ranks, but the launcher started 6 in 2 processes") == 1


@pytest.mark.parametrize("count", ["0", "1025", "two"])
def test_a_bad_count_is_refused(flowverify, count):
    run = flowverify("--ranks-per-process", count)
    assert run.status == 2
    assert f"--ranks-per-process takes a whole number from 1 to 1024, not '{count}'" in run.stderr


def test_a_case_that_needs_more_ranks_gives_a_command_that_runs_it(flowverify):
    samples.write(flowverify.folder, many=NEEDS_MANY)
    refused = flowverify("many.fv", "--ranks-per-process", 2, "--explore", 0, "--launches", 1, mpirun=2)
    assert refused.status == 2
    complaint = refused.stdout + refused.stderr
    command = complaint.split("needs 100 ranks, but only 4 were started; run: ")[1].splitlines()[0]
    assert "-n 100 --ranks-per-process 13" in command
    run = subprocess.run(shlex.split(command), cwd=flowverify.folder, env=flowverify.environment, capture_output=True)
    assert run.returncode == 0, run.stdout + run.stderr


def test_a_rank_of_a_shared_process_is_replayed(flowverify):
    samples.write(flowverify.folder, racy=samples.RACY)
    assert flowverify("racy.fv", "-n", 4, "--ranks-per-process", 2, "--explore", 0).status == 1
    run = flowverify("replay", "flowverify-results.h5", "--rank", 3)
    assert "1 of 1 stored tensors came out the same" in run.stdout


def test_many_ranks_tensors_do_not_use_up_the_files_of_their_process(flowverify):
    (flowverify.folder / "k.fv").write_text(
        "kernel k(out y: i32[1200, 1024]) { y[:] = rank + 1 }\nreference { y[:] = rank + 1 }"
    )
    few_files = functools.partial(resource.setrlimit, resource.RLIMIT_NOFILE, (12, 12))
    run = flowverify("k.fv", "-n", 12, "--ranks-per-process", 12, "--capture", "all", preexec_fn=few_files)
    assert run.status == 0, run.stdout + run.stderr
