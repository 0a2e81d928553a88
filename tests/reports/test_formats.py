"""One run with a fault of each pictured kind, read back in every format as its consumers would."""

import csv
import json
import os
import pty
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
from browser import Page

AWKWARD = '=1+1,"</script><script>document.title=1</script>\n全部'

EXCHANGE = """require ranks == 2
kernel exchange(in x: f32[4, 64], out y: f32[4, 64]) {
  window inbox: f32[4, 64]
  counter arrived[1]
  put(x, inbox @ 1 - rank)
  signal(arrived[0] @ 1 - rank, add 1)
  wait(arrived[0] >= 1)
  y[:] = inbox * 2.0  # <script>document.title=2</script> \x1b[31m
}
reference { y[:] = all_gather(x)[1 - rank] * 2.0 }
"""

PROGRAMS = {
    "sound.fv": EXCHANGE,
    "racy.fv": EXCHANGE.replace("  put", "  async put"),
    "stuck.fv": EXCHANGE.replace(">= 1", ">= 2"),
    "=tail,1.fv": EXCHANGE.replace("\n}\nreference", "\n  y[2:4, 48:64] = inbox[2:4, 48:64]\n}\nreference"),
}

CASES = f"""
ranks = 2
[[case]]
name = {json.dumps(AWKWARD)}
program = "racy.fv"
[[case]]
name = "stuck"
program = "stuck.fv"
[[case]]
name = "passes"
program = "sound.fv"
stages = ["=tail,1.fv"]
[[case]]
name = "sound"
program = "sound.fv"
"""

FILES = {"--json": "r.json", "--junit": "r.xml", "--html": "r.html", "--trace": "trace.json", "--csv": "csv"}


def options(folder):
    folder.mkdir()
    return [word for option, name in FILES.items() for word in (option, folder / name)]


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, strict=True))


@pytest.fixture(scope="module")
def flowverify(flowverify_in, tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    for name, text in (PROGRAMS | {"cases.toml": CASES}).items():
        (folder / name).write_text(text)
    return flowverify_in(folder)


@pytest.fixture(scope="module")
def run(flowverify):
    run = flowverify("-n", 2, "cases.toml", "-o", "r.h5", "--capture", "all", *options(flowverify.folder / "live"))
    assert run.status == 1, run.stdout + run.stderr
    return run


@pytest.fixture(scope="module")
def live(flowverify, run):
    return flowverify.folder / "live"


def test_report_gives_the_same_bytes_from_the_file_alone(flowverify_in, flowverify, run, live, tmp_path):
    shutil.copy(flowverify.folder / "r.h5", tmp_path)
    again = flowverify_in(tmp_path)("report", "r.h5", *options(tmp_path / "later"))
    assert (again.status, again.stdout) == (run.status, run.stdout)
    assert contents(tmp_path / "later") == contents(live)


def test_the_terminal_gets_no_control_characters(run):
    assert "FAIL  " + AWKWARD.replace("\n", "\\n") in run.stdout
    assert "\\x1b[31m" in run.stdout
    assert "\x1b" not in run.stdout


def test_json_and_junit_keep_names(live):
    assert json.loads((live / "r.json").read_text())["cases"][0]["name"] == AWKWARD
    suites = ElementTree.parse(live / "r.xml").getroot()
    failures = {
        (test.get("classname"), test.get("name")): [failure.get("type") for failure in test.iter("failure")]
        for test in suites.iter("testcase")
    }
    assert failures == {
        (AWKWARD, "source"): ["race"],
        ("stuck", "source"): ["deadlock"],
        ("passes", "source"): [],
        ("passes", "=tail,1"): ["mismatch"],
        ("sound", "source"): [],
    }
    assert (suites.get("tests"), suites.get("failures")) == ("5", "3")


def test_findings_become_annotations_only_under_github_actions(flowverify, run):
    annotated = flowverify("report", "r.h5", env={"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": ""})
    places = {line.split(",title=")[0] for line in annotated.stdout.splitlines() if line.startswith("::")}
    assert {"::error file=racy.fv,line=5", "::error file=racy.fv,line=8", "::error file=stuck.fv,line=7"} <= places
    assert "::error" not in run.stdout


def test_csv_rows_describe_their_data_files(live):
    folder = live / "csv/passes/rank1"
    brief = rows(folder / "verify_graph_result_brief.csv")
    assert all(len(row) == 42 and None not in row.values() for row in brief)
    assert (brief[0]["A>PHASE_NAME"], brief[0]["AB>RESULT"]) == ("user_golden", "PASS")

    failed = next(row for row in brief if row["AB>RESULT"] == "FAIL")
    a, b = (np.fromfile(folder / failed[f"{side}>FILENAME"], np.float32) for side in "AB")
    assert (failed["B>PHASE_NAME"], failed[":datatype"], failed[":shape"]) == ("'=tail,1", "FP32", "[4,64]")
    assert failed["AB>fail_cnt/warn_cnt/tol_cnt"].startswith("32/")
    assert float(failed["AB>mae"]) == pytest.approx(np.abs(a - b).mean(), rel=1e-5)
    assert float(failed["AB>mre"]) == pytest.approx(32 / 256 * 2 / 3, rel=1e-5)  # those are half what they should be
    assert float(failed["B>min"]) == pytest.approx(b.min(), rel=1e-6)
    assert "firstk,0,176,[2,48]," in (folder / "verify_graph_result_brief.log").read_text()

    doubling = next(row for row in rows(folder / "verify_graph_data_metainfo.csv") if row[":opcode"] == "multiply")
    result = np.fromfile(folder / doubling["PHASE_NAME"] / doubling["FILENAME"], np.float32)
    assert len(doubling) == 39
    assert np.array_equal(result, 2 * np.fromfile(folder / doubling["INPUT_FILENAMES"].split(";")[0], np.float32))


def test_csv_never_shows_a_race_as_a_pass(live):
    (brief,) = live.glob("csv/=1+1*/rank0/verify_graph_result_brief.csv")
    assert "EXCEPTION" in [row["AB>RESULT"] for row in rows(brief)]


def test_csv_has_the_columns_of_pyptos_own_file(root, live):
    sample = root.parent / "shared/pypto-verifier-sample.csv"
    if not sample.exists():
        pytest.skip("there is no sample of PyPTO's file")
    assert list(rows(live / "csv/sound/rank0/verify_graph_result_brief.csv")[0]) == list(rows(sample)[0])


def test_the_page_draws_a_race_and_keeps_names_as_text(live, tmp_path):
    page = Page((live / "r.html").as_uri(), tmp_path)
    assert page.text.strip().startswith("flowverify-dist: fail")  # its title, which no name has changed
    assert page.tags.count("script") == 2
    assert AWKWARD.replace("\n", "\\n") in page.text
    assert "async put(x, inbox @ 1 - rank)" in page.text
    assert {"arrow missing", "arrow signal", "step at-fault", "cell fail", "cell traffic"} <= page.classes


def test_the_page_shows_what_a_deadlock_waits_for(live, tmp_path):
    page = Page((live / "r.html").as_uri() + "#stuck", tmp_path)
    assert "error[deadlock]" in page.text
    assert "wait(arrived[0] >= 2)" in page.text
    assert "step at-fault" in page.classes


def test_the_page_maps_a_mismatch_and_shows_what_the_stage_changed(live, tmp_path):
    page = Page((live / "r.html").as_uri() + "#passes", tmp_path)
    assert "Every wrong element lies in rows 2:4, columns 48:64." in page.text
    assert "First bad stage: =tail,1" in page.text
    assert "added" in page.classes


def test_a_report_never_overwrites_the_results(flowverify, run):
    refused = flowverify("report", "r.h5", "--html", "./r.h5")
    assert refused.status == 2
    assert "./r.h5: cannot write the report" in refused.stderr


@pytest.mark.parametrize("arguments", [["report", "r.h5"], ["-n", "2", "racy.fv"]], ids=["alone", "ranks"])
@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_a_terminal_gets_colour_unless_no_color_is_set(flowverify, run, arguments, no_color, coloured):
    ours, theirs = pty.openpty()
    environment = flowverify.environment | {"NO_COLOR": no_color, "TERM": "xterm"}
    command = [flowverify.program, *arguments]
    with subprocess.Popen(command, cwd=flowverify.folder, env=environment, stdout=theirs):
        first = os.read(ours, 1 << 16)
    os.close(ours)
    os.close(theirs)
    assert first.startswith(b"\x1b[1;31mFAIL" if coloured else b"FAIL")


def test_the_terminal_that_mpirun_makes_gets_no_colour(flowverify, run):
    environment = {"NO_COLOR": "", "TERM": "xterm"}
    assert flowverify("report", "r.h5", mpirun=2, env=environment).stdout.startswith("FAIL")
    assert flowverify("-n", 2, "racy.fv", env=environment).stdout.startswith("FAIL")
