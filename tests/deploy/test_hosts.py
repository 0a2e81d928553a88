"""Ranks on several hosts, which are network namespaces that share nothing but TCP."""

import json
import shutil
import subprocess

import h5py
import pytest


def can_make_hosts():
    probe = ["unshare", "--net", "--mount", "ip", "link", "add", "hub", "type", "bridge"]
    return shutil.which("ip") and subprocess.run(probe, capture_output=True).returncode == 0


def outputs(path):
    with h5py.File(path) as file:
        return {
            (case, stage, name): tensor[()].tobytes()
            for case, stages in file["cases"].items()
            for stage, tensors in stages.items()
            for name, tensor in tensors.items()
        }


def findings(report):
    return [(case["name"], case["verdict"], [s["findings"] for s in case["stages"]]) for case in report["cases"]]


@pytest.mark.skipif(not can_make_hosts(), reason="network namespaces need root and iproute2")
def test_two_hosts_give_the_findings_and_the_bits_of_one(flowverify, program, root, tmp_path):
    cases = [root / "configs" / name for name in ("flowverify.toml", "faulty/flowverify.toml", "recordings/ring_sum")]
    cases += ["--explore", "3"]
    one_host = flowverify.verify(*cases, "-o", "one.h5", mpirun=4)
    assert one_host.status == 0, one_host.stdout

    command = [root / "launch/namespaces.sh", "2", "2", program, *cases, "-o", "two.h5", "--json", "two.json"]
    two_hosts = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert two_hosts.returncode == 0, two_hosts.stdout + two_hosts.stderr
    assert findings(json.loads((tmp_path / "two.json").read_text())) == findings(one_host.report)
    assert outputs(tmp_path / "two.h5") == outputs(tmp_path / "one.h5") != {}
