"""`verify(folder=)` replaces an earlier case and its results, and nothing else."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pytest

import flowverify


@pytest.fixture
def verify(kernels, tmp_path):
    def run(ranks=1, value=1, kernel=kernels / "shift.fv", **arguments):
        x = np.arange(16, dtype=np.float32).reshape(2, 8) + value
        data = {"inputs": lambda rank: {"x": x + rank}, "golden": lambda rank, inputs: {"y": inputs[rank - 1]["x"]}}
        return flowverify.verify(kernel, ranks=ranks, folder=tmp_path / "out", **data | arguments)

    (tmp_path / "out").mkdir()
    return run


def never_called(rank):
    pytest.fail("the folder should have been refused first")


def test_stale_data_goes_and_a_users_files_beside_it_stay(verify, tmp_path, contents):
    assert verify(ranks=3, params={"SCALE": 1}, rtol=1e-7, atol=0)
    for name in ("notes.txt", "shift/notes.txt"):
        (tmp_path / "out" / name).write_text("mine")
    always = {"notes.txt", "results.h5", "shift", "shift/notes.txt", "shift/shift.toml"}
    assert verify(ranks=1)
    assert set(contents(tmp_path / "out")) == always | {"shift/data", "shift/data/rank0.safetensors"}
    verify(inputs=None, golden=None)
    assert set(contents(tmp_path / "out")) == always


def test_data_that_the_case_no_longer_names_is_stale_too(verify, kernels, tmp_path):
    verify(ranks=2)
    (tmp_path / "out/shift/shift.toml").write_text(f'program = "{kernels}/shift.fv"\nranks = 1\n')
    assert verify()
    assert [path.name for path in (tmp_path / "out/shift/data").iterdir()] == ["rank0.safetensors"]


@pytest.mark.parametrize("after_a_run", [False, True])
@pytest.mark.parametrize(
    "name", ["results.h5", "shift/shift.toml", "shift/data/rank0.safetensors", "shift/data/weights.npy"]
)
@pytest.mark.parametrize("linked", [False, True])
def test_a_users_file_is_refused_before_anything_happens(verify, tmp_path, contents, name, linked, after_a_run):
    if after_a_run:
        verify()
    path = tmp_path / "out" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / "mine").write_text('program = "../shift.fv"\nranks = 2\n')
    path.unlink(missing_ok=True)
    if linked:
        path.symlink_to(tmp_path / "mine")
    else:
        shutil.copy(tmp_path / "mine", path)
    before = contents(tmp_path)
    with pytest.raises(flowverify.Error, match=f"{name} is {'a symbolic link' if linked else 'not'}"):
        verify(inputs=never_called)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["shift", "shift/data"])
def test_a_linked_folder_is_refused(verify, tmp_path, contents, name):
    verify()
    (tmp_path / "out" / name).rename(tmp_path / "moved")
    (tmp_path / "out" / name).symlink_to(tmp_path / "moved")
    before = contents(tmp_path)
    with pytest.raises(flowverify.Error, match=f"{name} is a symbolic link"):
        verify(inputs=never_called)
    assert contents(tmp_path) == before


def test_a_users_own_hdf5_file_is_refused(verify, tmp_path):
    with h5py.File(tmp_path / "out/results.h5", "w") as file:
        file.attrs["format_version"] = 1
    with pytest.raises(flowverify.Error, match=r"results\.h5 is not a results file"):
        verify(inputs=never_called)


def test_a_case_that_a_user_has_added_to_is_refused(verify, tmp_path):
    verify()
    with (tmp_path / "out/shift/shift.toml").open("a") as file:
        file.write("launches = 3\n")
    with pytest.raises(flowverify.Error, match=r"shift\.toml is not part of a case as verify wrote it"):
        verify(inputs=never_called)


def test_bad_arguments_leave_the_earlier_run_whole(verify, tmp_path, contents):
    verify()
    before = contents(tmp_path)
    with pytest.raises(flowverify.Error, match="must be a number"):
        verify(value=2, params={"N": "eight"})
    assert contents(tmp_path) == before


@pytest.mark.parametrize("stem", [".", "..", "results.h5", "{rank}", "a\nb"])
def test_a_kernel_of_any_name_stays_in_the_folder(verify, kernels, tmp_path, stem):
    kernel = shutil.copy(kernels / "shift.fv", tmp_path / f"{stem}.fv")
    for _ in range(2):
        result = verify(kernel=kernel)
        assert (result.verdict, result.case().name) == ("pass", stem)
    assert {path.name for path in tmp_path.iterdir()} == {"out", f"{stem}.fv"}


def test_calls_at_once_each_check_their_own_data(verify):
    together = threading.Barrier(4)

    def output_for(value):
        def inputs(rank):
            together.wait(timeout=60)
            return {"x": np.full((2, 8), value, np.float32)}

        return verify(inputs=inputs).case().stage().output("y").max()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(output_for, range(1, 13))) == list(range(1, 13))
