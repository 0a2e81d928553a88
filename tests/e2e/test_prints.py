"""A recorded kernel's own prints and saves. These tests add them to the first stage of a shipped recording."""

import json
import re
import shutil

import h5py
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

BODY = "TENSOR_EXCHANGE_Unroll1_PATH0_hiddenfunc0_12"
X, RECEIVED, SUM = 43, 33, 46  # Tensors of that body.
RANK = [2, 16, 2, 1, "RUNTIME_GetHcclRankId", 0, 0]
ON_RANK_1 = [2, 8, *RANK, 0, 1]
CORNERS = [1, 4, 10, 80]


def x_of(rank):
    return np.arange(64, dtype=np.float32).reshape(4, 16) + 100 * rank


def dump(tensors=(), scalars=(), cond=(0, 1), options=None, **text):
    attributes = {"op_attr_cond": {"expr": cond}, "op_attr_scalars": {"exprs": scalars}}
    attributes |= {f"op_attr_{key}": value for key, value in text.items()}
    return {"ioperands": tensors, "op_attr": attributes | ({"print_options": options} if options else {})}


@pytest.fixture
def ring(root, tmp_path):
    """Makes the recording `ring`, with these operations and with `x_of` as its input."""

    def make(*dumps, wait_for=1):
        folder = shutil.copytree(root / "configs/recordings/ring_sum", tmp_path / "ring")
        for rank in range(4):
            file = folder / f"data/rank{rank}.safetensors"
            save_file(load_file(file) | {"input/x": x_of(rank), "golden/y": x_of(rank) + x_of((rank - 1) % 4)}, file)
        file = folder / "stages/00_tensor_graph.json"
        stage = json.loads(file.read_text())
        operations = stage[BODY][0]["operations"]
        by_opcode = {operation["opcode"]: operation for operation in operations}
        by_opcode["SHMEM_WAIT_UNTIL"]["op_attr"]["DIST_OP_ATTR"]["value"] = wait_for
        for number, each in enumerate(dumps):
            operations.append(
                by_opcode["ADD"] | {"opcode": "OP_DUMP", "opmagic": 20000 + number, "ooperands": []} | each
            )
        file.write_text(json.dumps(stage))

    return make


def printed(run):
    """The lines before the verdict."""
    return re.split(r"(?m)^(?:PASS|FAIL) ", run.stdout)[0].splitlines()


def test_each_print_appears_once_in_program_order_though_the_first_waits_for_a_peer(flowverify, ring):
    ring(
        dump([RECEIVED], cond=ON_RANK_1, options=CORNERS, format="got {T}"),
        dump(scalars=[RANK, [0, -7]], format="{S} and {S} {other} {S}"),
    )
    run = flowverify("ring")
    assert run.status == 0, run.stdout
    assert printed(run) == [
        "[rank 0] 0 and -7 {other} ???",
        "[rank 1] got f32[4, 16]",
        "[rank 1] [[0 ... 15]",
        "[rank 1]  ...",
        "[rank 1]  [48 ... 63]]",
        "[rank 1] 1 and -7 {other} ???",
        "[rank 2] 2 and -7 {other} ???",
        "[rank 3] 3 and -7 {other} ???",
    ]


def test_a_hang_shows_what_was_computed(flowverify, ring):
    ring(dump([X, SUM], cond=ON_RANK_1, options=[0, 4, 10, 80], format="{T} {T}"), dump([SUM], fname="sum"), wait_for=2)
    run = flowverify("ring", "--stages", "first", "--saves", "saved")
    assert run.status == 1
    assert printed(run) == [
        "[rank 1] f32[4, 16]",
        "[rank 1] [...] <never computed>",
        "note: did not save 4 tensors: the run stopped too early",
    ]
    assert "error[deadlock]" in run.stdout


def test_launches_are_marked(flowverify, ring):
    ring(dump(cond=ON_RANK_1, format="here"))
    run = flowverify("ring", "--stages", "first", "--launches", 2)
    assert printed(run) == ["[rank 1, launch 0] here", "[rank 1, launch 1] here"]


@pytest.mark.parametrize(("choice", "rows"), [("keep", 4), ("none", 0)])
def test_prints_can_be_kept_unseen_or_not_run(flowverify, ring, choice, rows):
    ring(dump(format="here"))
    run = flowverify("ring", "--stages", "first", "--prints", choice)
    assert (run.status, printed(run)) == (0, [])
    with h5py.File(flowverify.folder / "flowverify-results.h5") as results:
        assert len(results["tables/prints"]) == rows


def test_a_text_cannot_steer_the_terminal(flowverify, ring):
    ring(dump(cond=ON_RANK_1, format="\x1b[2J##[error]"))
    assert printed(flowverify("ring", "--stages", "first")) == [r"[rank 1] \x1b[2J#\x23[error]"]


def test_the_amount_of_text_is_bounded(flowverify, ring):
    ring(*[dump(cond=ON_RANK_1, format="a" * 600_000)] * 5)
    run = flowverify("ring", "--stages", "first")
    assert run.status == 0
    assert [len(line) for line in printed(run)[:-1]] == [600_009] * 2
    assert printed(run)[-1] == (
        "note: the ranks share 4 MiB of text, so 3 of the prints were left out; choose fewer with `cond`"
    )


def test_a_print_that_cannot_be_read_is_told_and_changes_no_verdict(flowverify, ring):
    ring(dump([X, SUM], fname="two"))
    run = flowverify("ring", "--stages", "first")
    assert run.status == 0
    assert printed(run) == [
        "note: the kernel's prints and saves cannot be run: ring.py:25: OP_DUMP: it does not save exactly one tensor"
    ]


def test_saves_stay_in_their_folder_and_replace_nothing(flowverify, ring):
    ring(dump([X], [RANK], fname="../../x_{S}"))
    for _ in range(2):
        run = flowverify("ring", "--saves", "saved")
        assert (run.status, printed(run)) == (0, ["note: saved 4 tensors in saved/rank*/tensor"])
    saved = flowverify.folder / "saved"
    assert len([path for path in saved.rglob("*") if path.is_file()]) == 16
    for rank in range(4):
        files = list((saved / f"rank{rank}/tensor").glob("*.data"))
        assert len(files) == 2
        for file in files:
            assert re.fullmatch(rf"\.\._\.\._x_{rank}_\d{{16}}\.data", file.name)
            assert file.read_bytes() == x_of(rank).tobytes()
            assert file.with_suffix(".csv").read_text() == "key,value\ndtype,7\nshape,4x16\nelement_count,64\n"


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ([], "name a folder with --saves DIR"),
        (["--saves", "ring/recording.json"], "cannot make ring/recording.json/rank0/tensor: Not a directory"),
    ],
)
def test_saves_that_are_not_made_are_told(flowverify, ring, options, why):
    ring(dump([X], fname="x"))
    run = flowverify("ring", "--stages", "first", *options)
    assert (run.status, printed(run)) == (0, [f"note: did not save 4 tensors: {why}"])
