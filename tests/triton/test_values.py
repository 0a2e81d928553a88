"""What Triton's operations compute, against PyTorch. Each kernel has many results, since compiling is the cost."""

import pytest

import flowverify

tl = pytest.importorskip("triton.language")
torch = pytest.importorskip("torch")
triton = pytest.importorskip("triton")
libdevice = pytest.importorskip("triton.language.extra.libdevice")

N = 32
NAN = float("nan")
INF = float("inf")


@triton.jit
def store_rows(out, values, N: tl.constexpr):
    """Gives each value a row of its own."""
    for row in tl.static_range(len(values)):
        tl.store(out + row * N + tl.arange(0, N), values[row])


def check(kernel, given, expected, grid=(1,), stages="first", constants=(), **options):
    """Runs `kernel(*outputs, *inputs, *constants)`, whose outputs should come to equal `expected`."""

    def step(**tensors):
        outputs = {name: torch.empty(each.shape, dtype=each.dtype, device="cuda") for name, each in expected.items()}
        kernel[grid](*outputs.values(), *(tensors[name] for name in given), *constants)
        return outputs

    return flowverify.verify(
        step, ranks=1, launches=1, inputs=lambda *_: given, golden=lambda *_: expected, stages=stages, **options
    )


def assert_agrees(*arguments, **options):
    results = check(*arguments, **options)
    assert results.passed and not results.findings, results
    return results


def kinds(results):
    return {finding.kind for finding in results.findings}


def rows(values, dtype):
    return torch.stack([torch.as_tensor(value).to(dtype).expand(N) for value in values])


def floats(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def integers(low, high, *shape, seed=0):
    return torch.randint(low, high, shape, generator=torch.Generator().manual_seed(seed))


@triton.jit
def integer_results(a, b, U: tl.constexpr, BITS: tl.constexpr):
    ua, ub = a.to(U), b.to(U)
    count = b & (BITS - 1)
    return (
        a + b, a - b, a * b, a // b, a % b, ua // ub, ua % ub, a & b, a | b, a ^ b, ~a, -a, tl.abs(a),
        a << count, a >> count, ua >> count.to(U), a << 5, a << (BITS - 1), a >> 3, ua >> 3,
        tl.minimum(a, b), tl.maximum(a, b), tl.minimum(ua, ub), tl.maximum(ua, ub),
        a == b, a != b, a < b, a <= b, a > b, a >= b, ua < ub, ua <= ub, ua > ub, ua >= ub,
        a.to(tl.int8), a.to(tl.uint8), (a < 0) + (b < 0), (a < 0) ^ (b < 0), (a < 0) == (b < 0), (a < 0) > (b < 0),
        tl.where(a < b, a, 7), (a & 15) % 7 - 3, (a % 100) // 7, ((a & 7) - 9) * ((b & 3) - 1) // 2,
    )  # fmt: skip


def integer_goldens(a, b, bits):
    def signed(x, width=bits):
        return (x + 2 ** (width - 1)) % 2**width - 2 ** (width - 1)

    def unsigned(x):
        return x % 2**bits

    def quotient(x, y):
        return abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)

    ua, ub, count = unsigned(a), unsigned(b), b & (bits - 1)
    return [
        signed(a + b), signed(a - b), signed(a * b), quotient(a, b), a - quotient(a, b) * b, ua // ub, ua % ub,
        a & b, a | b, a ^ b, ~a, signed(-a), signed(abs(a)),
        signed(a << count), a >> count, ua >> count, signed(a << 5), signed(a << (bits - 1)), a >> 3, ua >> 3,
        min(a, b), max(a, b), min(ua, ub), max(ua, ub),
        a == b, a != b, a < b, a <= b, a > b, a >= b, ua < ub, ua <= ub, ua > ub, ua >= ub,
        signed(a, 8), a % 256, (a < 0) != (b < 0), (a < 0) != (b < 0), (a < 0) == (b < 0), (a < 0) > (b < 0),
        a if a < b else 7, (a & 15) % 7 - 3, quotient(a - quotient(a, 100) * 100, 7),
        quotient(((a & 7) - 9) * ((b & 3) - 1), 2),
    ]  # fmt: skip


@triton.jit
def integer_kernel(of_tensors, of_scalars, a, b, U: tl.constexpr, BITS: tl.constexpr, N: tl.constexpr):
    lanes = tl.arange(0, N)
    store_rows(of_tensors, integer_results(tl.load(a + lanes), tl.load(b + lanes), U, BITS), N)
    for lane in range(N):
        results = integer_results(tl.load(a + lane), tl.load(b + lane), U, BITS)
        for row in tl.static_range(len(results)):
            tl.store(of_scalars + row * N + lane, results[row])


@pytest.mark.parametrize("bits", [16, 32, 64])
def test_integers_as_tensors_and_as_scalars(bits):
    lowest, highest = -(2 ** (bits - 1)), 2 ** (bits - 1) - 1
    a = [lowest, highest, -1, 0, 7, -7, 7, -7, lowest, highest, *integers(lowest, highest, N - 10).tolist()]
    b = [highest, lowest, -1, 5, 2, 2, -2, -2, 1, -1, *integers(1, 99, 8).tolist()]
    b += integers(lowest, highest, N - len(b), seed=1).tolist()
    columns = [[(x + 2**63) % 2**64 - 2**63 for x in integer_goldens(*pair, bits)] for pair in zip(a, b, strict=True)]
    expected = torch.tensor(columns).T.contiguous()
    dtype = getattr(torch, f"int{bits}")
    assert_agrees(
        integer_kernel,
        {"a": torch.tensor(a, dtype=dtype), "b": torch.tensor(b, dtype=dtype)},
        {"of_tensors": expected, "of_scalars": expected},
        constants=(getattr(tl, f"uint{bits}"), bits, N),
    )


@triton.jit
def float_kernel(out, odd, a, b, c, d, N: tl.constexpr):
    lanes = tl.arange(0, N)
    x, y = tl.load(a + lanes), tl.load(b + lanes)
    p = tl.abs(x) + 0.5
    first = tl.load(a)
    results = (
        x + y, x - y, x * y, x / y, x % y, -x, tl.fma(x, y, p), tl.floor(x), tl.ceil(x), tl.sqrt(p), tl.sqrt_rn(p),
        tl.rsqrt(p), tl.div_rn(x, y), tl.exp(x), tl.exp2(x), tl.log(p), tl.log2(p), tl.sin(x), tl.cos(x), tl.erf(x),
        tl.sigmoid(x), tl.exp(first) * 2 + first, libdevice.tanh(x), libdevice.pow(p, y), libdevice.atan2(x, y),
        libdevice.log1p(p), libdevice.expm1(x), libdevice.rint(x * 4), libdevice.cbrt(p), libdevice.lgamma(p),
        libdevice.tgamma(p), libdevice.exp10(x), libdevice.normcdf(x), libdevice.fast_dividef(x, y),
        libdevice.ldexp(x, lanes - 9), libdevice.popc(lanes), libdevice.clz(lanes), libdevice.ffs(lanes),
        libdevice.float2int_ru(x * 4), libdevice.llrint(x * 4), libdevice.add_rn(x, y), libdevice.rhypot(x, y),
    )  # fmt: skip
    store_rows(out, results, N)
    u, v = tl.load(c + lanes), tl.load(d + lanes)
    every: tl.constexpr = tl.PropagateNan.ALL
    results = (
        tl.maximum(u, v), tl.minimum(u, v), tl.maximum(u, v, every), tl.minimum(u, v, every), tl.clamp(u, -1.0, 1.0),
        tl.clamp(u, -1.0, 1.0, every), u == v, u != v, u < v, u <= v, u > v, u >= v, libdevice.isnan(u),
        libdevice.isinf(u), tl.max(tl.where(u == float("inf"), 0.0, u)), tl.min(v),
    )  # fmt: skip
    for row in tl.static_range(len(results)):
        value = results[row].to(tl.float32)
        tl.store(odd + row * N + lanes, tl.where(value != value, 99.0, tl.clamp(value, -50.0, 50.0)))


def test_floats_and_their_functions():
    x, y, u, v = (floats(N, seed=seed) for seed in range(4))
    u[:6], v[:6] = torch.tensor([NAN, NAN, 1, INF, -INF, 2]), torch.tensor([NAN, 1, NAN, INF, 3, 2])
    p, lanes = x.abs() + 0.5, torch.arange(N)

    def of_lanes(function):
        return torch.tensor([function(lane) for lane in range(N)])

    out = [
        x + y, x - y, x * y, x / y, x.fmod(y), -x, x * y + p, x.floor(), x.ceil(), p.sqrt(), p.sqrt(),
        p.rsqrt(), x / y, x.exp(), x.exp2(), p.log(), p.log2(), x.sin(), x.cos(), x.erf(),
        x.sigmoid(), x[0].exp() * 2 + x[0], x.tanh(), p**y, x.atan2(y),
        p.log1p(), x.expm1(), (x * 4).round(), p ** (1 / 3), p.lgamma(),
        p.lgamma().exp(), 10**x, torch.special.ndtr(x), x / y,
        x * 2.0 ** (lanes - 9), of_lanes(int.bit_count), of_lanes(lambda i: 32 - i.bit_length()),
        of_lanes(lambda i: (i & -i).bit_length()), (x * 4).ceil(), (x * 4).round(), x + y, 1 / x.hypot(y),
    ]  # fmt: skip
    odd = [
        u.fmax(v), u.fmin(v), u.maximum(v), u.minimum(v), u.nan_to_num(-1).clamp(-1, 1),
        u.clamp(-1, 1), u == v, u != v, u < v, u <= v, u > v, u >= v, u.isnan(),
        u.isinf(), u.nan_to_num(0, posinf=0).max(), v.nan_to_num(0).min(),
    ]  # fmt: skip
    expected = {"out": rows(out, torch.float32), "odd": rows(odd, torch.float32).clamp(-50, 50).nan_to_num(99)}
    assert_agrees(float_kernel, {"a": x, "b": y, "c": u, "d": v}, expected, constants=(N,))


@triton.jit
def cast_kernel(out, a, b, N: tl.constexpr):
    lanes = tl.arange(0, N)
    x, i = tl.load(a + lanes), tl.load(b + lanes)
    results = (
        x.to(tl.float16), x.to(tl.bfloat16), x.to(tl.bfloat16, fp_downcast_rounding="rtz"),
        x.to(tl.float8e4nv).to(tl.float32), (x * 200).to(tl.float8e5).to(tl.float32), x.to(tl.int32), x.to(tl.int64),
        tl.abs(x).to(tl.uint32), x.to(tl.int32, bitcast=True), (i & 0x3FFFFFFF).to(tl.float32, bitcast=True),
        i.to(tl.float32), i.to(tl.uint32).to(tl.float32), i.to(tl.uint32).to(tl.int64), (x > 0).to(tl.float32),
        tl.umulhi(i.to(tl.uint32), 0xD2511F53), tl.umulhi(i.to(tl.int64).to(tl.uint64), lanes.to(tl.uint64) << 50),
        tl.load(a + 1).to(tl.int32), tl.load(b + 1).to(tl.uint32).to(tl.float64),
        tl.full([N], 0x7FC01234, tl.int32).to(tl.float32, bitcast=True).to(tl.int32, bitcast=True),
    )  # fmt: skip
    store_rows(out, results, N)


def test_conversions():
    x, i = floats(N) * 300, integers(-(2**31), 2**31, N).int()
    i[1] = -5
    unsigned = i.long() % 2**32
    out = [
        x.half(), x.bfloat16(), (x.view(torch.int32) & ~0xFFFF).view(torch.float32),
        x.clamp(-448, 448).to(torch.float8_e4m3fn), (x * 200).clamp(-57344, 57344).to(torch.float8_e5m2), x.int(),
        x.long(), x.abs().long(), x.view(torch.int32), (i & 0x3FFFFFFF).view(torch.float32),
        i.float(), unsigned.float(), unsigned, x > 0,
        [each * 0xD2511F53 >> 32 for each in unsigned.tolist()],
        [each % 2**64 * (lane << 50) >> 64 for lane, each in enumerate(i.tolist())],
        x[1].int(), unsigned[1], 0x7FC01234,
    ]  # fmt: skip
    assert_agrees(cast_kernel, {"a": x, "b": i}, {"out": rows(out, torch.float64)}, constants=(N,), rtol=0, atol=0)


@triton.jit
def larger_and_where(a, i, b, j):
    return tl.where(a >= b, a, b), tl.where((a > b) | ((a == b) & (i < j)), i, j)


@triton.jit
def then_apply(scale_1, shift_1, scale_2, shift_2):
    return scale_1 * scale_2, shift_1 * scale_2 + shift_2


@triton.jit
def gcd(a, b):
    for _ in range(12):
        if b != 0:
            a, b = b, a % b
    return a


@triton.jit
def sign_or_half(x):
    if x < 0:
        return -1
    if x % 2 == 0:
        return x // 2
    return 1


@triton.jit
def shape_kernel(out, a, b, N: tl.constexpr):
    lanes = tl.arange(0, N)
    x, i = tl.load(a + lanes), tl.load(b + lanes)
    m, k = x.reshape(4, 8), i.reshape(4, 8)
    even, odd = x.reshape(16, 2).split()
    left, right = tl.join(a + lanes, a + (N - 1 - lanes)).split()
    _, where = tl.reduce((x, lanes), 0, larger_and_where)
    _, recurrence = tl.associative_scan((x * 0.5, x), 0, then_apply)
    _, backwards = tl.associative_scan((x * 0.5, x), 0, then_apply, reverse=True)
    zeros = tl.zeros([4, 8], tl.float32)
    results = (
        m.T.reshape(N), x.reshape(2, 4, 4).permute(2, 0, 1).reshape(N), tl.interleave(odd, even), tl.cat(odd, even),
        tl.load(left) - 2 * tl.load(right), tl.gather(x, (lanes * 5) % N, 0), tl.gather(m, k & 7, 1).reshape(N),
        (tl.arange(0, 4)[:, None] * 10 + tl.arange(0, 8)[None, :]).reshape(N),
        tl.broadcast_to(tl.arange(0, 4)[:, None], (4, 8)).T.reshape(N), tl.load(a + tl.arange(0, 1) + 3).item(),
        tl.sum(x), tl.max(x), tl.min(i), tl.xor_sum(i), tl.reduce_or(i, 0), tl.argmin(x, 0), where, tl.sum(i > 0),
        (zeros + tl.sum(m, 0)[None, :]).reshape(N), (zeros + tl.max(m, 1, keep_dims=True)).reshape(N),
        (zeros + tl.argmax(m, 0)[None, :]).reshape(N), tl.reduce(tl.abs(i) * 6 + 6, 0, gcd),
        tl.cumsum(x), tl.cumsum(k, 0, reverse=True).reshape(N), tl.cumprod(m, 1).reshape(N), recurrence, backwards,
        tl.sort(i), tl.flip(x, 0), tl.histogram(i, N, mask=lanes > 3), tl.map_elementwise(sign_or_half, i),
    )  # fmt: skip
    store_rows(out, results, N)


def test_shapes_reductions_and_scans():
    x, i = floats(N), integers(-9, 40, N).int()
    m, k, lanes = x.reshape(4, 8), i.reshape(4, 8), torch.arange(N)

    def recurrence(values):
        totals = [0.0]
        for value in values.tolist():
            totals.append(totals[-1] * value * 0.5 + value)
        return torch.tensor(totals[1:])

    def fold(function, values):
        total = values[0]
        for value in values[1:]:
            total = function(total, value)
        return total

    counted = i[4:][(i[4:] >= 0) & (i[4:] < N)]
    out = [
        m.T.flatten(), x.reshape(2, 4, 4).permute(2, 0, 1).flatten(), x[lanes ^ 1], torch.cat([x[1::2], x[::2]]),
        x - 2 * x.flip(0), x[lanes * 5 % N], m.gather(1, k.long() & 7).flatten(),
        lanes // 8 * 10 + lanes % 8,
        lanes % 4, x[3],
        x.sum(), x.max(), i.min(), fold(torch.bitwise_xor, i), fold(torch.bitwise_or, i), x.argmin(), x.argmax(),
        (i > 0).sum(), m.sum(0).repeat(4), m.amax(1).repeat_interleave(8),
        m.argmax(0).repeat(4), fold(torch.gcd, i.abs() * 6 + 6),
        x.cumsum(0), k.flip(0).cumsum(0).flip(0).flatten(), m.cumprod(1).flatten(), recurrence(x),
        recurrence(x.flip(0)).flip(0), i.sort().values, x.flip(0), counted.bincount(minlength=N),
        torch.where(i < 0, -1, torch.where(i % 2 == 0, i // 2, 1)),
    ]  # fmt: skip
    assert_agrees(shape_kernel, {"a": x, "b": i}, {"out": rows(out, torch.float32)}, constants=(N,))


@triton.jit
def ordering_kernel(ordered, by_row, largest, flipped, a):
    lanes = tl.arange(0, 1024)
    x = tl.load(a + lanes)
    tl.store(ordered + lanes, tl.sort(x))
    tl.store(by_row + lanes, tl.sort(x.reshape(64, 16), descending=True).reshape(1024))
    tl.store(largest + tl.arange(0, 8), tl.topk(x, 8))
    tl.store(flipped + lanes, tl.flip(x.reshape(2, 512), 1).reshape(1024))


def test_sorts_and_flips_of_many_elements():
    x = floats(1024)
    expected = {
        "ordered": x.sort().values,
        "by_row": x.reshape(64, 16).sort(descending=True).values.flatten(),
        "largest": x.topk(8).values,
        "flipped": x.reshape(2, 512).flip(1).flatten(),
    }
    assert_agrees(ordering_kernel, {"a": x}, expected)


@triton.jit
def many_dimensions_kernel(out, a):
    x = tl.load(a + tl.arange(0, 1024)).reshape(2, 4, 2, 2, 1, 2, 2, 2, 2, 2)
    even, odd = x.split()
    few = tl.sum(tl.sum(tl.max(x, 1, keep_dims=True), 5, keep_dims=True), 9, keep_dims=True)
    results = (
        x.permute(9, 1, 2, 0, 7, 4, 5, 6, 3, 8).reshape(1024), tl.join(odd, even * 2).reshape(1024),
        tl.cumsum(x, 1).reshape(1024), tl.cumsum(x, 6, reverse=True).reshape(1024), (x + few).reshape(1024),
        (x * 0 + tl.argmax(x, 1, keep_dims=True)).reshape(1024),
    )  # fmt: skip
    store_rows(out, results, 1024)


def test_tensors_of_many_dimensions():
    a = torch.randperm(1024, generator=torch.Generator().manual_seed(0)).int()
    x = a.reshape(2, 4, 2, 2, 1, 2, 2, 2, 2, 2)
    out = [
        x.permute(9, 1, 2, 0, 7, 4, 5, 6, 3, 8), torch.stack([x[..., 1], x[..., 0] * 2], -1),
        x.cumsum(1), x.flip(6).cumsum(6).flip(6), x + x.amax(1, keepdim=True).sum((5, 9), keepdim=True),
        x.argmax(1, keepdim=True).expand(x.shape),
    ]  # fmt: skip
    assert_agrees(many_dimensions_kernel, {"a": a}, {"out": torch.stack([each.flatten().int() for each in out])})


@triton.jit
def product_kernel(out, a, b, codes, scales):
    square = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    x, y = tl.load(a + square), tl.load(b + square)
    packed = tl.load(codes + tl.arange(0, 64)[:, None] * 32 + tl.arange(0, 32)[None, :])
    powers = tl.load(scales + tl.arange(0, 64)[:, None] * 2 + tl.arange(0, 2)[None, :])
    x8, y8 = x.to(tl.float8e4nv), y.to(tl.float8e4nv)
    results = (
        tl.dot(x, y),
        tl.dot(x.to(tl.float16), y.to(tl.float16).T, x),
        tl.dot(x8, y8),
        tl.dot((x * 20).to(tl.int8), (y * 20).to(tl.int8)),
        tl.dot(x.reshape(4, 32, 32), y.reshape(4, 32, 32), input_precision="ieee").reshape(64, 64),
        tl.dot_scaled(x8, powers, "e4m3", y8, powers, "e4m3"),
        tl.dot_scaled(packed, powers, "e2m1", y.to(tl.bfloat16), None, "bf16"),
        tl.dot_scaled(x.to(tl.bfloat16), None, "bf16", packed.T, powers, "e2m1"),
    )
    for row in tl.static_range(len(results)):
        tl.store(out + row * 4096 + square, results[row])


def test_products():
    x, y = floats(64, 64), floats(64, 64, seed=1)
    codes, scales = integers(0, 256, 64, 32), integers(125, 129, 64, 2)
    factors = (2.0 ** (scales - 127)).repeat_interleave(32, 1)
    e2m1 = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6])
    unpacked = torch.cat([e2m1, -e2m1])[torch.stack([codes & 15, codes >> 4], -1).reshape(64, 64)] * factors
    x8, y8 = x.to(torch.float8_e4m3fn).float(), y.to(torch.float8_e4m3fn).float()
    out = [
        x @ y,
        x.half().float() @ y.half().float().T + x,
        x8 @ y8,
        (x * 20).trunc() @ (y * 20).trunc(),
        (x.reshape(4, 32, 32) @ y.reshape(4, 32, 32)).reshape(64, 64),
        (x8 * factors) @ (y8 * factors.T),
        unpacked @ y.bfloat16().float(),
        x.bfloat16().float() @ unpacked.T,
    ]
    given = {"a": x, "b": y, "codes": codes.to(torch.uint8), "scales": scales.to(torch.uint8)}
    assert_agrees(product_kernel, given, {"out": torch.stack(out)}, rtol=1e-5, atol=1e-4)


@triton.jit
def tiled_product(out, a, b, K: tl.constexpr):
    lanes = tl.arange(0, 64)
    left, right = a + lanes[:, None] * K + lanes[None, :], b + lanes[:, None] * K + lanes[None, :]
    total = tl.zeros([64, 64], tl.float32)
    for _ in tl.range(0, K, 64, num_stages=1):
        total = tl.dot(tl.load(left), tl.load(right).T, total)
        left += 64
        right += 64
    tl.store(out + lanes[:, None] * 64 + lanes[None, :], total)


def test_a_product_through_shared_memory_is_checked_after_every_pass():
    a, b = floats(64, 192).half(), floats(64, 192, seed=1).half()
    expected = {"out": a.float() @ b.float().T}
    assert_agrees(tiled_product, {"a": a, "b": b}, expected, constants=(192,), stages="all", atol=1e-4)


@triton.jit
def by_early_returns(x, which):
    if which == 0:
        return x
    if which == 1:
        return x * 2
    return x - 1


@triton.jit
def control_kernel(out, a, b, counts, N: tl.constexpr):
    program = tl.program_id(0) + tl.program_id(1) * tl.num_programs(0)
    lanes = tl.arange(0, N)
    count = tl.load(counts + program)
    out += program * 8 * N
    older, newer, low, high, total = tl.load(a + lanes), tl.load(b + lanes), 0, 1, 0.0
    here, there = a + lanes, b + (N - 1 - lanes)
    for step in range(count, 0, -1):
        older, newer, low, high, here, there = newer, older, high, low + high, there, here
        total += step
    number, steps = count + 3, 0
    while number != 1:
        number = number // 2 if number % 2 == 0 else 3 * number + 1
        steps += 1
    if count % 2 == 0:
        chosen, pointer = older + 1, a
    else:
        chosen, pointer = tl.full([N], 5.0, tl.float32), b
    mixed = tl.load(tl.where(lanes < count, a + lanes, b + lanes))
    results = (older - newer, low * 100 + total, tl.load(here), steps, chosen + tl.load(pointer), mixed)
    store_rows(out, results, N)
    tl.store(out + 6 * N + lanes, by_early_returns(older, program))
    tl.store(out + 7 * N + lanes, 0)
    if count < 3:
        return
    tl.device_print("count", count)
    tl.store(out + 7 * N + lanes, 1)


def test_control_flow_after_every_pass():
    a, b, counts = floats(N), floats(N, seed=1), [0, 1, 2, 3, 4, 7]
    fibonacci, collatz = [0, 1, 1, 2, 3, 5, 8, 13], {3: 7, 4: 2, 5: 5, 6: 8, 7: 16, 10: 6}

    def of_program(program, count):
        older, newer, here = (b, a, b.flip(0)) if count % 2 else (a, b, a)
        return [
            older - newer,
            fibonacci[count] * 100 + count * (count + 1) // 2,
            here,
            collatz[count + 3],
            5 + b[0] if count % 2 else older + 1 + a[0],
            torch.where(torch.arange(N) < count, a, b),
            [older, older * 2, older - 1][min(program, 2)],
            count >= 3,
        ]

    out = torch.stack([rows(of_program(*each), torch.float32) for each in enumerate(counts)])
    given = {"a": a, "b": b, "counts": torch.tensor(counts, dtype=torch.int32)}
    assert_agrees(control_kernel, given, {"out": out}, grid=(3, 2), constants=(N,), stages="all")


@triton.jit
def descriptor_kernel(out, a, b, choice):
    first = tl.make_tensor_descriptor(a, [6, 16], [16, 1], [8, 16])
    second = tl.make_tensor_descriptor(b, [8, 16], [16, 1], [8, 16])
    for _ in range(tl.load(choice)):
        first, second = second, first
    tl.make_tensor_descriptor(out, [8, 16], [16, 1], [8, 16]).store([0, 0], first.load([0, 0]) - second.load([0, 0]))


def test_a_loop_carries_descriptors():
    a, b = floats(6, 16), floats(8, 16, seed=1)
    given = {"a": a, "b": b, "choice": torch.tensor([3], dtype=torch.int32)}
    assert_agrees(descriptor_kernel, given, {"out": b - torch.cat([a, torch.zeros(2, 16)])})


@triton.jit
def guarded_kernel(out, a, limits, N: tl.constexpr):
    """Each of the limits lets one thing go wrong, in the lanes below it."""
    lanes = tl.arange(0, N)
    x = tl.load(a + lanes)
    y = tl.load(a + (x * 65536 * 65536 + lanes), mask=lanes < tl.load(limits), other=0)
    divisors = tl.where(lanes < tl.load(limits + 1), 0, 1)
    y += tl.where(lanes < 4, x, x // tl.where(lanes < 4, 0, 1)) // divisors
    tl.assume(tl.load(limits + 2) == 0)
    offset = 0
    for _ in range(4):
        offset += tl.load(limits + 3) * 2**30
    tl.store(out + offset + lanes, y)


@pytest.mark.parametrize(
    ("position", "kind", "words"),
    [
        (None, None, None),
        (0, "bad-scalar", "wrap"),
        (1, "uninitialized-read", "division by zero"),
        (2, "assertion", "tl.assume"),
        (3, "bad-scalar", "wrap"),
    ],
)
def test_what_is_undefined_is_found_only_if_it_matters(position, kind, words):
    x = torch.arange(1, N + 1, dtype=torch.int32)
    limits = torch.tensor([each == position for each in range(4)], dtype=torch.int32)
    results = check(guarded_kernel, {"a": x, "limits": limits}, {"out": x}, constants=(N,))
    if kind is None:
        assert results.passed and not results.findings, results
    else:
        assert any(finding.kind == kind and words in finding.message for finding in results.findings), results


@triton.jit(debug=True)
def asserting_kernel(out, a, N: tl.constexpr):
    x = tl.load(a + tl.arange(0, N))
    tl.device_assert(x >= 0, "a lane is negative")
    tl.store(out + tl.arange(0, N), x)


def test_an_assertion_must_hold_in_every_lane():
    x = floats(N).abs()
    assert_agrees(asserting_kernel, {"a": x}, {"out": x}, constants=(N,))
    x[17] = -1
    (finding,) = check(asserting_kernel, {"a": x}, {"out": x}, constants=(N,)).findings
    assert finding.kind == "assertion" and "a lane is negative" in finding.message


@triton.jit
def thread_kernel(out, a):
    thread = tl.inline_asm_elementwise("mov.u32 $0, %tid.x;", "=r", [], dtype=tl.uint32, is_pure=True, pack=1)
    source = a
    if thread % 32 < 4:
        if thread % 2 == 0:
            source += thread // 32
        else:
            source += 15 - thread % 32
    tl.inline_asm_elementwise(
        "{ .reg .b32 word; ld.global.b32 word, [$1]; st.global.b32 [$2], word; mov.u32 $0, 0; }",
        "=r,l,l",
        [source, out + thread],
        dtype=tl.int32,
        is_pure=False,
        pack=1,
    )


def test_values_and_branches_that_differ_by_thread():
    x = floats(16)
    positions = [0 if i % 32 >= 4 else 15 - i % 32 if i % 2 else i // 32 for i in range(128)]
    assert_agrees(thread_kernel, {"a": x}, {"out": x[positions]})


@triton.jit
def unmodelled_kernel(out, a, N: tl.constexpr):
    x = tl.load(a + tl.arange(0, N))
    tl.store(out + tl.arange(0, N), libdevice.j0(x) + libdevice.add_rz(x, x))


def test_all_that_is_not_modelled_is_named():
    results = check(unmodelled_kernel, {"a": floats(N)}, {"out": floats(N)}, constants=(N,))
    assert not results.passed and kinds(results) == {"unsupported"}, results
    messages = " ".join(finding.message for finding in results.findings)
    assert "__nv_j0f" in messages and "__nv_fadd_rz" in messages
