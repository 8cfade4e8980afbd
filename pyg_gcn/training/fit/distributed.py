"""The little that training needs from torch.distributed, when torchrun started it."""

import contextlib
import os
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import torch
import torch.distributed as dist

from pyg_gcn.errors import InputError

Value = TypeVar("Value")


def size() -> int:
    return dist.get_world_size() if _is_running() else 1


def rank() -> int:
    return dist.get_rank() if _is_running() else 0


def _is_running() -> bool:
    return dist.is_available() and dist.is_initialized()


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
def process_group(device: torch.device) -> Iterator[None]:
    """Joins torchrun's group, unless there is none or the caller has joined it already."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or _is_running():
        yield
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield
    finally:
        dist.destroy_process_group()


def from_first(compute: Callable[[], Value]) -> Value:
    """Runs on rank 0 alone, and gives every rank its result or its :class:`InputError`."""
    if size() == 1:
        return compute()
    box: list[Any] = [None]
    if rank() == 0:
        try:
            box[0] = compute()
        except InputError as error:
            box[0] = error
    dist.broadcast_object_list(box)
    if isinstance(box[0], InputError):
        raise box[0]
    return box[0]


def total(value: torch.Tensor) -> float:
    if size() > 1:
        dist.all_reduce(value)
    return float(value)


def wrap(network: torch.nn.Module) -> torch.nn.Module:
    return network if size() == 1 else torch.nn.parallel.DistributedDataParallel(network)
