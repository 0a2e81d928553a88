"""Programs with several agents in a rank, read back in each format."""

import json
import re

import pytest
from browser import Page

RACY = """kernel k(in x: f32[64], out y: f32[64]) {
  window inbox: f32[64]
  counter arrived
  parallel block in 0..11 {
    if block == 2 {
      async put(x, inbox @ rank)
      signal(arrived @ rank, add 1)
    }
    if block == 10 {
      wait(arrived >= 1)
      y[:] = inbox
    }
  }
}
"""

SOUND = """launches 1
kernel k(in x: f32[2, 256], out y: f32[2, 256]) {
  window inbox: f32[2, 256]
  parallel block in 0..2 {
    doubled = x[block] * 2.0
    sync
    put(doubled, inbox[block] @ 1 - rank)
  }
  barrier
  y[:] = inbox
}
reference { y[:] = all_gather(x)[1 - rank] * 2.0 }
"""

# Only arithmetic and links take time: a byte in each cycle, and 1000 cycles to land.
MACHINE = """
clock_ghz = 1
link = { gigabytes_per_second = 1, latency_us = 1 }
pipes = { startup_cycles = 0, bytes_per_cycle = { scalar = 1e12, vector = 1, mte_out = 1e12 } }
"""


@pytest.fixture
def race(flowverify):
    (flowverify.folder / "k.fv").write_text(RACY)
    run = flowverify.verify("-n", 2, "k.fv", "--protocol-only", "--html", "r.html")
    assert run.status == 1, run.stdout + run.stderr
    return run


def test_json_names_the_agent_of_each_site(race):
    finding = race.report["cases"][0]["stages"][0]["findings"][0]
    assert {(site["line"], site["agent"]) for site in finding["sites"]} == {(6, "block = 2"), (11, "block = 10")}


def test_the_page_has_a_lane_for_each_agent(flowverify, race, tmp_path):
    page = Page((flowverify.folder / "r.html").as_uri(), tmp_path / "profile")
    lanes = re.findall(r"rank (\d)block = (\d+)", page.text)  # the two lines of a lane's heading
    assert lanes[:2] == [("0", "2"), ("0", "10")]


def test_agents_compute_side_by_side_and_share_their_link(flowverify):
    (flowverify.folder / "k.fv").write_text(SOUND)
    (flowverify.folder / "machine.toml").write_text(MACHINE)
    run = flowverify("-n", 2, "k.fv", "--trace", "trace.json", "--cost-model", "machine.toml")
    assert run.status == 0, run.stdout + run.stderr
    trace = json.loads((flowverify.folder / "trace.json").read_text())
    row, latency = 4 * 256, 1000
    doubling, puts, barrier, copy = row, 2 * row + latency, latency, 2 * row
    assert trace["otherData"]["estimates"][0]["cycles"] == doubling + puts + barrier + copy
    tracks = {event["args"]["name"] for event in trace["traceEvents"] if event["name"] == "thread_name"}
    assert {"VECTOR_ALU", "block = 0: VECTOR_ALU", "block = 1: MTE_OUT"} <= tracks
