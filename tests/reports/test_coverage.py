"""What a pass covered, from a real run to each report."""

import json
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from browser import Page

GUARDED = """param EXTRA = 0
kernel guarded(in x: f32[4], out y: f32[4]) {
  counter done[1]
  if rank > 5 {  # <b>never</b>
    signal(done[0] @ 0, add 1)
  }
  if EXTRA == 1 {
    y[:] = x + 1.0
  }
  y[:] = x
}
reference { y[:] = x }
"""

STUCK = """fn await_next(flags) {
  wait(flags[0] >= 1)
}
kernel stuck() {
  counter flags[1]
  for a_rather_long_name_for_an_index in 0..1 {
    await_next(flags)
    signal(flags[0] @ (rank + 1) % ranks, add 1)
  }
}
"""

MISSED = "never true, so the signal that it guards never ran (line 5)"


@pytest.fixture(scope="module")
def flowverify(flowverify_in, tmp_path_factory):
    top = tmp_path_factory.mktemp("repository")
    for name in (".git", "kernels"):
        (top / name).mkdir()
    (top / "kernels/guarded.fv").write_text(GUARDED)
    return flowverify_in(top / "kernels")


@pytest.fixture(scope="module")
def run(flowverify):
    reports = ("--html", "r.html", "--junit", "r.xml", "--lcov", "r.info")
    github = {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": ""}
    run = flowverify.verify("-n", 2, "guarded.fv", "-o", "r.h5", *reports, env=github)
    assert run.status == 0, run.stdout + run.stderr
    return run


def test_the_guard_of_a_signal_is_named_in_each_report(flowverify, run):
    assert "\n  1 run reached 4 of 6 lines and 2 of 4 branches" in run.stdout
    assert f"  not covered: guarded.fv:4 `if rank > 5 {{  # <b>never</b>`: {MISSED}\n" in run.stdout
    assert "::notice file=kernels/guarded.fv,line=4,title=not covered in guarded::never true" in run.stdout
    assert MISSED in ElementTree.parse(flowverify.folder / "r.xml").findtext(".//system-out")
    gaps = run.cases["guarded"]["coverage"]["gaps"]
    assert [(gap["line"], gap["never_ran"], gap["protocol"], gap["constant"]) for gap in gaps] == [
        (4, [5, 5], True, False),
        (7, [8, 8], False, True),
    ]


def test_the_page_marks_the_source(flowverify, run, tmp_path):
    page = Page((flowverify.folder / "r.html").as_uri(), tmp_path)
    assert {f"source-line counted {mark}" for mark in ("ran", "one-way", "never", "left-out")} <= page.classes
    assert MISSED in page.text
    assert "# <b>never</b>" in page.text
    assert "b" not in page.tags


def test_lcov_has_paths_from_the_root_and_comes_again_from_the_stored_file(flowverify, flowverify_in, run):
    text = (flowverify.folder / "r.info").read_text()
    records = text.splitlines()
    assert records[1] == "SF:kernels/guarded.fv"
    assert [each.split(",")[0] for each in records if each.startswith("DA:") and each.endswith(",0")] == [
        "DA:5",
        "DA:8",
    ]
    assert {"BRDA:4,0,0,0", "BRDA:7,0,0,0", "BRF:4", "BRH:2", "LF:6", "LH:4"} <= set(records)
    top = flowverify.folder.parent
    assert flowverify_in(top)("report", "kernels/r.h5", "--lcov", "kernels/r.info").status == 0
    assert (flowverify.folder / "r.info").read_text() == text


def test_lcov_never_replaces_another_tools_file(flowverify, run):
    (flowverify.folder / "gcc.info").write_text("TN:\nSF:main.c\nend_of_record\n")
    assert flowverify("report", "r.h5", "--lcov", "gcc.info").status == 2
    assert "main.c" in (flowverify.folder / "gcc.info").read_text()


@pytest.mark.skipif(not shutil.which("genhtml"), reason="lcov is not installed")
def test_genhtml_reads_it(flowverify, run, tmp_path):
    command = ["genhtml", "--branch-coverage", "-o", tmp_path, "kernels/r.info"]
    made = subprocess.run(command, cwd=flowverify.folder.parent, capture_output=True, text=True, check=True)
    assert "4 of 6 lines" in made.stdout
    assert "2 of 4 branches" in made.stdout


def test_python_reads_the_same(flowverify, run):
    case = pytest.importorskip("flowverify").load(flowverify.folder / "r.h5").case()
    assert [(line.line, line.left_out, line.does) for line in case.coverage.never_ran] == [
        (5, False, ("signal",)),
        (8, True, ()),
    ]
    assert [(each.line, each.guards) for each in case.coverage.missed_branches] == [(4, ("signal",)), (7, ())]
    assert vars(case.exploration) == run.cases["guarded"]["exploration"]


def test_a_recording_is_counted_by_its_python_lines_in_its_first_stage(flowverify, root):
    recording = root / "configs/recordings/ring_sum"
    for stages in ("first", "all"):
        run = flowverify.verify(recording, "--stages", stages, "--lcov", f"{stages}.info", "-o", "ring.h5")
        assert run.cases["ring_sum"]["coverage"]["gaps"] == [], json.dumps(run.report)
    first = (flowverify.folder / "first.info").read_text()
    assert "ring.py\n" in first
    assert "\nDA:" in first
    assert (flowverify.folder / "all.info").read_text() == first


def test_the_page_fails_every_stuck_rank_and_keeps_line_numbers_whole(flowverify, tmp_path):
    name = "a_kernel_whose_file_has_a_name_that_is_much_longer_than_a_card_is_wide.fv"
    (flowverify.folder / name).write_text(STUCK)
    assert flowverify("-n", 6, name, "-o", "stuck.h5", "--html", "stuck.html").status == 1
    page = Page((flowverify.folder / "stuck.html").as_uri(), tmp_path)
    assert {kind for kind in page.classes if kind in ("cell pass", "cell unchecked", "cell fail")} == {"cell fail"}
    places = [text for text in page.drawn if "…" in text and text.startswith("a_kernel")]
    assert places
    assert {text.split()[0].rpartition(":")[2] for text in places} == {"2", "7", "8"}
    assert any(text.startswith("called from") for text in page.drawn)
