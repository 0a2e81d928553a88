"""Programs that the end-to-end tests share."""

ALL_REDUCE = """\
# Every rank ends with the sum of all ranks' x.
param M = 8
param N = 64 * ranks

kernel all_reduce(in x: bf16[M, N], out y: bf16[M, N]) {
  window inbox: bf16[ranks, M, N]
  counter arrived[ranks]

  for peer in 0..ranks {
    put(x, inbox[rank] @ peer)
    signal(arrived[rank] @ peer, add 1)
  }
  total = zeros(f32[M, N])
  for peer in 0..ranks {
    wait(arrived[peer] >= 1)
    total = total + f32(inbox[peer])
  }
  y[:] = bf16(total)
}

reference {
  y[:] = bf16(all_reduce(f32(x), sum))
}
"""
RACY = ALL_REDUCE.replace("put(", "async put(")
STUCK = ALL_REDUCE.replace(">= 1", ">= 2")
WRONG = ALL_REDUCE.replace("bf16(total)", "bf16(total + 1)")
NO_GOLDEN = ALL_REDUCE[: ALL_REDUCE.index("reference")]

DOUBLE = "kernel double(in x: bf16[2, 3], out y: f32[2, 3]) {\n  y[:] = 2 * f32(x)\n}\n"

# Runs for many minutes, if --max-steps lets it.
ENDLESS = """\
kernel endless(in x: f32[256, 256], out y: f32[256, 256]) {
  for i in 0..(1000000 if rank == 0 else 0) {
    y[:] = matmul(x, x)
  }
}
"""


def write(folder, **programs):
    for name, text in programs.items():
        (folder / f"{name}.fv").write_text(text)
