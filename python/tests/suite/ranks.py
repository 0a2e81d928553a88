"""Distributed tests as a PyPTO project writes them. test_dropin.py runs them under `--flowverify`."""

import multiprocessing

import pypto
import torch
import torch.distributed as dist
import torch_npu

OLD_FRONT_END = {"new_ir": False} if hasattr(pypto, "pil") else {}
SHAPE = [4, 16]
shmem = pypto.distributed


@pypto.frontend.jit(**OLD_FRONT_END)
def swap(x: pypto.Tensor(), y: pypto.Tensor(), group, factor, ordered=True, signals=1):
    inbox = shmem.create_shmem_tensor(group, 2, x.dtype, SHAPE)
    me = shmem.my_symbolic_pe(group)
    for _ in pypto.loop(1, name="EXCHANGE"):
        pypto.set_vec_tile_shapes(*SHAPE)
        sent = shmem.shmem_put(x, [0, 0], inbox, (me + 1) % 2, pred=[x])
        after = [sent] if ordered else [x]
        shmem.shmem_signal(inbox, 0, 1, target_pe=(me + 1) % 2, sig_op=pypto.AtomicType.ADD, pred=after)
        arrived = shmem.shmem_wait_until(inbox, 0, signals, clear_signal=True, pred=[sent])
        y[:, :] = shmem.shmem_get(inbox, me, pred=[arrived]) * factor


def worker(rank, size, options):
    torch_npu.npu.set_device(rank)
    dist.init_process_group("hccl", rank=rank, world_size=size, init_method="tcp://127.0.0.1:5000")
    pairs = [dist.new_group([first, first + 1], backend="hccl") for first in range(0, size, 2)]
    group = pairs[rank // 2]._get_backend(torch.device("npu")).get_hccl_comm_name(rank)
    dist.barrier()  # A rank that ended at once could break the groups that the others are still connecting.
    if options.pop("absent", None) == rank:
        return
    for launch in range(2):
        x = torch.full(SHAPE, 10.0 * launch + rank, device=f"npu:{rank}")
        y = torch.empty_like(x)
        swap(x, y, group, float(rank + 1), **options)
        assert y.cpu().unique().tolist() == [(10.0 * launch + (rank ^ 1)) * (rank + 1)]
    dist.barrier()
    dist.destroy_process_group()


def run(size, method, **options):
    """Gives the exit status of each rank."""
    context = multiprocessing.get_context(method)
    processes = [context.Process(target=worker, args=(rank, size, options), daemon=True) for rank in range(size)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    return [process.exitcode for process in processes]


def test_spawned():
    assert run(2, "spawn") == [0, 0]


def test_two_pairs():
    assert run(4, "fork") == [0, 0, 0, 0]


def test_race():
    run(2, "fork", ordered=False)


def test_hang():
    assert run(2, "fork", signals=2) == [0, 0]


def test_absent_rank():
    assert run(2, "fork", absent=1) == [0, 0]
