"""The structured operations, called from a .fv program on seeded data, against NumPy."""

import h5py
import numpy as np
import pytest
from safetensors.numpy import save_file

TYPE_NAMES = {"float32": "f32", "int32": "i32", "uint8": "u8", "bool": "bool"}

random = np.random.default_rng(7)
x = random.normal(size=(3, 5, 70)).astype(np.float32)
w = random.normal(size=(9, 70)).astype(np.float32)
n = random.integers(-9, 9, size=(3, 5, 70), dtype=np.int32)  # with many ties
lanes = random.integers(0, 5, size=(3, 4, 70), dtype=np.int32)
rows = random.integers(0, 3, size=(2, 6), dtype=np.int32)
INPUTS = {"x": x, "w": w, "n": n, "lanes": lanes, "rows": rows}


def added_at(target, where, values):
    result = target.copy()
    np.add.at(result, where, values)
    return result


def put_along_axis(target, indices, values, axis):
    result = target.copy()
    np.put_along_axis(result, indices, values, axis)
    return result


EXPECTED = {
    "sum(x, axis=1)": x.sum(axis=1),
    "sum(n > 0, axis=-1, keepdims=true)": (n > 0).sum(axis=-1, keepdims=True),
    "mean(x[:, ::2], axis=0)": x[:, ::2].mean(axis=0),
    "max(x[:, 1:, ::3], keepdims=true)": x[:, 1:, ::3].max(keepdims=True),
    "all(n > -9, axis=1)": (n > -9).all(axis=1),
    "argmax(n, axis=2)": n.argmax(axis=2),
    "argmin(n, axis=1)": n.argmin(axis=1),
    "cumsum(x, axis=1)": x.cumsum(axis=1),
    "cumsum(n[:, 1])": n[:, 1].cumsum(),
    "cumprod(n, axis=0)": n.cumprod(axis=0),
    "matmul(x, w, transpose_b=true)": x @ w.T,
    "matmul(x, w[0])": x @ w[0],
    "matmul(n, n, transpose_a=true)": n.swapaxes(1, 2) @ n,
    "round(x * 100, decimals=-1)": np.round(x * 100, -1),
    "floor_divide(n, 4) * 10 + remainder(n, -4)": n // 4 * 10 + n % -4,
    "where(n > 0, x, w[0])": np.where(n > 0, x, w[0]),
    "bitcast(x, dtype=u8)": x.view(np.uint8),
    "packbits(n > 0)": np.packbits(n > 0, axis=-1),
    "unpackbits(u8(lanes), bitorder=little)": np.unpackbits(lanes.astype(np.uint8), axis=-1, bitorder="little"),
    "transpose(x, axes=[2, 0, 1])": x.transpose(2, 0, 1),
    "reshape(x[:, :, ::2], [35, 15])": x[:, :, ::2].reshape(35, 15),
    "concatenate(n, lanes, axis=1)": np.concatenate([n, lanes], axis=1),
    "repeat(w, repeats=3, axis=0)": np.repeat(w, 3, axis=0),
    "pad(w, 2, shape=[11, 71])": np.pad(w, [(0, 2), (0, 1)], constant_values=2),
    "unfold(w, size=3, step=2, dilation=2, before=1, after=3)": np.lib.stride_tricks.sliding_window_view(
        np.pad(w, [(0, 0), (1, 3)]), 5, axis=1
    )[:, ::2, ::2],
    "triu(x, 3)": np.triu(x, 3),
    "tril(x, -2)": np.tril(x, -2),
    "take(x, rows, axis=1)": np.take(x, rows, axis=1),
    "take_along_axis(x, lanes, axis=1)": np.take_along_axis(x, lanes, axis=1),
    "put_along_axis(n, lanes, 99, axis=1)": put_along_axis(n, lanes, 99, axis=1),
    "index_put(x, w[0], rows[0], rows[1], accumulate=true)": added_at(x, (rows[0], rows[1]), w[0]),
    "index_add(w, rows[0], w[3:])": added_at(w, rows[0], w[3:]),
    "one_hot(rows, classes=4)": np.eye(4, dtype=np.int32)[rows],
    "sort(x, axis=1)": np.sort(x, axis=1),
    "argsort(n)": np.argsort(n, kind="stable"),
    "topk(x, k=4)[0]": -np.sort(-x)[..., :4],
    "topk(n, k=7)[1]": np.argsort(-n, kind="stable")[..., :7],
}


def declaration(name, array):
    return f"{name}: {TYPE_NAMES.get(array.dtype.name, 'i32')}{list(array.shape)}"


@pytest.fixture(scope="module")
def results(tmp_path_factory, flowverify_in):
    folder = tmp_path_factory.mktemp("operations")
    arguments = [f"in {declaration(name, array)}" for name, array in INPUTS.items()]
    arguments += [f"out {declaration(f'y{i}', array)}" for i, array in enumerate(EXPECTED.values())]
    body = "".join(f"  y{i}[:] = {call}\n" for i, call in enumerate(EXPECTED))
    (folder / "calls.fv").write_text(f"kernel calls({', '.join(arguments)}) {{\n{body}}}\n")
    (folder / "calls.toml").write_text('program = "calls.fv"\ndata = "inputs.safetensors"\n')
    save_file({f"input/{name}": array for name, array in INPUTS.items()}, folder / "inputs.safetensors")

    run = flowverify_in(folder)("-n", 1, "--protocol-only", "-o", "results.h5", "calls.toml")
    assert run.status == 0, run.stdout + run.stderr
    with h5py.File(folder / "results.h5") as file:
        return {call: file[f"cases/calls/source/y{i}"][0] for i, call in enumerate(EXPECTED)}


@pytest.mark.parametrize("call", EXPECTED)
def test_gives_what_numpy_gives(results, call):
    if EXPECTED[call].dtype == np.float32:
        np.testing.assert_allclose(results[call], EXPECTED[call], rtol=1e-5, atol=1e-5)
    else:
        np.testing.assert_array_equal(results[call], EXPECTED[call])
