"""Our dropout under torch's signature, and in place of torch's inside one model."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

from pyg_gcn import ops
from pyg_gcn.ops.backend import has_sparse_product, is_eager


def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """``torch.nn.functional.dropout``, several times faster on a CPU, and for sparse input too.

    Its masks follow from torch's seed, but are not the ones that torch would draw.
    """
    if not torch.jit.is_scripting():
        if not training or input.is_nested:
            return F.dropout(input, p, training, inplace)
        if input.layout != torch.strided:
            return _sparse_dropout(input, p)
        if 0 < p < 1 and is_eager() and has_sparse_product(input) and input.is_cpu:
            dropped = ops.dropout(input, p)
            return input.copy_(dropped) if inplace else dropped
    return F.dropout(input, p, training, inplace)


def _sparse_dropout(x: Tensor, p: float) -> Tensor:
    if x.layout == torch.sparse_csr:
        parts = x.crow_indices(), x.col_indices(), dropout(x.values(), p), x.shape
        return torch.sparse_csr_tensor(*parts, check_invariants=False)
    coo = x.to_sparse().coalesce()
    values = dropout(coo.values(), p)
    return torch.sparse_coo_tensor(
        coo.indices(), values, coo.shape, check_invariants=False, is_coalesced=True
    )


class _OurDropout(TorchFunctionMode):
    """Holds for this thread, and only inside its ``with``."""

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, arguments: Any = (), named: Any = None
    ) -> Any:
        if function is F.dropout and not _may_be_checkpointed():
            function = dropout
        return function(*arguments, **(named or {}))


def _may_be_checkpointed() -> bool:
    """Checkpointed code runs again outside the mode, and must draw the same masks both times."""
    is_in_backward = torch._C._current_graph_task_id() != -1
    if is_in_backward or not torch.is_grad_enabled():
        return True
    try:
        with torch.autograd.graph.disable_saved_tensors_hooks("a checkpoint's are active"):
            return False
    except RuntimeError:
        return True


class _Forward:
    """Takes the place of one model's ``forward``.

    A pair of hooks could not do this, as Ctrl-C between them would leave the mode on.
    """

    def __init__(self, model: torch.nn.Module) -> None:
        self.model, self.own = model, vars(model).get("forward")

    @property
    def __wrapped__(self) -> Callable[..., Any]:
        return self.own or type(self.model).forward.__get__(self.model)

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        if not is_eager():
            return self.__wrapped__(*arguments, **named)
        with _OurDropout():
            return self.__wrapped__(*arguments, **named)


def use_our_dropout(model: torch.nn.Module) -> None:
    if not isinstance(vars(model).get("forward"), _Forward):
        vars(model)["forward"] = _Forward(model)
