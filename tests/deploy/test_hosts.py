"""Ranks on several hosts, which are network namespaces that share nothing but TCP."""

import os
import shutil
import signal
import subprocess
import time

import pytest

LONG_RUN = """\
kernel k(in x: f32[256, 256], out y: f32[256, 256]) {
  for i in 0..100000 {
    y[:] = matmul(x, x)
    barrier
  }
}
"""


def can_make_hosts():
    probe = ["unshare", "--net", "--mount", "ip", "link", "add", "hub", "type", "bridge"]
    return shutil.which("ip") and subprocess.run(probe, capture_output=True).returncode == 0


pytestmark = pytest.mark.skipif(not can_make_hosts(), reason="network namespaces need root and iproute2")


def start_on_two_hosts(flowverify, root, processes_per_host, *arguments):
    command = [root / "launch/namespaces.sh", 2, processes_per_host, flowverify.program, *arguments]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(list(map(str, command)), cwd=flowverify.folder, env=flowverify.environment, **options)


@pytest.fixture(scope="module")
def cases(root):
    """Among them are agents, atomics, polls, faults, ranks that sleep, and transfers larger than an inbox."""
    names = ("flowverify.toml", "faulty/flowverify.toml", "recordings/ring_sum")
    programs = [root / "bench/programs" / name for name in ("idle_ranks.fv", "ring_16mib.fv")]
    return [*(root / "configs" / name for name in names), *programs, "--param", "R=128", "--explore", 2]


@pytest.fixture(scope="module")
def one_host(flowverify_in, tmp_path_factory, cases, contents_of):
    flowverify = flowverify_in(tmp_path_factory.mktemp("one_host"))
    run = flowverify(*cases, mpirun=4)
    assert run.status == 0, run.stdout + run.stderr
    return contents_of(flowverify.folder / "flowverify-results.h5")


@pytest.mark.parametrize(("processes", "ranks"), [(2, 1), (1, 2)], ids=["one rank each", "two ranks each"])
def test_two_hosts_give_the_results_of_one(flowverify, root, cases, contents_of, one_host, processes, ranks):
    run = flowverify.finish(start_on_two_hosts(flowverify, root, processes, *cases, "--ranks-per-process", ranks))
    assert run.status == 0, run.stdout + run.stderr
    contents = contents_of(flowverify.folder / "flowverify-results.h5")
    assert contents.keys() == one_host.keys()
    assert [key for key, values in contents.items() if values != one_host[key]] == []


def test_a_killed_process_on_the_other_host_loses_nothing(flowverify, root):
    results = flowverify.folder / "flowverify-results.h5"
    earlier = (root / "tests/reports/version_1/results.h5").read_bytes()
    results.write_bytes(earlier)
    (flowverify.folder / "long.fv").write_text(LONG_RUN)
    job = start_on_two_hosts(flowverify, root, 1, root / "configs/all_gather.fv", "long.fv", "--ranks-per-process", 3)
    deadline = time.monotonic() + 120
    while not any(flowverify.folder.glob("*.partial")):
        assert time.monotonic() < deadline and job.poll() is None
        time.sleep(0.05)
    (victim,) = [pid for pid, environment in flowverify.processes().items() if "PMIX_RANK=1" in environment]
    os.kill(victim, signal.SIGKILL)

    assert flowverify.finish(job, timeout=60).status not in (0, 1, 3)
    while flowverify.processes():
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert results.read_bytes() == earlier
    assert not list(flowverify.folder.glob("*.partial"))
