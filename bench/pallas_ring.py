"""The ring all-reduce of programs/ring_16mib.fv, in Pallas's TPU interpret mode with its race detector on.

    python bench/pallas_ring.py [--no-credits]

It prints two times in seconds. The first is of the first call, which traces, compiles and runs the kernel, as one
check of a kernel does. The second is of a call that only runs it. Neither counts starting Python, importing JAX,
drawing the inputs or comparing the result. It fails if the result is wrong or if Pallas finds a race, as it
should with --no-credits.
"""

# Parts of JAX have no annotations.
# mypy: allow-untyped-calls

import functools
import os
import sys
import time
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax._src.pallas.mosaic.interpret import interpret_pallas_call  # the only place that says if it found a race
from jax.experimental import pallas as pl
from jax.experimental.pallas import tpu as pltpu

RANKS = 8
SHAPE = (2048, 2048)


def ring(x: Any, total: Any, slots: Any, sent: Any, received: Any, entered: Any, credit: Any, *, credits: bool) -> None:
    rank = jax.lax.axis_index("ring")
    left, right = (rank + RANKS - 1) % RANKS, (rank + 1) % RANKS

    def signal(semaphore: Any, peer: Any) -> None:
        pl.semaphore_signal(semaphore, 1, device_id=(peer,))

    def put(source: Any, slot: int) -> Any:
        return pltpu.async_remote_copy(source, slots.at[slot], sent, received, device_id=(right,))

    for barrier in (pltpu.get_barrier_semaphore(), entered):
        signal(barrier, left)
        signal(barrier, right)
        pl.semaphore_wait(barrier, 2)

    total[...] = jnp.zeros(SHAPE, jnp.float32)
    put(x, 0).wait()
    for step in range(RANKS):
        if credits:
            signal(credit, left)
            pl.semaphore_wait(credit, 1)
        transfer = put(slots.at[step % 2], 1 - step % 2)
        total[...] += slots[step % 2]
        transfer.wait()


def all_reduce(mesh: jax.sharding.Mesh, credits: bool) -> Any:
    semaphores = [pltpu.SemaphoreType.DMA] * 2 + [pltpu.SemaphoreType.REGULAR] * 2
    kernel = pl.pallas_call(
        functools.partial(ring, credits=credits),
        out_shape=jax.ShapeDtypeStruct(SHAPE, jnp.float32),
        in_specs=[pl.BlockSpec(memory_space=pltpu.VMEM)],
        out_specs=pl.BlockSpec(memory_space=pltpu.VMEM),
        scratch_shapes=[pltpu.VMEM((2, *SHAPE), jnp.float32), *semaphores],
        compiler_params=pltpu.CompilerParams(collective_id=0),
        interpret=pltpu.InterpretParams(detect_races=True),
    )
    by_rank = jax.P("ring")
    return jax.jit(jax.shard_map(kernel, mesh=mesh, in_specs=by_rank, out_specs=by_rank, check_vma=False))


def main() -> None:
    # Each device blocks a thread of XLA while it waits, so with only a thread for each core a small machine hangs.
    os.environ["PJRT_NPROC"] = str(max(4 * RANKS, os.cpu_count() or 1))
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", RANKS)
    mesh = jax.make_mesh((RANKS,), ("ring",))
    inputs = np.random.default_rng(0).standard_normal((RANKS, *SHAPE), np.float32)
    x = jax.device_put(inputs.reshape(-1, SHAPE[1]), jax.NamedSharding(mesh, jax.P("ring"))).block_until_ready()
    golden = inputs.sum(axis=0)
    function = all_reduce(mesh, credits="--no-credits" not in sys.argv)

    for _ in range(2):
        began = time.perf_counter()
        y = function(x).block_until_ready()
        seconds = time.perf_counter() - began
        if interpret_pallas_call.races is None or interpret_pallas_call.races.races_found:
            sys.exit("Pallas found a race, or did not look for one")
        if not np.allclose(np.asarray(y).reshape(inputs.shape), golden, rtol=1e-4, atol=1e-4):
            sys.exit("the result is wrong")
        print(seconds)


if __name__ == "__main__":
    main()
