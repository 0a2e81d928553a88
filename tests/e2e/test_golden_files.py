"""Goldens that have only the valid rows of their argument, or a wider type."""

import ml_dtypes
import numpy as np
import pytest
from edited_recordings import assert_refused, copy_as_version_2, data_of, findings_of, keep_stages, write_data
from safetensors.numpy import save_file

X = np.arange(1, 13, dtype=np.float32).reshape(4, 3)
COPIES_TWO_ROWS = "y[0:2] = x[0:2]"
COPIES_A_HALF_WRITTEN_WINDOW = "window w: f32[4, 3]\n  w[0:2] = x[0:2]\n  y[:] = w + {}"


def verify(flowverify, bodies, goldens, *options):
    """Each body is a stage, and each golden a rank's."""
    for number, body in enumerate(bodies):
        text = f"launches 1\nkernel k(in x: f32[4, 3], out y: f32[4, 3]) {{\n  {body}\n}}\n"
        (flowverify.folder / f"stage{number}.fv").write_text(text)
    for rank, golden in enumerate(goldens):
        save_file({"input/x": X, "golden/y": golden}, flowverify.folder / f"{rank}.safetensors")
    later = [f"stage{number}.fv" for number in range(1, len(bodies))]
    (flowverify.folder / "k.toml").write_text(
        f'program = "stage0.fv"\nstages = {later}\nranks = {len(goldens)}\ndata = "{{rank}}.safetensors"\n'
    )
    return flowverify.verify("k.toml", *options)


@pytest.mark.parametrize("body", [COPIES_TWO_ROWS, "y[:] = x", COPIES_A_HALF_WRITTEN_WINDOW.format(0)])
def test_the_other_rows_may_hold_anything(flowverify, body):
    run = verify(flowverify, [body], [X[:2]])
    assert run.status == 0, run.stdout + run.stderr
    assert run.cases["k"]["notes"] == ["the golden of y covers only 2 of its 4 rows"]
    assert "note: the golden of y covers only 2 of its 4 rows" in run.stdout


@pytest.mark.parametrize(
    ("body", "finding"),
    [
        (COPIES_TWO_ROWS, ("mismatch", "y[2, 0] on rank 0 is left unwritten, but the golden has 7")),
        ("y[:] = x\n  y[2, 1] = 0", ("mismatch", "y[2, 1] on rank 0 is 0, but the golden has 8")),
    ],
)
def test_the_rows_of_the_golden_must_be_right(flowverify, body, finding):
    assert findings_of(verify(flowverify, [body], [X[:3]]).cases["k"]) == {finding}
    replayed = flowverify("replay", "flowverify-results.h5")
    assert "1 of 1 stored tensors came out the same" in replayed.stdout


def test_never_written_data_may_not_reach_the_rows_of_the_golden(flowverify):
    case = verify(flowverify, [COPIES_A_HALF_WRITTEN_WINDOW.format(0)], [X[:3]]).cases["k"]
    assert {kind for kind, _ in findings_of(case)} == {"uninitialized-read", "mismatch"}


def test_the_other_rows_are_compared_between_stages(flowverify):
    case = verify(flowverify, ["y[:] = x", "y[:] = x\n  y[3, 0] = 5"], [X[:2]]).cases["k"]
    assert findings_of(case) == {("mismatch", "y[3, 0] on rank 0 is 5, but stage source has 10")}


def test_rows_that_the_first_stage_never_wrote_are_not(flowverify):
    bodies = [COPIES_A_HALF_WRITTEN_WINDOW.format(0), "y[:] = x", COPIES_TWO_ROWS]
    run = verify(flowverify, bodies, [X[:2]])
    assert run.status == 0, run.stdout + run.stderr


def test_a_golden_needs_a_row_on_some_rank(flowverify):
    run = verify(flowverify, [COPIES_TWO_ROWS], [X[:0], X[:1]])
    assert run.status == 0, run.stdout + run.stderr
    assert run.cases["k"]["notes"] == ["the golden of y covers only 1 of its 8 rows, counted over all ranks"]
    run = verify(flowverify, [COPIES_TWO_ROWS], [X[:0], X[:0]])
    assert run.status == 3
    assert run.cases["k"]["stages"][0]["why_unchecked"] == (
        "the golden of y has no rows on any rank, so any kernel would pass; give inputs that leave it some"
    )


@pytest.mark.parametrize("shape", [(5, 3), (2, 2), (6,)])
def test_a_golden_of_any_other_shape_is_refused(flowverify, shape):
    assert_refused(
        verify(flowverify, [COPIES_TWO_ROWS], [np.ones(shape, np.float32)]),
        f"0.safetensors: the golden of 'y' has the shape {list(shape)}, but the argument has [4, 3]",
    )


def test_a_recording_may_have_other_rows_on_each_rank(flowverify, root, tmp_path):
    folder = keep_stages(copy_as_version_2(root / "configs/recordings/ring_sum", tmp_path / "ring"), "CodegenPreproc")
    ranks = data_of(folder)
    for rank, tensors in enumerate(ranks):
        tensors["golden/y"] = tensors["golden/y"][:rank].astype(np.float64)
    write_data(folder, ranks)
    run = flowverify.verify("ring", "--capture", "all", "--csv", "csv", "--html", "page.html")
    assert run.status == 0, run.stdout + run.stderr
    assert run.cases["ring"]["notes"] == ["the golden of y covers only 6 of its 16 rows, counted over all ranks"]
    for rank in (0, 2):
        assert flowverify("replay", "flowverify-results.h5", "--stage", "CodegenPreproc", "--rank", rank).status == 0


NARROW_FLOATS = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "e4m3": ml_dtypes.float8_e4m3fn, "f32": np.float32}
WIDER = [
    *((name, wide) for name in [*NARROW_FLOATS, "e5m2", "hif8", "e2m1", "e1m2", "e8m0"] for wide in ("f4", "f8")),
    *((name, "i8") for name in ("i4", "i8", "u8", "i16", "u16", "i32", "u32", "u64", "bool")),
]


@pytest.mark.parametrize("is_right", [True, False])
def test_a_golden_may_have_a_wider_type(flowverify, is_right):
    """One job has a case for each pair of types. Every type holds 1, and a float's golden is a little off it."""
    cases = []
    for name, wide in WIDER:
        text = f"kernel k(in x: f32[4], out y: {name}[4]) {{\n  y[:] = {name}(x)\n}}\n"
        (flowverify.folder / f"{name}.fv").write_text(text)
        golden = np.array([1, 1, 1, 1 if is_right else 0], wide)
        if wide == "f8" and name in NARROW_FLOATS:
            golden[0] += 1e-7
        save_file(
            {"input/x": np.ones(4, np.float32), "golden/y": golden}, flowverify.folder / f"{wide}{name}.safetensors"
        )
        cases.append(f'{{name = "{name}-{wide}", program = "{name}.fv", data = "{wide}{name}.safetensors"}}')
    (flowverify.folder / "all.toml").write_text(f"ranks = 1\ncase = [{', '.join(cases)}]\n")
    verdicts = {name: case["verdict"] for name, case in flowverify.verify("all.toml").cases.items()}
    assert verdicts == {f"{name}-{wide}": "pass" if is_right else "fail" for name, wide in WIDER}
