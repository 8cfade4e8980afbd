"""Node ids that survive what PyG does to the fields of a ``Data``."""

from collections.abc import Hashable, Iterable
from typing import Any

import torch
from torch import Tensor


class TupleId(tuple[Any, ...]):
    """An id that survives PyG's ``.to()`` and ``.clone()``, which turn other tuples into lists."""

    _fields = ()

    def __new__(cls, *items: Any) -> TupleId:
        return super().__new__(cls, (cls(*item) if type(item) is tuple else item for item in items))

    def __getnewargs__(self) -> tuple[Any, ...]:
        return tuple(self)


class NodeIds(list[Hashable]):
    """A list that PyG's transforms can index with a tensor."""

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, Tensor) and index.dim():
            return NodeIds(map(super().__getitem__, torch.arange(len(self))[index.cpu()].tolist()))
        return super().__getitem__(index)


def protected(keys: Iterable[Hashable]) -> NodeIds:
    return NodeIds(TupleId(*key) if type(key) is tuple else key for key in keys)


def plain(keys: Iterable[Hashable]) -> list[Hashable]:
    return [tuple(key) if type(key) is TupleId else key for key in keys]
