"""Clusters against the true classes, which only score them."""

import os
import time

from benchmarks.accuracy import WITH_FEATURES, WITHOUT_FEATURES
from benchmarks.arena import Settings, header, row
from pyg_gcn import train

RUNS = 5
CLASSES = {"Cora": 7, "CiteSeer": 6, "email": 42}


def clusters(settings: Settings) -> None:
    columns = "NMI", "Louvain", "Features only", "Verdict", "Modularity", "Louvain's", "Seconds"
    header(f"Clusters, {RUNS} runs", "Graph", "Clusters", *columns)
    os.chdir(settings.data)
    plain = {
        "task": "cluster",
        "runs": RUNS,
        "pictures": False,
        "out": str(settings.folder / "run"),
    }
    for name, count in CLASSES.items():
        data = (WITH_FEATURES | WITHOUT_FEATURES)[name] | {"root": "."}
        for stated in (count, None):
            start = time.perf_counter()
            metrics = train(plain | {"data": data, "clusters": stated}, force=True).metrics
            seconds, own, rivals = (
                time.perf_counter() - start,
                metrics["test"],
                metrics["baselines"],
            )
            row(
                name,
                f"{stated}, given" if stated else f"{own['clusters']:g}, chosen",
                f"{own['nmi']:.3f} ± {metrics['std']['nmi']:.3f}",
                rivals["Louvain"]["nmi"],
                rivals.get("features only", {}).get("nmi", ""),
                metrics["verdict"],
                own["modularity"],
                rivals["Louvain"]["modularity"],
                f"{seconds / RUNS:.1f}",
            )
