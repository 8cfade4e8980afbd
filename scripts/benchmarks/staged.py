"""Trains and predicts in this process, and prints each stage's seconds and peak memory as JSON."""

import gc
import importlib
import json
import logging
import sys
import time
from collections import defaultdict
from typing import Any

from benchmarks.worker import MEMORY

STAGES = {
    "reading": ("pipeline", "read"),
    "labels": ("data.read.read", "find_communities"),
    "features": ("data.encode.encoding", "Encoding.features"),
    "training": ("training.fit.trainer", "Trainer.fit"),
    "scoring": ("pipeline", "score"),
    "plots": ("report.page", "render"),
    "writing": ("pipeline", "save"),
    "predict": ("run.run", "Run.predict"),
}
seconds: dict[str, float] = defaultdict(float)
peaks: dict[str, float] = defaultdict(float)
nested = [0.0]


def watch(stage: str, module: str, path: str) -> None:
    owner: Any = importlib.import_module(f"pyg_gcn.{module}")
    *kind, name = path.split(".")
    owner = getattr(owner, kind[0]) if kind else owner
    original = getattr(owner, name)

    def timed(*arguments: Any, **options: Any) -> Any:
        if len(nested) == 1:
            MEMORY.start()
        nested.append(0.0)
        start = time.perf_counter()
        result = original(*arguments, **options)
        took = time.perf_counter() - start
        seconds[stage] += took - nested.pop()
        nested[-1] += took
        peaks[stage] = max(peaks[stage], MEMORY.report()["peak_mb"])
        return result

    setattr(owner, name, timed)


if __name__ == "__main__":
    import pyg_gcn

    for stage, where in STAGES.items():
        watch(stage, *where)
    MEMORY.start()
    idle = MEMORY.before
    gc.freeze()  # As the commands do. A sweep of the imports would add 0.3 s to any one stage.
    logging.disable()
    path = pyg_gcn.train(None, sys.argv[1:], force=True).path
    gc.collect()
    pyg_gcn.load(path).predict()
    print(
        json.dumps(
            {stage: (seconds[stage], max(0, peaks[stage] - idle), peaks[stage]) for stage in STAGES}
        )
    )
