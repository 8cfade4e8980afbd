"""The little that training needs from torch.distributed, when torchrun started it."""

import contextlib
import os
import secrets
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from pyg_gcn.errors import InputError

_JOINING = timedelta(minutes=30)
_WAITING = timedelta(hours=12)  # The other ranks wait while rank 0 scores and writes.


@dataclass(frozen=True)
class Group:
    """The processes that share each step."""

    rank: int = 0
    size: int = 1

    @property
    def is_leader(self) -> bool:
        return self.rank == 0

    def ask_leader[Value](self, compute: Callable[[], Value]) -> Value:
        """Runs on rank 0 alone, and gives every rank its result or its :class:`InputError`."""
        if self.size == 1:
            return compute()
        box: list[Any] = [None]
        if self.is_leader:
            try:
                box[0] = compute()
            except InputError as error:
                box[0] = error
        dist.broadcast_object_list(box)
        if isinstance(box[0], InputError):
            raise box[0]
        return box[0]

    def mean(self, value: Tensor) -> float:
        if self.size > 1:
            dist.all_reduce(value)
        return float(value) / self.size

    def wrap(self, network: torch.nn.Module) -> torch.nn.Module:
        return network if self.size == 1 else torch.nn.parallel.DistributedDataParallel(network)


ALONE = Group()


def pick_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cuda" and "LOCAL_RANK" in os.environ:
        name = f"cuda:{os.environ['LOCAL_RANK']}"
    try:
        torch.empty(1, device=name)
    except Exception as error:
        raise InputError(
            f"train.device: {name!r} is not available here. Use auto or cpu"
        ) from error
    return torch.device(name)


@contextlib.contextmanager
def joined(device: torch.device) -> Iterator[Group]:
    """Joins torchrun's group, unless there is none or the caller has joined it already."""
    if dist.is_available() and dist.is_initialized():
        yield Group(dist.get_rank(), dist.get_world_size())
    elif int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield ALONE
    else:
        if device.type == "cuda":
            torch.cuda.set_device(device)
        store, rank, size = next(dist.rendezvous("env://", timeout=_JOINING))
        store = dist.PrefixStore(_fresh_prefix(store, Group(rank, size)), store)
        backend = "nccl" if device.type == "cuda" else "gloo"
        dist.init_process_group(backend, store=store, rank=rank, world_size=size, timeout=_WAITING)
        try:
            yield Group(rank, size)
        finally:
            dist.destroy_process_group()


def _fresh_prefix(store: dist.Store, group: Group) -> str:
    """A name that all ranks share and no earlier attempt used.

    torchrun's store outlives a restart, and still holds the dead workers' addresses. So each rank
    asks under a random name of its own, and rank 0 answers until all have confirmed.
    """
    own = secrets.token_hex(8)
    if not group.is_leader:
        store.set(f"pyg_gcn/asking/{group.rank}", own)
        prefix = store.get(f"pyg_gcn/answer/{own}").decode()
        store.set(f"pyg_gcn/{prefix}/confirmed/{group.rank}", "yes")
        return prefix
    deadline = time.monotonic() + _JOINING.total_seconds()
    for rank in range(1, group.size):
        while not store.check([f"pyg_gcn/{own}/confirmed/{rank}"]):
            if time.monotonic() > deadline:
                raise TimeoutError(f"Rank {rank} did not join within {_JOINING}")
            store.set(f"pyg_gcn/answer/{store.get(f'pyg_gcn/asking/{rank}').decode()}", own)
            time.sleep(0.02)
    return own
