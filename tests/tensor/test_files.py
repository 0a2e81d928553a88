"""Files as NumPy and PyTorch write them."""

import ml_dtypes
import numpy as np
import pytest
from tensor_dump import Refused, dump

NUMPY_TYPES = {
    "bool": "b1",
    **{f"{kind}{bits}": f"{kind}{bits // 8}" for kind in "iuf" for bits in (16, 32, 64)},
    "i8": "i1",
    "u8": "u1",
}
TORCH_TYPES = {
    "bool": "bool",
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "bf16": "bfloat16",
    "e4m3": "float8_e4m3fn",
    "e5m2": "float8_e5m2",
    "e8m0": "float8_e8m0fnu",
}


def sample(shape, dtype):
    return np.asarray(np.random.default_rng(1).integers(0, 100, shape)).astype(dtype)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("name", NUMPY_TYPES)
def test_npy_types_and_orders(name, byte_order, order, tmp_path):
    array = sample((2, 3, 5), NUMPY_TYPES[name])
    np.save(tmp_path / "a.npy", array.astype(byte_order + NUMPY_TYPES[name], order=order))
    assert dump(tmp_path / "a.npy") == (name, array.shape, array.tobytes())


@pytest.mark.parametrize("shape", [(), (0,), (7,), (3, 0, 2), (1, 2) * 4])
@pytest.mark.parametrize("version", [1, 2, 3])
def test_npy_versions_and_shapes(version, shape, tmp_path):
    array = sample(shape, "f4")
    path = tmp_path / "张量 1.npy"
    with path.open("wb") as file:
        np.lib.format.write_array(file, array, version=(version, 0))
    assert dump(path) == ("f32", shape, array.tobytes())


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        ("bf16", "bfloat16"),
        ("e4m3", "float8_e4m3fn"),
        ("e5m2", "float8_e5m2"),
        ("i4", "int4"),
        ("e2m1", "float4_e2m1fn"),
    ],
)
def test_npy_of_ml_dtypes(name, dtype, tmp_path):
    values = np.array([-6, -1, 0, 2, 3], np.float32)
    np.save(tmp_path / "a.npy", values.astype(getattr(ml_dtypes, dtype)))
    assert dump(tmp_path / "a.npy", stored=name, to="f32") == (name, (5,), values.tobytes())


@pytest.mark.parametrize(
    ("array", "stored", "cause"),
    [
        (np.zeros(2, ml_dtypes.bfloat16), "", "does not say what type"),
        (np.zeros(2, ml_dtypes.bfloat16), "f32", "16 bits"),
        (np.zeros(2, ml_dtypes.bfloat16), "f16", "raw bytes .* not f16"),
        (np.zeros(2, ml_dtypes.bfloat16), "i16", "raw bytes .* not i16"),
        (np.zeros(2, ml_dtypes.float8_e4m3fn), "i8", "raw bytes .* not i8"),
        (np.zeros(2, ml_dtypes.float8_e4m3fn), "e5m2", "raw bytes .* not e5m2"),
        (np.zeros(2, np.complex64), "", "NumPy type '<c8'"),
        (np.array([None]), "", r"NumPy type '\|O'"),
        (np.zeros(2, [("x", "f4")]), "", "records"),
        (np.zeros((1,) * 9), "", "more than 8 dimensions"),
    ],
)
def test_npy_that_cannot_be_used(array, stored, cause, tmp_path):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(Refused, match=f"a.npy: .*{cause}"):
        dump(tmp_path / "a.npy", stored=stored)


def test_npz_is_named_for_what_it_is(tmp_path):
    np.savez(tmp_path / "a.npz", x=np.zeros(2))
    with pytest.raises(Refused, match="zip archive"):
        dump(tmp_path / "a.npz")


def test_safetensors_from_numpy(tmp_path):
    arrays = {f"层.{name}": sample((3, 5), code) for name, code in NUMPY_TYPES.items()}
    arrays |= {"scalar.f32": sample((), "f4"), "empty.i64": sample((0, 4), "i8")}
    pytest.importorskip("safetensors.numpy").save_file(arrays, tmp_path / "a.safetensors", metadata={"a": "b"})
    for name, array in arrays.items():
        assert dump(tmp_path / "a.safetensors", name) == (name.split(".")[1], array.shape, array.tobytes())


def test_safetensors_from_pytorch(tmp_path):
    torch = pytest.importorskip("torch")
    values = torch.tensor([[1.0, 2, 4], [8, 16, 64]])
    tensors = {name: values.to(getattr(torch, dtype), copy=True) for name, dtype in TORCH_TYPES.items()}
    others = {
        "fp4": torch.tensor([[0x21, 0xF7]], dtype=torch.uint8).view(torch.float4_e2m1fn_x2),
        "complex": torch.zeros(2, dtype=torch.complex64),
    }
    path = tmp_path / "a.safetensors"
    pytest.importorskip("safetensors.torch").save_file(tensors | others, path, metadata={"format": "pt"})

    for name, tensor in tensors.items():
        assert dump(path, name, to="f32") == (name, (2, 3), tensor.float().numpy().tobytes())
    assert dump(path, "fp4", to="f32") == ("e2m1", (1, 4), np.float32([0.5, 1, 6, -6]).tobytes())
    with pytest.raises(Refused, match="tensor 'complex': the type C64 is not supported"):
        dump(path, "complex")
