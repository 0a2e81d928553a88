"""`pytest --flowverify` on the suites in `suite/`. Each runs once, since importing PyTorch takes seconds."""

import importlib.metadata
import importlib.util
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import pytest

import flowverify

needs_pypto = pytest.mark.skipif(
    not list(importlib.metadata.distributions(name="pypto")), reason="PyPTO is not installed"
)


@dataclass
class Run:
    folder: Path
    status: int
    output: str

    def result(self, test):
        """Its outcome, as JUnit names it, and the text."""
        (case,) = ElementTree.parse(self.folder / "junit.xml").findall(f".//testcase[@name='{test}']")
        return next(((child.tag, f"{child.get('message')}\n{child.text}") for child in case), ("passed", ""))

    def kept(self, test):
        (folder,) = self.folder.glob(f"flowverify-failures/*/*.py_{test}")
        return folder


def run_pytest(folder, *arguments):
    paths = [str(Path(flowverify.__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "-p", "pytest_flowverify.options", "--junitxml=junit.xml", *arguments]
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, timeout=600, check=False
    )
    return Run(folder, done.returncode, done.stdout + done.stderr)


def run_suite(name, tmp_path_factory):
    folder = tmp_path_factory.mktemp(name)
    shutil.copy(Path(__file__).with_name("suite") / f"{name}.py", folder / f"test_{name}.py")
    (folder / "conftest.py").write_text("import torch_npu\n")
    return run_pytest(folder, "--flowverify")


@pytest.fixture(scope="module")
def single(tmp_path_factory):
    return run_suite("single", tmp_path_factory)


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    return run_suite("ranks", tmp_path_factory)


@needs_pypto
@pytest.mark.parametrize(
    "test",
    [
        *(f"test_jit[{count}]" for count in (1, 3, 4)),
        "test_other_parameters",
        "test_in_place",
        "test_function",
        "test_function_that_expects_a_new_process[SECOND]",
        "test_function_with_pyptos_goldens[1]",
        "test_kernel_that_raises",
        "test_graph",
        "test_tensors_know_their_device",
        "test_parameters_and_gradients_are_on_the_device_too",
        "test_global_that_each_test_sets[2.0]",
    ],
)
def test_a_sound_test_passes(single, test):
    assert single.result(test) == ("passed", "")


@needs_pypto
@pytest.mark.parametrize(
    ("test", "words"),
    [
        ("test_wrong_numbers", "assert torch.equal(y, x * 3)"),
        ("test_row_that_is_never_written", "AssertionError: the last row"),
        ("test_block_that_crashes", "PyPTO crashed while it compiled the kernel"),
        ("test_race", "error[race]"),
        ("test_race_that_is_caught", "last_row_wins failed verification"),
        ("test_race_in_a_child_with_its_own_environment", "error[race]"),
        ("test_function_with_pyptos_goldens[2]", "error[mismatch]"),
        ("test_jit_with_a_wrong_golden", "error[mismatch]"),
        ("test_arguments_that_partly_overlap", "'x' and 'y' share part of their memory"),
    ],
)
def test_a_fault_fails_its_test(single, test, words):
    outcome, text = single.result(test)
    assert outcome == "failure"
    assert words in text


@needs_pypto
def test_a_launch_that_never_ends_is_no_pass(single):
    outcome, text = single.result("test_child_that_is_killed_in_a_launch")
    assert outcome == "error"
    assert "its process was killed" in text


@needs_pypto
def test_what_only_a_device_can_do_is_skipped(single):
    outcome, text = single.result("test_operator_of_the_device")
    assert outcome == "skipped"
    assert "torch_npu.npu_some_fused_operator needs an NPU" in text


@pytest.mark.skipif(importlib.util.find_spec("pypto_pro") is None, reason="pypto_pro comes with PyPTO 0.2.1")
def test_pypto_pro_is_refused_by_name(single):
    outcome, text = single.result("test_pypto_pro")
    assert outcome == "failure"
    assert "written in pypto_pro" in text


@needs_pypto
def test_a_failure_keeps_its_results_and_its_page_and_a_pass_nothing(single):
    kept = single.kept("test_race")
    assert {finding.kind for finding in flowverify.load(kept / "results.h5").findings} == {"race"}
    assert "last_row_wins" in (kept / "report.html").read_text()
    assert f"last_row_wins failed verification: {kept / 'report.html'}" in single.output
    assert len(list(kept.parent.glob("*/results.h5"))) == 5


@needs_pypto
def test_the_summary_says_what_was_not_checked(single):
    assert "launches: 17 passed, 5 failed, " in single.output
    assert "not; --flowverify-stages=all checks every pass" in single.output
    assert "tests that passed and launched no kernel: 2;" in single.output


@needs_pypto
@pytest.mark.parametrize("test", ["test_spawned", "test_two_pairs"])
def test_the_processes_of_a_sound_test_get_each_others_data(ranks, test):
    assert ranks.result(test) == ("passed", "")


@needs_pypto
@pytest.mark.parametrize(("test", "kind"), [("test_race", "race"), ("test_hang", "deadlock")])
def test_the_processes_become_one_case(ranks, test, kind):
    outcome, text = ranks.result(test)
    assert outcome == "failure"
    assert f"error[{kind}]" in text
    assert flowverify.load(ranks.kept(test) / "results.h5").case().ranks == 2


@needs_pypto
def test_a_rank_that_never_launches_is_no_hang(ranks):
    outcome, text = ranks.result("test_absent_rank")
    assert outcome == "failure"
    assert "rank 1 ended without launching a kernel in that group" in text


def test_without_the_flag_nothing_is_loaded_and_no_recording_is_collected(root, tmp_path):
    recording = shutil.copytree(root / "configs/recordings/ring_sum", tmp_path / "kept")
    (recording / "sources/test_copy.py").write_text("raise RuntimeError")
    (tmp_path / "test_light.py").write_text(
        "import sys\ndef test():\n    assert not {'flowverify', 'numpy', 'torch'} & sys.modules.keys()\n"
    )
    run = run_pytest(tmp_path)
    assert run.status == 0, run.output


@pytest.mark.parametrize(
    ("option", "words"),
    [("--flowverify-chip=42", "'42' is no known chip"), ("--flowverify-args=--capture none", "must be outputs or all")],
)
def test_a_bad_option_is_refused_before_any_test(tmp_path, option, words):
    run = run_pytest(tmp_path, "--flowverify", option)
    assert run.status == pytest.ExitCode.USAGE_ERROR
    assert words in run.output
