"""PyTorch's operations on "cuda" tensors give what they give on the CPU, whatever the host knows of their operands."""

import pytest

import flowverify

torch = pytest.importorskip("torch")
pytest.importorskip("triton")
F = torch.nn.functional
symm_mem = pytest.importorskip("torch.distributed._symmetric_memory")


def assigned(x, key, value):
    x = x.clone()
    x[key] = value
    return x


def scaled_product(x, y):
    a, b = (each.repeat(4, 8).to(torch.float8_e4m3fn) for each in (x, y))
    return torch._scaled_mm(a, b.T, x[0, 0], y[0, 0], out_dtype=torch.float32)


def running_mean(x):
    mean = x.new_zeros(6)
    F.batch_norm(x, mean, x.new_ones(6), training=True)
    return mean


def into(function, like, *operands):
    return function(*operands, out=like.new_empty(0))


# Each is a function of floats x and y of shape [4, 6], and of indices i, whose rows are permutations of 0 to 3.
FAMILIES = {
    "layout": {
        "contiguous": lambda x, y, i: x.T.contiguous(),
        "reshape": lambda x, y, i: x.T.reshape(3, 8),
        "cast": lambda x, y, i: (x * 10).to(torch.int16),
        "bits": lambda x, y, i: x.bfloat16().view(torch.int32).clone(),
        "cat": lambda x, y, i: torch.cat([x, y.half(), x[:, :0]], -1),
        "stack": lambda x, y, i: torch.stack(x.chunk(2), 1),
        "repeat": lambda x, y, i: x.repeat(2, 1),
        "repeat_interleave": lambda x, y, i: x.repeat_interleave(2, 1),
        "repeat_each": lambda x, y, i: x.repeat_interleave(i[0], 0, output_size=6),
        "pad": lambda x, y, i: F.pad(x, (1, 2), value=3),
        "flip": lambda x, y, i: x.flip(0, 1),
        "roll": lambda x, y, i: x.roll(2, 1),
        "triu": lambda x, y, i: x.triu(1),
        "slice": lambda x, y, i: assigned(x, (slice(1, 3), slice(None, None, 2)), y[0, :3]),
        "number": lambda x, y, i: assigned(x, 2, -7),
    },
    "elementwise": {
        "arithmetic": lambda x, y, i: (x + y) * x - 2 / (1 + y.abs()) + (1 - x) ** 2,
        "alpha": lambda x, y, i: torch.sub(x, y, alpha=3),
        "narrow": lambda x, y, i: x.bfloat16() * 0.1,
        "promotion": lambda x, y, i: i / 3 + x[:, :4],
        "integers": lambda x, y, i: (i - 2) // 2 + (i - 2) % 3 + (i << 2 | 1) + (~i & 6),
        "trunc": lambda x, y, i: torch.div(i * 3 - 5, 2, rounding_mode="trunc"),
        "large": lambda x, y, i: i + (2**60 + 1),
        "logic": lambda x, y, i: (x > y) & ~(x <= 0.5) | (y == x),
        "where": lambda x, y, i: torch.where(x > 0, y, 2.0),
        "masked_fill": lambda x, y, i: x.masked_fill(y > 0, float("-inf")).exp(),
        "clamp": lambda x, y, i: x.clamp(-0.5, 0.5) + y.clamp(min=0) + torch.max(x, y) + x.fmin(y),
        "activations": lambda x, y, i: F.silu(x) + F.gelu(y) + F.relu(x) + F.leaky_relu(y) + x.tanh(),
        "round": lambda x, y, i: (x * 3).round(),
        "in_place": lambda x, y, i: x.clone().mul_(y).add_(1).sigmoid_().addcmul_(x, y),
        "foreach": lambda x, y, i: torch.cat(torch._foreach_add([x, y], [y, y], alpha=2)),
        "out": lambda x, y, i: into(torch.add, x, x, y),
    },
    "reducing": {
        "sum": lambda x, y, i: x.sum() + x.sum(0) + y.mean(1, keepdim=True),
        "axes": lambda x, y, i: x.view(2, 2, 6).sum((0, 2)),
        "count": lambda x, y, i: (x > 0).sum(1),
        "max": lambda x, y, i: x.max(1).values + x.amin(1) + y.max(),
        "argmax": lambda x, y, i: x.argmax(1) + y.min(1).indices + x.argmin(),
        "any": lambda x, y, i: (x > 1).any(1) ^ (y > -1).all(),
        "cumsum": lambda x, y, i: i.cumsum(0),
        "softmax": lambda x, y, i: x.softmax(-1) + y.log_softmax(0),
        "norms": lambda x, y, i: F.layer_norm(x, [6]) + F.rms_norm(y, [6], eps=1e-5) + x.norm() + y.var(),
        "running_mean": lambda x, y, i: running_mean(x),
        "matmul": lambda x, y, i: x @ y.T + (x @ y[0]) + x[0] @ y[1],
        "addmm": lambda x, y, i: torch.addmm(x[0, :4], x, y.T, beta=2, alpha=0.5) + F.linear(x, y, y[0, :4]),
        "bmm": lambda x, y, i: torch.einsum("bij,bkj->bik", x.view(2, 2, 6), y.view(2, 2, 6)),
        "scaled_mm": lambda x, y, i: scaled_product(x, y),
        "histc": lambda x, y, i: torch.histc(i.float(), 3, 0, 3) + torch.histc(x, 3, -1, 1),
        "bincount": lambda x, y, i: (i[0] // 2).bincount(minlength=5) + i[1].bincount(x[:, 0], 5),
        "searchsorted": lambda x, y, i: torch.searchsorted(i[0].cumsum(0), i, right=True),
        "sort": lambda x, y, i: x.sort(descending=True).values + y.argsort(0),
        "topk": lambda x, y, i: x.topk(2).values + y.topk(2, largest=False).indices,
    },
    "indexing": {
        "index_select": lambda x, y, i: x.index_select(1, i[0]),
        "gather": lambda x, y, i: x.gather(1, i[:3]),
        "rows": lambda x, y, i: x[i - 2],
        "columns": lambda x, y, i: x[:, i[1]] + x[:, [0, 5, 1, 1]],
        "pairs": lambda x, y, i: x[i[0], i],
        "apart": lambda x, y, i: x.view(4, 3, 2)[i[0], :, i[1] % 2],
        "put": lambda x, y, i: assigned(x, i[0, :2], y[:2]),
        "put_columns": lambda x, y, i: assigned(x, (slice(None), i[0]), y[:, :4]),
        "put_mask": lambda x, y, i: assigned(x, y > 0, 0),
        "accumulate": lambda x, y, i: x.index_put((i[0] // 2,), y, accumulate=True),
        "scatter": lambda x, y, i: x.scatter(1, i, y) + x.scatter(1, i[:, :1], 5.0),
        "scatter_add": lambda x, y, i: torch.zeros_like(x).scatter_add_(1, i // 2, y),
        "scatter_reduce": lambda x, y, i: x.scatter_reduce(1, i // 2, y, "sum"),
        "scatter_product": lambda x, y, i: x.scatter_reduce(1, i // 2, y, "prod", include_self=False),
        "index_add": lambda x, y, i: x.index_add(0, i[0] // 2, y, alpha=2),
        "index_copy": lambda x, y, i: x.index_copy(0, i[0], y).index_fill(1, i[1, :1], 9),
        "embedding": lambda x, y, i: F.embedding(i, x),
        "one_hot": lambda x, y, i: F.one_hot(i, 5),
    },
}


def operands(rank=0):
    generator = torch.Generator().manual_seed(rank)
    x, y = torch.randn(2, 4, 6, generator=generator)
    return {"x": x, "y": y, "i": torch.stack([torch.randperm(4, generator=generator) for _ in range(4)])}


def unknown(given):
    """After a signal, the host no longer knows what symmetric memory holds."""
    symm_mem._SymmetricMemory.stream_write_value32(torch.zeros(1, dtype=torch.uint32, device="cuda"), 0, 1)
    return {name: symm_mem.empty(each.shape, dtype=each.dtype).copy_(each) for name, each in given.items()}


PREPARATIONS = {
    "unknown": unknown,
    "from_inputs": lambda given: given,
    "constant": lambda given: {name: tensor.cuda() for name, tensor in operands().items()},
}


@pytest.mark.parametrize("knowledge", PREPARATIONS)
@pytest.mark.parametrize("family", FAMILIES)
def test_operations_agree_with_the_cpu(family, knowledge):
    def results(tensors):
        return {name: function(**tensors) for name, function in FAMILIES[family].items()}

    def step(**given):
        with torch.inference_mode(knowledge == "from_inputs"):
            return results(PREPARATIONS[knowledge](given))

    result = flowverify.verify(
        step, ranks=1, inputs=operands, golden=lambda _, inputs: results(inputs[0]), rtol=1e-5, atol=1e-5
    )
    assert result.passed, result
    assert "only for these inputs" not in result.report
