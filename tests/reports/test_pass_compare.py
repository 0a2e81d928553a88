"""What PyPTO's pass_compare.py makes of the CSV files of sound and broken recordings.

Each test of a comparison runs with the rules in metainfo.py, and again with the script itself if
FLOWVERIFY_PYPTO_SOURCE names a PyPTO source tree. FLOWVERIFY_PYPTO_PYTHON may name a Python that has what it imports.
"""

import csv
import itertools
import json
import os
import shutil
import subprocess
import sys
import tarfile
from collections import Counter
from pathlib import Path

import h5py
import numpy as np
import pytest
from metainfo import Metainfo, numbers
from safetensors.numpy import load_file

FIRST, LAST = "tensor_graph", "CodegenPreproc"
SOUNDNESS = "(no race, hang or other fault)"
SECOND_BLOCK = "loop_idx_i=1"


def export(flowverify, recording, *options, status=0, rank=0):
    run = flowverify(recording, "--capture", "all", "--csv", "csv", *options)
    assert (run.status, run.stderr) == (status, ""), run.stdout
    stages = [stage["name"] for stage in json.loads((recording / "recording.json").read_text())["stages"]]
    return Metainfo(flowverify.folder / "csv" / recording.name / f"rank{rank}", stages)


def run_script(folder, late, early):
    if not os.environ.get("FLOWVERIFY_PYPTO_SOURCE"):
        pytest.skip("FLOWVERIFY_PYPTO_SOURCE is not set")
    script = Path(os.environ["FLOWVERIFY_PYPTO_SOURCE"]).resolve() / "tools/verifier/pass_compare.py"
    python = os.environ.get("FLOWVERIFY_PYPTO_PYTHON", sys.executable)
    command = [python, "-B", script, "--p", late, early, "--verify_path", folder]
    return subprocess.run(command, cwd=folder.parents[2], capture_output=True, text=True, timeout=600)


def by_our_rules(files, late, early):
    return [Counter(name_of(row, "") for row in rows) for rows in files.compare(late, early)]


def by_the_script(files, late, early):
    run = run_script(files.folder, late, early)
    assert run.returncode == 0 and "Traceback" not in run.stderr, run.stderr
    (saved,) = files.folder.glob("verify_graph_result_cmp*.csv")
    rows = list(csv.DictReader(saved.read_text().splitlines()))
    saved.unlink()
    return [Counter(name_of(row, "B>") for row in rows if row["AB>RESULT"] == result) for result in ("PASS", "FAIL")]


def name_of(row, side):
    """A row about the whole launch goes by its symbol, and any other by its opcode."""
    return row[":symbol"] if row[side + ":opmagic"].startswith("-") else row[side + ":opcode"]


@pytest.fixture(params=[by_our_rules, by_the_script])
def compare(request):
    """Counts the rows that pass and those that fail, by name."""
    return request.param


@pytest.fixture(scope="module")
def unpacked(root, tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    for name in ("ragged_product", "on_chip"):
        with tarfile.open(root / "tests" / "recordings" / f"{name}.tar.xz") as archive:
            archive.extractall(folder)
    return folder


@pytest.fixture(scope="module")
def product(flowverify_in, unpacked, tmp_path_factory):
    return export(flowverify_in(tmp_path_factory.mktemp("product")), unpacked / "ragged_product")


@pytest.fixture(scope="module")
def operands(unpacked):
    data = load_file(unpacked / "ragged_product/data/rank0.safetensors")
    return data["input/a"].astype(np.int64), data["input/b"].astype(np.int64)


def in_second_block(files, stage, opcode):
    return [row for row in files.select(stage, opcode) if row["LOOP_INFO"] == SECOND_BLOCK]


def cells(rows, *columns):
    return sorted(tuple(row[column] for column in columns) for row in rows)


def test_every_stage_has_pyptos_name_and_every_file_its_shape(product):
    phases = list(dict.fromkeys(row["PHASE_NAME"] for row in product.rows))
    assert (len(phases), phases[0], phases[6], phases[-1]) == (40, FIRST, "Pass_05_ExpandFunction", "Pass_38_" + LAST)
    passes = product.folder.parent / "computation_graph/Strategy_flowverify"
    assert sorted(path.name for path in passes.iterdir()) == phases[1:]
    for row in product.rows:
        assert list(product.values(row).shape) == numbers(row, ":validshape")
        assert row["OP_ATTR_ATOMIC"] in ("True", "False")
        assert cells([row], "INPUT:FILENAMES", "INPUT:validshape", "INPUT:rawmagic") == cells(
            [row], "INPUT_FILENAMES", ":inputValidShape", ":inputRawMagic"
        )


def test_a_view_has_a_row_with_its_valid_elements(product, operands):
    (view,) = (row for row in in_second_block(product, FIRST, "VIEW") if row[":opmagic"] == "10000")
    columns = (":magic", ":rawmagic", ":shape", ":validshape", "OP_ATTR_SYM_OFFSET", "INPUT:validshape", ":datatype")
    assert cells([view], *columns) == [("4", "3", "[16,64]", "[8,64]", "[16,0]", "[24,64]", "INT8")]
    assert np.array_equal(product.values(view), operands[0][16:])


def test_a_store_has_all_of_its_raw_tensor_and_its_input_has_a_row(product, operands):
    y = operands[0] @ operands[1] / 2
    stores = [row for row in in_second_block(product, LAST, "COPY_OUT") if row[":datatype"] == "FP16"]
    assert cells(
        stores, "OP_ATTR_SYM_OFFSET", ":rawshape", "INPUT:validshape", "ROOT_CALL:opmagic", "ROOT_CALL:rawmagic"
    ) == [
        ("[16,0]", "[24,32]", "[8,16]", "10004", "19"),
        ("[16,16]", "[24,32]", "[8,16]", "10003", "19"),
    ]
    for store in stores:
        column = numbers(store, "OP_ATTR_SYM_OFFSET")[1]
        assert np.array_equal(product.values(store), y)
        stored = product.first_with_file[store["INPUT:FILENAMES"]]
        assert np.array_equal(product.values(stored), y[16:, column : column + 16])


def test_an_atomic_store_has_what_it_adds(product, operands):
    a, b = operands
    added = {
        row[":opmagic"]: row for row in in_second_block(product, LAST, "COPY_OUT") if row["OP_ATTR_ATOMIC"] == "True"
    }
    assert sorted(added) == ["10079", "10080"]
    assert np.array_equal(product.values(added["10079"])[:8], a[16:, 32:] @ b[32:])
    assert np.array_equal(product.values(added["10080"])[:8], a[16:, :32] @ b[:32])


def test_calls_of_one_leaf_have_the_numbers_of_their_own_tiles(product):
    """Tensor 13 is the untiled result, in which the script looks for each tile."""
    for stage in ("ExpandFunction", "InferDynShape", LAST):
        tiles = in_second_block(product, stage, "MULS")
        assert cells(tiles, ":opmagic", ":magic", ":rawmagic", ":offset") == [
            ("10049", "58", "13", "[0,0]"),
            ("10052", "60", "13", "[0,16]"),
        ]
    assert len(set(cells(in_second_block(product, LAST, "MULS"), "FUNC:hash"))) == 1


@pytest.mark.parametrize(
    ("late", "early", "count"),
    [
        ("RemoveUndrivenView", FIRST, 32),
        ("ExpandFunction", FIRST, 38),
        (LAST, FIRST, 22),
        ("InferDynShape", "ExpandFunction", 37),
        ("SubgraphToFunction", "InferDynShape", 50),
        ("InferParamIndex", "SubgraphToFunction", 24),
        (LAST, "LastUseMark", 50),
    ],
)
def test_a_sound_kernel_passes(product, compare, late, early, count):
    passed, failed = compare(product, late, early)
    assert (passed.total(), failed, passed["y"], passed[SOUNDNESS]) == (count, {}, 1, 1)


@pytest.mark.parametrize(
    "name",
    [
        "ragged_product",
        "layers_2201",
        "spills_2201",
        "ping_pong_3510",
        "tests/recordings/new_front_end",
        "tests/recordings/convolution",
        "tests/recordings/combine",
        "tests/recordings/two_groups",
    ],
)
def test_no_two_stages_of_a_sound_kernel_differ(flowverify, root, unpacked, name):
    files = export(flowverify, (root if "/" in name else unpacked) / name)
    for early, late in itertools.combinations(files.stages[::3], 2):
        assert not files.compare(late, early)[1], (late, early)
    for early, late in itertools.pairwise(files.stages):
        passed, failed = files.compare(late, early)
        assert not failed, late
        # Across the first the script pairs only plain copies, and the second gives its calls new numbers.
        if late not in ("InferParamIndex", "MixSubgraphSplit"):
            assert any(row["PATH_FUNC:func_magicname"] != "(kernel)" for row in passed), late


def test_each_rank_has_its_own_tensors(flowverify, root, compare):
    recording = root / "configs/recordings/ring_sum"
    files = export(flowverify, recording, rank=2)
    (got,) = files.select(FIRST, "SHMEM_GET")
    assert np.array_equal(files.values(got), load_file(recording / "data/rank1.safetensors")["input/x"])
    passed, failed = compare(files, LAST, FIRST)
    assert (passed["ADD"], passed["y"], failed) == (1, 1, {})


def change_constant(operations):
    operations[10052]["op_attr"]["SCALAR"]["value"] = 0.25


def change_opcode(operations):
    operations[10052]["opcode"] = "ADDS"


def move_store(operations):
    """The second tile of a row of tiles lands on the first."""
    attribute = operations[10065]["attr"]
    attribute[3], attribute[6] = 0, [0, 0]


def drop_atomic_add(operations):
    operations[10079]["op_attr"]["op_attr_atomic_add"] = 0


@pytest.mark.parametrize(
    ("plant", "late", "early", "wrong"),
    [
        (
            change_constant,
            "MergeViewAssemble",
            "ExpandFunction",
            {"MULS": 2, "ASSEMBLE": 2, "VIEW": 2, "CAST": 2, "y": 1},
        ),
        (change_constant, "MergeViewAssemble", FIRST, {"MULS": 2, "CAST": 2, "y": 1}),
        (change_opcode, LAST, "InferParamIndex", {"ADDS": 4, "CAST": 4, "COPY_OUT": 4, "y": 1}),
        (change_opcode, LAST, "InferDynShape", {"COPY_OUT": 4, "y": 1}),
        (move_store, "MergeViewAssemble", "ExpandFunction", {"ASSEMBLE": 2, "y": 1, SOUNDNESS: 1}),
        (drop_atomic_add, LAST, "InferParamIndex", {"COPY_IN": 4, "CAST": 8, "MULS": 4, "COPY_OUT": 4, "y": 1}),
    ],
)
def test_the_tensors_that_a_pass_broke_fail(flowverify, unpacked, tmp_path, compare, plant, late, early, wrong):
    recording = shutil.copytree(unpacked / "ragged_product", tmp_path / "broken")
    (path,) = recording.glob(f"stages/*_{late}.json")
    bodies = json.loads(path.read_text())
    plant({op["opmagic"]: op for body in bodies.values() for function in body for op in function["operations"]})
    path.write_text(json.dumps(bodies))
    assert compare(export(flowverify, recording, status=1), late, early)[1] == wrong


def test_a_stage_that_may_hang_fails(flowverify, root, compare):
    files = export(flowverify, root / "configs/recordings/two_counts", status=1)
    assert compare(files, "SubgraphToFunction", "InferDynShape")[1] == {SOUNDNESS: 1}


def test_some_stages_are_enough(flowverify, unpacked, compare):
    files = export(flowverify, unpacked / "ragged_product", "--stages", f"InferDynShape,{LAST}")
    assert not (files.folder.parent / "computation_graph").exists()
    passed, failed = compare(files, LAST, "InferDynShape")
    assert (passed["COPY_IN"], failed) == (12, {})


@pytest.mark.parametrize("capture", ["none", "failures", "outputs"])
def test_without_all_tensors_there_are_no_rows_and_a_note(flowverify, unpacked, capture):
    export(flowverify, unpacked / "ragged_product", "--stages", "ExpandFunction,InferParamIndex,AutoCast")
    run = flowverify(unpacked / "ragged_product", "--csv", "csv", "--capture", capture)
    assert run.status == 0
    assert "has no rows for PyPTO's scripts to compare; run with --capture all" in run.stderr
    folder = flowverify.folder / "csv/ragged_product"
    assert [path.name for path in folder.iterdir()] == ["rank0"]
    assert Metainfo(folder / "rank0", []).rows == []


def test_the_script_saves_nothing_without_all_tensors(flowverify, unpacked):
    assert flowverify(unpacked / "ragged_product", "--csv", "csv").status == 0
    folder = flowverify.folder / "csv/ragged_product/rank0"
    assert run_script(folder, LAST, FIRST).returncode != 0
    assert not list(folder.glob("verify_graph_result_cmp*"))


def test_the_results_file_gives_the_same_files(flowverify_in, product):
    folder = product.folder.parents[2]
    assert flowverify_in(folder)("report", "flowverify-results.h5", "--csv", "again").status == 0
    again = Metainfo(folder / "again/ragged_product/rank0", product.stages)
    assert again.rows == product.rows
    assert all(np.array_equal(again.values(row), product.values(row)) for row in product.rows)


def test_results_with_no_probes_compare_the_outputs_alone(flowverify, product, compare):
    """Earlier releases wrote no such table."""
    shutil.copy(product.folder.parents[2] / "flowverify-results.h5", flowverify.folder / "old.h5")
    with h5py.File(flowverify.folder / "old.h5", "r+") as file:
        del file["tables/probes"]
    assert flowverify("report", "old.h5", "--csv", "csv").status == 0
    files = Metainfo(flowverify.folder / "csv/ragged_product/rank0", product.stages)
    assert len(in_second_block(files, FIRST, "MULS")) == 1
    assert compare(files, LAST, FIRST) == [{"y": 1, SOUNDNESS: 1}, {}]


@pytest.mark.parametrize(
    "name", ["computation_graph", "computation_graph/Strategy_flowverify", "rank0/Pass_38_" + LAST]
)
def test_a_users_file_in_the_way_of_a_folder_is_refused(flowverify, unpacked, name):
    path = flowverify.folder / "csv/ragged_product" / name
    path.parent.mkdir(parents=True)
    path.write_text("mine")
    run = flowverify(unpacked / "ragged_product", "--capture", "all", "--csv", "csv")
    assert (run.status, run.stdout, path.read_text()) == (2, "", "mine")
    assert f"{name}: cannot write" in run.stderr
