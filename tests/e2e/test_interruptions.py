"""A job that is cut short ends as a whole, says so, and leaves the earlier results and nothing else."""

import os
import resource
import signal
import time
from pathlib import Path

import pytest
import samples

EARLIER = (Path(__file__).parents[1] / "reports/version_1/results.h5").read_bytes()


@pytest.fixture
def job(flowverify):
    samples.write(flowverify.folder, sound=samples.ALL_REDUCE, endless=samples.ENDLESS)
    (flowverify.folder / "flowverify-results.h5").write_bytes(EARLIER)
    return flowverify


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def start_endless(job, ranks=3, mpirun=None, per_process=1):
    """Returns once the first case is in the unfinished results file, with the job's shared-memory segments."""
    layout = ["-n", ranks, "--ranks-per-process", per_process]
    process = job.start(*layout, "sound.fv", "endless.fv", mpirun=mpirun, start_new_session=True)
    wait_until(lambda: any(job.folder.glob("*.partial")))
    maps = "".join(Path(f"/proc/{pid}/maps").read_text() for pid in job.processes())
    return process, {Path(line.split()[5]) for line in maps.splitlines() if "/dev/shm/" in line}


def assert_ended_cleanly(job, run, message, segments=()):
    assert run.status not in (0, 1, 3)
    assert message in run.stderr
    wait_until(lambda: not job.processes())
    assert (job.folder / "flowverify-results.h5").read_bytes() == EARLIER
    assert not list(job.folder.glob("*.partial"))
    assert not [segment for segment in segments if segment.exists()]


@pytest.mark.parametrize(("ranks", "per_process"), [(1, 1), (3, 1), (3, 3)])
@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_to_the_process_group(job, how, ranks, per_process):
    process, segments = start_endless(job, ranks, per_process=per_process)
    os.killpg(process.pid, how)
    run = job.finish(process, timeout=60)
    assert_ended_cleanly(job, run, "stopped by a signal", segments)
    assert run.stderr.count("stopped by a signal") == 1


def test_a_killed_launcher(job):
    process, segments = start_endless(job)
    process.kill()
    assert_ended_cleanly(job, job.finish(process, timeout=60), "", segments)


@pytest.mark.parametrize(("rank", "mpirun", "per_process"), [(0, None, 1), (2, 3, 1), (1, None, 2)])
def test_a_killed_process(job, rank, mpirun, per_process):
    process, segments = start_endless(job, mpirun=mpirun, per_process=per_process)
    names = {f"PMIX_RANK={rank}", f"PMI_RANK={rank}"}
    (victim,) = [pid for pid, environment in job.processes().items() if names & set(environment)]
    os.kill(victim, signal.SIGKILL)
    assert_ended_cleanly(job, job.finish(process, timeout=60), "signal", segments)


def limited(kind, size):
    return lambda: resource.setrlimit(kind, (size, size))


@pytest.mark.parametrize("per_process", [1, 2])
def test_a_disk_with_no_room_for_the_results(job, per_process):
    (job.folder / "large.fv").write_text("kernel k(out y: f32[8192, 2048]) {\n  y[:] = 1\n}")
    layout = ["-n", 3, "--ranks-per-process", per_process]
    run = job(*layout, "sound.fv", "large.fv", preexec_fn=limited(resource.RLIMIT_FSIZE, 160 << 20))
    assert_ended_cleanly(job, run, "flowverify-results.h5")
    assert run.stderr.count("error:") == 1


@pytest.mark.parametrize(("ranks", "per_process"), [(1, 1), (3, 1), (4, 2), (3, 3)])
def test_one_rank_with_no_memory_left(job, ranks, per_process):
    greedy = "kernel k(out y: f32[1]) {\n  if rank == ranks - 1 {\n    y[0] = sum(ones(f32[65536, 32768]))\n  }\n}"
    (job.folder / "greedy.fv").write_text(greedy)
    layout = ["-n", ranks, "--ranks-per-process", per_process]
    run = job(*layout, "sound.fv", "greedy.fv", preexec_fn=limited(resource.RLIMIT_DATA, 2 << 30))
    assert_ended_cleanly(job, run, "out of memory")
