"""What the pictures and the page add to a run."""

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import graphs
from benchmarks.accuracy import MOLECULES, WITH_FEATURES, WITHOUT_FEATURES
from benchmarks.arena import Settings, header, row

_BRIEFLY = {"model": {"hidden": 16}, "train": {"epochs": 20}, "baselines": False}
_LASTFM = {"source": "lastfm_artists/listens.csv", "between": ["user", "artist"]}
_LINKS = {"task": "link", "model": {"hidden": 8}, "train": {"epochs": 1, "mix": False}}
_GOT = {"source": "gephi/got-edges.csv", "nodes": "gephi/got-nodes.csv"}


def _large(settings: Settings, nodes: int, edges: int) -> dict[str, Any]:
    random = np.random.default_rng(0)
    pairs = (nodes * random.random((edges, 2)) ** 2).astype(np.int64)
    x, y = random.standard_normal((nodes, 4), np.float32), random.integers(40, size=nodes)
    path = graphs.store(settings, f"large {edges}", pairs, nodes, node_features=x, node_labels=y)
    return _BRIEFLY | {"data": {"source": path}, "train": {"epochs": 1}}


def pictures(settings: Settings) -> None:
    header("Pictures and the page, in a new process", "Run", "Seconds", "MB")
    large, largest = _large(settings, 10**6, 10**7), _large(settings, 2_400_000, 60_000_000)
    jobs = {
        "Game of Thrones, clusters": {"task": "cluster", "data": _GOT},
        "email": _BRIEFLY | {"data": WITHOUT_FEATURES["email"] | {"directed": True}},
        "Facebook": _BRIEFLY | {"data": WITH_FEATURES["Facebook"]},
        "Last.fm, links": _BRIEFLY | {"task": "link", "data": _LASTFM},
        "ESOL": _BRIEFLY | {"task": "graph", "data": MOLECULES["ESOL"]},
        "1M nodes, 10M edges": large,
        "the same, links": large | _LINKS,
        "10M nodes, 20M edges": _large(settings, 10**7, 2 * 10**7),
        "2.4M nodes, 60M edges, links": largest | _LINKS,
    }
    for name, config in jobs.items():
        out = settings.folder / "run"
        job = json.dumps(config | {"out": str(out)})
        code = f"import sys; sys.path.insert(0, {str(Path(__file__).parents[1])!r}); "
        code += "from benchmarks.pictures import timed; timed(sys.argv[1])"
        command = [sys.executable, "-W", "ignore", "-c", code, job]
        seconds = float(subprocess.check_output(command, cwd=settings.data))
        size = sum(path.stat().st_size for path in [*out.glob("*.png"), out / "report.html"])
        row(name, f"{seconds:.1f}", f"{size / 1e6:.1f}")


def timed(config: str) -> None:
    """Prints the seconds of drawing, with the imports that it needs."""
    from pyg_gcn import train
    from pyg_gcn.run import saving

    draw = saving._draw

    def timed_draw(*arguments: Any) -> None:
        start = time.perf_counter()
        draw(*arguments)
        print(time.perf_counter() - start)

    saving._draw = timed_draw
    train(json.loads(config), force=True)
