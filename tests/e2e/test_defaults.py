"""What a run with default settings says of sweeps, waivers, ranks and errors, in each of its reports."""

import json
import re
import subprocess
import xml.etree.ElementTree as ET

import pytest
import samples

COPY = "param N = 4\nkernel k(in x: f32[N], out y: f32[N]) { y[:] = x }\nreference { y[:] = x }\n"


def test_skipped_cases_and_idle_waivers_are_in_every_report(flowverify):
    samples.write(flowverify.folder, k=COPY.replace("kernel", "require N % ranks == 0\nkernel"))
    sweep = 'program = "k.fv"\nranks = [2, 3]\n[[waiver]]\nkind = "race"\nreason = "mended long ago"\n'
    (flowverify.folder / "k.toml").write_text(sweep)
    run = flowverify.verify("k.toml", "--junit", "junit.xml", "--html", "page.html", env={"GITHUB_ACTIONS": "true"})
    assert run.status == 0
    assert list(run.cases) == ["k-ranks=2"]
    assert run.report["skipped"] == [{"name": "k-ranks=3", "reason": "k.fv requires N % ranks == 0"}]
    (warning,) = run.report["warnings"]
    assert warning.startswith("k.toml:3:1: this waiver matches no finding")

    assert "SKIPPED  k-ranks=3" in run.stdout and "2 cases: 1 passed, 1 skipped" in run.stdout
    assert f"warning: {warning}" in run.stdout and f"::warning title=flowverify-dist::{warning}" in run.stdout
    junit = ET.parse(flowverify.folder / "junit.xml").getroot()
    assert (junit.get("skipped"), junit.get("errors")) == ("1", "0")
    assert any(warning in output.text for output in junit.iter("system-out"))
    assert warning in (flowverify.folder / "page.html").read_text()
    assert flowverify.verify("report", "flowverify-results.h5").report == run.report


@pytest.mark.parametrize("ranks", [[], ["-n", 3]])
def test_a_fall_to_one_rank_is_unchecked_and_so_is_its_command(flowverify, ranks):
    samples.write(flowverify.folder, k="require 7 % ranks == 0\n" + samples.RACY.replace("async ", ""))
    run = flowverify.verify("k.fv", *ranks)
    assert run.status == 3 and "run it with -n 7" in run.stdout
    again = subprocess.run(run.cases["k"]["command"], shell=True, cwd=flowverify.folder, capture_output=True)
    assert again.returncode == 3
    assert flowverify("k.fv", "-n", 1).status == 0


def test_the_overall_error_is_reported(flowverify, root):
    case = root / "tests/answers/ring_in_bf16.fv"
    wide, narrow = (flowverify.verify("-n", 8, case, "--param", f"NARROW={narrow}") for narrow in (0, 1))
    assert wide.cases["ring_in_bf16"]["stages"][0]["rms"] == {"y": 0}
    assert narrow.cases["ring_in_bf16"]["stages"][0]["rms"]["y"] == pytest.approx(1, abs=0.1)
    assert "rms" not in wide.stdout and re.search(r"^PASS .*  rms error: y 1\.0\d$", narrow.stdout, re.M)


NAMES = ["a b", "it's", "-n", "k*", "k[1]", "[a,b]", "%%", "++", "a=b", "$(true)", "a\\b", "名"]
NAMES += ["two\nlines", "ends\n", "\x1b[0m", "##[error]", "--", "{rank}", " "]


def test_the_printed_command_reproduces_a_case_of_any_name(flowverify):
    samples.write(flowverify.folder, k=COPY.replace("y[:] = x }", "y[:] = -x }", 1))
    cases = "".join(f"[[case]]\nname = {json.dumps(name)}\n" for name in ["k1", *NAMES])
    (flowverify.folder / "report").mkdir()
    (flowverify.folder / "report/flowverify.toml").write_text('program = "../k.fv"\n' + cases)
    run = flowverify("-n", 1, "./report")
    commands = re.findall(r"^to reproduce: (.*)$", run.stdout, re.M)
    assert len(commands) == 1 + len(NAMES)
    for name, command in zip(["k1", *NAMES], commands, strict=True):
        again = subprocess.run(f"{command} --json again.json", shell=True, cwd=flowverify.folder, capture_output=True)
        assert again.returncode == 1, (command, again.stderr)
        assert [case["name"] for case in json.loads((flowverify.folder / "again.json").read_text())["cases"]] == [name]


def test_the_readme_example_does_what_the_readme_says(flowverify, root):
    example = re.search(r"^```\n(kernel all_reduce.*?)^```", (root / "README.md").read_text(), re.S | re.M)[1]
    samples.write(
        flowverify.folder,
        sound=example,
        racy=example.replace("put(", "async put("),
        once=example.replace(">= launch + 1", ">= 1"),
    )
    cases = flowverify.verify("-n", 8, "sound.fv", "racy.fv", "once.fv").cases
    kinds = {name: [finding["kind"] for finding in case["stages"][0]["findings"]] for name, case in cases.items()}
    assert kinds == {"sound": [], "racy": ["race"], "once": ["relaunch"]}


@pytest.mark.parametrize("launches", [[], ["--launches", 5]])
def test_the_shipped_kernels_are_safe_to_launch_again(flowverify, root, launches):
    small = ["--param", "T=8", "--explore", 4]
    run = flowverify(
        "-n", 4, root / "configs", root / "configs/moe_deepseek.fv", *small, *launches, "--warnings-as-errors"
    )
    assert run.status == 0, run.stdout + run.stderr


def test_zeros_are_no_softmax(flowverify, recordings):
    run = flowverify.verify(recordings / "realistic/softmax_of_zeros", "--stages", "first")
    assert [finding["kind"] for finding in run.cases["softmax_of_zeros"]["stages"][0]["findings"]] == ["mismatch"]
