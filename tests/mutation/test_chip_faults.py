"""A fault in a buffer, an address, a flag or the workspace is blamed on the stage that has it, and on no other."""

import importlib.util
import os
import random
import shutil
import tarfile

import pytest
from chip_faults import CHIP_FAULTS, write_mutant


@pytest.fixture(scope="module")
def on_chip(root, tmp_path_factory):
    """The folder of the recordings that tests/recordings/on_chip.py makes."""
    folder = tmp_path_factory.mktemp("on_chip")
    with tarfile.open(root / "tests" / "recordings" / "on_chip.tar.xz") as archive:
        archive.extractall(folder)
    return folder


def name_of(fault):
    return f"{fault.stage}-{fault.name}"


def stages_with_findings(case):
    return {
        stage["name"]: {each["kind"] for each in stage["findings"]} for stage in case["stages"] if stage["findings"]
    }


@pytest.fixture(scope="module")
def mutants(flowverify_in, on_chip, tmp_path_factory):
    """The case of each mutant. One job checks them all."""
    flowverify = flowverify_in(tmp_path_factory.mktemp("mutants"))
    for fault in CHIP_FAULTS:
        write_mutant(on_chip / fault.recording, fault, flowverify.folder / name_of(fault))
    return flowverify.verify("--capture", "none", *map(name_of, CHIP_FAULTS)).cases


def test_kernels_that_spill_and_reuse_memory_pass(flowverify, on_chip):
    run = flowverify.verify(*sorted(on_chip.iterdir()))
    assert len(run.cases) == 4
    assert {name: stages_with_findings(case) for name, case in run.cases.items()} == {name: {} for name in run.cases}
    assert run.status == 0


@pytest.mark.parametrize("fault", CHIP_FAULTS, ids=name_of)
def test_each_fault_is_blamed_on_its_stage(mutants, fault):
    case = mutants[name_of(fault)]
    found = stages_with_findings(case)
    assert list(found) == [fault.stage]
    assert fault.kind in found[fault.stage]
    assert case["first_bad_stage"] == fault.stage
    names = [stage["name"] for stage in case["stages"]]
    assert case["blame"]["last_good_stage"] == names[names.index(fault.stage) - 1]


def test_every_report_shows_a_fault_that_no_run_does(flowverify, on_chip):
    fault = next(fault for fault in CHIP_FAULTS if name_of(fault) == "InsertSync-no_flag")
    write_mutant(on_chip / fault.recording, fault, flowverify.folder / "unsynced")
    run = flowverify("unsynced", "-o", "results.h5", "--html", "page.html", "--junit", "junit.xml")
    assert run.status == 1
    assert "--> on_chip.py:" in run.stdout
    assert "pypto.matmul(h, w" in run.stdout
    replayed = flowverify("replay", "results.h5")
    assert replayed.status == 1
    pages = [(flowverify.folder / name).read_text() for name in ("page.html", "junit.xml")]
    for text in (run.stdout, flowverify("report", "results.h5").stdout, replayed.stdout, *pages):
        assert "missing: a flag from MTE2 to MTE1" in text


@pytest.fixture(scope="module")
def outside_planter(root):
    """A planter that was written apart from this project. It comes with the recordings."""
    path = root.parent / "shared" / "recordings" / "plant.py"
    if not path.exists():
        pytest.skip("plant.py is absent")
    spec = importlib.util.spec_from_file_location("plant", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.mark.parametrize("archive", ["bench", "distributed", "protocols", "realistic", "single"])
def test_faults_from_an_outside_planter_are_blamed_on_their_stages(flowverify, recordings, outside_planter, archive):
    """FLOWVERIFY_MUTANTS=all plants every kind in every recording. By default it takes one from each archive."""
    folders = [path.parent for path in sorted((recordings / archive).glob("*/stages/*_InsertSync.json"))]
    if os.environ.get("FLOWVERIFY_MUTANTS") != "all":
        if archive == "bench":
            pytest.skip("these are large, so they run only with FLOWVERIFY_MUTANTS=all")
        folders = [random.Random(archive).choice(folders)]
    wrong, count = [], 0
    for folder in (each.parent for each in folders):
        planted = {}
        for kind, (_, stage, _) in outside_planter.KINDS.items():
            shutil.copytree(folder, flowverify.folder / kind)
            if outside_planter.plant(kind, flowverify.folder / kind):
                planted[kind] = stage
        cases = flowverify.verify("--capture", "none", "--zeroed-windows", folder, *planted).cases
        wrong += [
            f"{folder.name}: {kind}"
            for kind, stage in planted.items()
            if not is_blamed_exactly(cases[folder.name], cases[kind], stage)
        ]
        count += len(planted)
        for kind in outside_planter.KINDS:
            shutil.rmtree(flowverify.folder / kind)
    print(f"{count} faults planted in {len(folders)} recordings")
    assert count > 0
    assert not wrong


def is_blamed_exactly(original, mutant, planted_stage):
    """Only that stage has new findings. If one is an error and no earlier stage fails, it is the first bad one."""
    new = {
        stage["name"]: [each for each in stage["findings"] if each not in before["findings"]]
        for before, stage in zip(original["stages"], mutant["stages"], strict=True)
    }
    if [name for name, findings in new.items() if findings] != [planted_stage]:
        return False
    only_warns = all(finding["kind"] == "wrong-hint" for finding in new[planted_stage])
    return mutant["first_bad_stage"] == (original["first_bad_stage"] or (None if only_warns else planted_stage))
