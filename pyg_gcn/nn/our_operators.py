"""Our dropout and dense product in place of torch's, inside one model's ``forward``."""

import functools
import inspect
from collections.abc import Callable
from types import CodeType
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode, _get_current_function_mode, _pop_mode_temporarily

from pyg_gcn import ops
from pyg_gcn.nn.fast_dropout import dropout
from pyg_gcn.ops.backend import has_sparse_product, is_eager
from pyg_gcn.ops.dense import is_tall


class _OurOperators(TorchFunctionMode):
    """Holds for this thread, and only inside its ``with``."""

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, arguments: Any = (), named: Any = None
    ) -> Any:
        if function is F.dropout and not _may_be_checkpointed():
            function = dropout
        elif _is_tall_product(function, arguments) and not named and not _may_be_checkpointed():
            return ops.linear(arguments[0], arguments[1].t())
        return function(*arguments, **(named or {}))


def without_our_operators[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """For code without dropout, whose every look at a tensor's shape the mode would slow down."""

    @functools.wraps(function)
    def call(*arguments: P.args, **named: P.kwargs) -> T:
        if torch.compiler.is_compiling() or type(_get_current_function_mode()) is not _OurOperators:
            return function(*arguments, **named)
        with _pop_mode_temporarily():
            return function(*arguments, **named)

    return call


def _is_tall_product(function: Callable[..., Any], arguments: Any) -> bool:
    """Whether it is ``x @ weight``, as RGCNConv writes it, at a size that suits our kernel."""
    if function is not Tensor.matmul or len(arguments) != 2:
        return False
    x, weight = arguments
    is_matrix = has_sparse_product(weight) and weight.dim() == 2 and weight.layout == torch.strided
    return is_matrix and has_sparse_product(x) and is_tall(x, weight.t())


def _may_be_checkpointed() -> bool:
    """Checkpointed code runs again outside the mode, and must do the same both times."""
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

    @property
    def __code__(self) -> CodeType:  # `torch.export` reads it.
        return inspect.unwrap(self).__code__

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        # Not `__wrapped__`, as torch 2.10 cannot trace `__get__`.
        forward = self.own or functools.partial(type(self.model).forward, self.model)
        if not is_eager():
            return forward(*arguments, **named)
        with _OurOperators():
            return forward(*arguments, **named)


def use_our_operators(model: torch.nn.Module) -> None:
    if not isinstance(vars(model).get("forward"), _Forward):
        vars(model)["forward"] = _Forward(model)
