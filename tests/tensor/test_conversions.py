"""Every code of every type of 16 bits or fewer is cast to every type, and judged by an outside library.

The judges are NumPy, ml_dtypes and, for HiFloat8 and E1M2, en_dtypes. The C++ tests then hold every CPU
target, and the conversion of single elements, to the same results.
"""

import ml_dtypes
import numpy as np
import pytest
from tensor_dump import dump

INTEGERS = {
    "i4": ml_dtypes.int4,
    **{f"{sign}{bits}": np.dtype(f"{sign}{bits // 8}") for sign in "iu" for bits in (8, 16, 32, 64)},
}
FLOATS = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
    "e8m0": ml_dtypes.float8_e8m0fnu,
    "e2m1": ml_dtypes.float4_e2m1fn,
}
ASCEND_FLOATS = {"hif8": "hifloat8", "e1m2": "float4_e1m2"}
TYPES = ["bool", *INTEGERS, *FLOATS, *ASCEND_FLOATS]
SOURCES = [name for name in TYPES if not name.endswith(("32", "64"))] + ["f32"]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def dtype_of(name):
    if name in ASCEND_FLOATS:
        return np.dtype(getattr(pytest.importorskip("en_dtypes"), ASCEND_FLOATS[name]))
    return np.dtype({"bool": np.bool_, **INTEGERS, **FLOATS}[name])


def every_code(name):
    if name == "f32":  # each upper half, with the lower halves on and around the ties of the narrower types
        lower = np.array([0, 1, 0xFFF, 0x1000, 0x1001, 0x3000, 0x7FFF, 0x8000, 0x8001, 0xFFFF], np.uint32)
        return (np.arange(1 << 16, dtype=np.uint32)[:, None] << 16 | lower).ravel()
    size = dtype_of(name).itemsize
    count = {"bool": 2, "i4": 16, "e2m1": 16, "e1m2": 16}.get(name, 256**size)
    return np.arange(count, dtype=f"u{size}")


def with_a_defined_result(values, target):
    """C, and so NumPy, leaves open what NaN and far values become in a type that cannot hold them."""
    if target in INTEGERS:
        return np.abs(values) < 2.0**31
    if target in ("e2m1", "e1m2"):
        return ~np.isnan(values)
    return np.ones(values.shape, bool)


@pytest.mark.parametrize("target", TYPES)
@pytest.mark.parametrize("source", SOURCES)
def test_every_code_converts_as_the_reference_does(source, target, tmp_path):
    codes = every_code(source)
    values = codes.view(dtype_of(source)).astype(np.float32)  # exact
    np.save(tmp_path / "in.npy", codes.view(dtype_of(source)))
    want = (values.astype(np.int64) if target in INTEGERS else values).astype(dtype_of(target))

    data = dump(tmp_path / "in.npy", stored=source, to=target)[2]

    got = np.frombuffer(data, np.int8 if target == "i4" else want.dtype)
    judged = with_a_defined_result(values, target)
    got, want, values = got[judged].astype(np.float64), want[judged].astype(np.float64), values[judged]
    same = np.where(np.isnan(want), np.isnan(got), (got == want) & (np.signbit(got) == np.signbit(want)))
    assert same.all(), f"{values[~same]} gave {got[~same]}, not {want[~same]}"


def test_hifloat8_has_the_published_values(tmp_path):
    """The abstract of arXiv:2409.16626 counts the binades of each precision, and the special values."""
    np.save(tmp_path / "in.npy", np.arange(256, dtype=np.uint8).view("V1"))
    got = np.frombuffer(dump(tmp_path / "in.npy", stored="hif8", to="f64")[2])

    mantissa_bits = {e: 3 if abs(e) <= 3 else 2 if abs(e) <= 7 else 1 if e >= -15 else 0 for e in range(-22, 16)}
    assert [list(mantissa_bits.values()).count(bits) for bits in (3, 2, 1, 0)] == [7, 8, 16, 7]
    positive = [2.0**e * (1 + m / 2**bits) for e, bits in mantissa_bits.items() for m in range(2**bits)]
    positive[-1] = np.inf
    np.testing.assert_array_equal(np.sort(got), [*(-x for x in reversed(positive)), 0, *positive, np.nan])
