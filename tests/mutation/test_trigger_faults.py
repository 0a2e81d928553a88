"""The search for a trigger, against faults that are planted in the shipped kernels."""

import shutil
from pathlib import Path

from trigger_faults import FAULTS, PARAMETERS

CONFIGS = Path(__file__).resolve().parents[2] / "configs"


def plant(folder):
    """Writes a suite with a case for each fault."""
    shutil.copytree(CONFIGS / "protocols/parts", folder / "parts")
    suite = ""
    for kernel, faults in FAULTS.items():
        for name, changes in faults.items():
            text = (CONFIGS / kernel).read_text()
            for old, new in changes:
                assert text.count(old) == 1, (name, old)
                text = text.replace(old, new)
            (folder / f"{name}.fv").write_text(text)
            suite += f"[[case]]\nprogram = '{name}.fv'\nparams = {PARAMETERS.get(kernel, '{}')}\n"
    (folder / "faults.toml").write_text(suite)
    return folder / "faults.toml"


def test_the_default_search_finds_nine_in_ten_of_the_faults_that_one_run_misses(flowverify, tmp_path):
    suite = plant(tmp_path)
    one_run = flowverify.verify("-n", 4, suite, "--explore", 0).cases
    assert len(one_run) >= 40
    assert [name for name, case in one_run.items() if case["verdict"] != "pass"] == []

    searched = flowverify.verify("-n", 4, suite).cases
    missed = [name for name, case in searched.items() if case["verdict"] != "fail"]
    assert len(missed) <= len(searched) // 10, missed
