"""Sets implementations side by side, each in its own process, and prints the results."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

SCRIPTS = Path(__file__).parents[1]
# glibc then keeps freed memory, which spares the peers most of their page faults.
TUNED_ALLOCATOR = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": "8000000000"}


@dataclass
class Settings:
    data: Path
    folder: Path
    device: str
    pythons: dict[str, str]  # The interpreter of each peer that needs an environment of its own.

    def contenders(self) -> list[str]:
        return ["ours", "PyG default", "PyG tuned", *self.pythons]

    def fast_contenders(self) -> list[str]:
        """Without PyG's default, which is never the fastest, and would hoard gigabytes."""
        return [name for name in self.contenders() if name != "PyG default"]


class Arena:
    """Workers that take turns, so that only one of them is ever running."""

    def __init__(self, settings: Settings, names: Sequence[str], **environment: str) -> None:
        self.device = settings.device
        self.workers = {
            name: subprocess.Popen(
                [
                    settings.pythons.get(name.split(",")[0], sys.executable),
                    "-c",
                    "from benchmarks.worker import main; main()",
                ],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                env=os.environ
                | {"PYTHONPATH": str(SCRIPTS), "DGLBACKEND": "pytorch"}
                | environment,
            )
            for name in names
        }

    def __enter__(self) -> "Arena":
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self.workers.values():
            worker.communicate()

    def _ask(self, worker_name: str, **job: Any) -> dict[str, Any]:
        worker: Any = self.workers[worker_name]
        print(json.dumps(job), file=worker.stdin, flush=True)
        if not (reply := worker.stdout.readline()):
            raise RuntimeError(f"{worker_name} failed on {job}")
        return json.loads(reply)

    def race(self, kind: str, compare: bool = True, **job: Any) -> dict[str, dict[str, float]]:
        """Checks that all workers compute the same thing, then times them in alternating rounds."""
        results = {
            name: self._ask(name, kind=kind, name=name, device=self.device, **job)
            for name in self.workers
        }
        checks = {name: np.array(result.pop("check")) for name, result in results.items()}
        reference = next(iter(checks.values()))
        for name, check in checks.items() if compare else ():
            tolerance = 1e-3 * np.abs(reference).max()
            np.testing.assert_allclose(check, reference, atol=tolerance, err_msg=name)
        rounds: dict[str, list[float]] = {name: [] for name in results}
        for _ in range(3):
            for name, result in results.items():
                result |= self._ask(name, kind="time", device=self.device, seconds=0.3)
                rounds[name].append(result["ms"])
        return {name: results[name] | {"ms": statistics.median(rounds[name])} for name in results}


def timed(call: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The median seconds, and the result."""
    samples = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = call()
        samples.append(time.perf_counter() - start)
    return statistics.median(samples), result


def figure(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def header(title: str, *columns: str) -> None:
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(figure, cells))} |", flush=True)


def times(ratio: float) -> str:
    return f"{ratio:.1f}×"


def mean_ratio(ratios: Iterable[float]) -> str:
    return times(statistics.geometric_mean(ratios))
