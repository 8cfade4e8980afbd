"""Runs one implementation in a process of its own, taking jobs as lines of JSON.

A job is first prepared, which returns numbers to compare with the other implementations', and
only then timed.
"""

import importlib
import itertools
import json
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from benchmarks.contenders import SETUPS

Prepared = tuple[Callable[[], Any], list[float]]


def seeded(seed: int, *shape: int, dtype: str = "float32") -> Tensor:
    """The same numbers in every version of torch."""
    values = np.random.default_rng(seed).random(shape, dtype=np.float32)
    values -= 0.5
    return torch.empty(shape, dtype=getattr(torch, dtype)).copy_(torch.from_numpy(values))


def sample(*tensors: Tensor) -> list[float]:
    flat = [tensor.detach().flatten() for tensor in tensors]
    return [v for t in flat for v in t[:: len(t) // 200 + 1].tolist()]


def layer(name: str, graphs: list[str], width: int, dtype: str, device: str) -> Prepared:
    """Forward and backward of one layer. With several graphs, each call gets the next, afresh."""
    weight = seeded(0, width, width, dtype=dtype).to(device)
    cases = []
    for path in graphs:
        stored = np.load(path)
        edges, nodes = torch.from_numpy(stored["edges"]).to(device), int(stored["nodes"])
        graph, make = SETUPS[name](edges, nodes, weight.dtype)
        x, grad = (seeded(i, nodes, width, dtype=dtype).to(device) for i in (1, 2))
        cases.append((graph, x.requires_grad_(), grad))
    conv, turns = make(weight), itertools.cycle(cases)

    def call() -> tuple[Tensor, Tensor]:
        graph, x, grad = next(turns)
        if len(cases) > 1 and name == "ours":
            sys.modules["pyg_gcn.ops.cache"]._entries.clear()  # As if it had never been seen.
        out = conv(x, graph)
        used = [x, *conv.parameters()]
        return out, torch.autograd.grad(out, used, grad)[0]

    MEMORY.start()
    return call, sample(*call())


class PeakMemory:
    """What torch holds on a GPU, or the process's resident memory by Linux's high-water mark."""

    on_gpu = False

    @staticmethod
    def _read(field: str) -> float:
        return int(Path("/proc/self/status").read_text().split(field)[1].split()[0]) / 1024

    def start(self) -> None:
        if self.on_gpu:
            torch.cuda.reset_peak_memory_stats()
        else:
            Path("/proc/self/clear_refs").write_text("5")
        self.before, self.started = self._peak(), time.perf_counter()

    def _peak(self) -> float:
        return torch.cuda.max_memory_allocated() / 2**20 if self.on_gpu else self._read("VmHWM:")

    def report(self) -> dict[str, float]:
        return {"peak_mb": self._peak(), "added_mb": self._peak() - self.before}


MEMORY = PeakMemory()


def median_ms(call: Callable[[], Any], device: str, seconds: float) -> float:
    """Of at least three calls, so that a cold first one never counts, unless they take seconds."""
    times: list[float] = []
    while sum(times) < 1000 * (seconds if len(times) >= 3 else 2):
        if device == "cuda":
            start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            start.record()
            call()
            stop.record()
            stop.synchronize()
            times.append(start.elapsed_time(stop))
        else:
            begin = time.perf_counter()
            call()
            times.append((time.perf_counter() - begin) * 1000)
    return statistics.median(times)


def main() -> None:
    warnings.simplefilter("ignore")
    replies, sys.stdout = sys.stdout, sys.stderr
    call: Any = None
    for line in sys.stdin:
        job = json.loads(line)
        kind = job.pop("kind")
        if kind == "time":
            reply = {"ms": median_ms(call, **job), **MEMORY.report()}
        else:
            call, MEMORY.on_gpu = None, job["device"] == "cuda"
            module, function = kind.split(".")
            call, check = getattr(importlib.import_module(f"benchmarks.{module}"), function)(**job)
            reply = {"check": check, "first_ms": (time.perf_counter() - MEMORY.started) * 1000}
        print(json.dumps(reply), file=replies, flush=True)
