"""Kernels with choices, on real MPI ranks."""

import json
import shlex
import subprocess

import pytest


@pytest.fixture
def server(root):
    return root / "tests/answers/protocols/wait_any_server.fv"


def schedules_of(run):
    return next(iter(run.cases.values()))["stages"][0]["schedules"]


def test_the_report_says_how_far_the_search_went(flowverify, server):
    whole = flowverify.verify("-n", 4, server, "--html", "page.html", "--trace", "timeline.json")
    assert (whole.status, schedules_of(whole)) == (0, {"explored": 6, "complete": True})
    assert "all 6 schedules" in whole.stdout

    cut = flowverify.verify("-n", 4, server, "--schedules", 2)
    assert (cut.status, schedules_of(cut)) == (3, {"explored": 2, "complete": False})
    assert "no fault in 2 schedules" in cut.stdout

    sampled = flowverify.verify("-n", 4, server, "--schedules", 2, "--sample")
    assert (sampled.status, schedules_of(sampled)) == (0, {"explored": 2, "complete": False})
    assert "sampled" in sampled.stdout


def test_a_fault_of_a_later_schedule_is_reproduced_and_replayed(flowverify, server):
    run = flowverify.verify("-n", 4, server, "--param", "FAULT=1")
    case = run.cases["wait_any_server"]
    assert run.status == 1
    assert schedules_of(run)["explored"] > 1
    assert "wait_any on line 20 picks" in run.stdout

    replay = flowverify("replay", "flowverify-results.h5", "--rank", 1)
    assert "1 of 1 stored tensors came out the same" in replay.stdout

    again = [*shlex.split(case["command"]), "--json", "again.json"]
    subprocess.run(again, cwd=flowverify.folder, env=flowverify.environment, capture_output=True, check=False)
    stage = json.loads((flowverify.folder / "again.json").read_text())["cases"][0]["stages"][0]
    assert stage["findings"] == case["stages"][0]["findings"]


def test_credit_that_later_launches_use_gets_no_warning(flowverify):
    (flowverify.folder / "credit.fv").write_text(
        """kernel k(in x: f32[4], out y: f32[4]) {
          window inbox: f32[4]; counter credit; counter sent
          wait(credit >= launch)
          put(x, inbox @ 1 - rank); signal(sent @ 1 - rank, add 1)
          wait(sent >= launch + 1); y[:] = inbox
          signal(credit @ 1 - rank, add 1)
        }
        reference { y[:] = all_gather(x)[1 - rank] }"""
    )
    assert flowverify("-n", 2, "credit.fv", "--warnings-as-errors").status == 0
    assert "leftover-signal" in flowverify("-n", 2, "credit.fv", "--launches", 1).stdout
