"""Whether verdicts, intervals and flags hold up."""

from collections import Counter
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from benchmarks.accuracy import MOLECULES
from benchmarks.arena import Settings, header, row
from pyg_gcn import Run, train

_NOISE_RUNS = 40
_BITCOIN_SEEDS = 8


def _trained(settings: Settings, config: dict[str, Any], data: Any = None) -> Run:
    plain = {"out": str(settings.folder / "run"), "pictures": False}
    return train(config | plain, data=data, force=True)


def _communities(seed: int, count: int) -> dict[str, pd.DataFrame]:
    """``noise`` follows from nothing, and ``amount`` from a skewed column and the community."""
    random = np.random.default_rng(seed)
    graph = nx.planted_partition_graph(4, count // 4, 24 / count, 2 / count, seed=seed)
    nodes = pd.DataFrame({"id": range(count), "age": random.normal(size=count)})
    nodes["spent"], nodes["noise"] = random.lognormal(size=count), random.integers(2, size=count)
    nodes["amount"] = np.log(nodes.spent) + nodes.id * 4 // count + random.standard_t(4, count)
    return {"source": nx.to_pandas_edgelist(graph), "nodes": nodes}


def random_labels(settings: Settings) -> None:
    outcomes = ["better", "tie", "worse"]
    header(f"Verdicts on random labels, {_NOISE_RUNS} graphs", *outcomes)
    found: Counter[str] = Counter()
    for seed in range(_NOISE_RUNS):
        config = {"data": {"target": "noise", "features": ["age", "spent"]}, "seed": seed}
        found[_trained(settings, config, _communities(seed, 400)).metrics["verdict"]] += 1
    row(*(found[outcome] for outcome in outcomes))


def coverage(settings: Settings) -> None:
    header("Test rows inside their 90% interval, on random splits", "Set", "Each of 3 runs")
    esol = MOLECULES["ESOL"] | {"source": str(settings.data / MOLECULES["ESOL"]["source"])}
    jobs = {
        "generated": ({"data": {"target": "amount", "features": "spent"}}, _communities(0, 2000)),
        "ESOL": ({"task": "graph", "data": esol}, None),
    }
    for name, (config, data) in jobs.items():
        runs = _trained(settings, config | {"runs": 3, "baselines": False}, data).metrics["runs"]
        row(name, ", ".join(f"{run['test']['coverage']:.3f}" for run in runs))


def bitcoin_period(settings: Settings, start: str, end: str) -> dict[str, pd.DataFrame]:
    """The ratings before ``start``, and whether each account gets -5 or less until ``end``."""
    names = ["source", "target", "rating", "time"]
    ratings = pd.read_csv(settings.data / "bitcoin_otc/soc-sign-bitcoinotc.csv", names=names)
    dates = pd.to_datetime(ratings.time, unit="s")
    known, coming = ratings[dates < start], ratings[(dates >= start) & (dates < end)]
    accounts = pd.DataFrame({"id": np.unique(known[["source", "target"]])})
    accounts["distrusted"] = accounts.id.isin(coming.target[coming.rating <= -5])
    return {"source": known, "nodes": accounts}


def bitcoin(settings: Settings) -> None:
    columns = "Verdict in training", "ROC AUC", "Average precision", "Flagged", "Of them right"
    header("Bitcoin OTC, half a year later", "Seed", *columns)
    first = bitcoin_period(settings, "2013-01-01", "2013-07-01")
    later = bitcoin_period(settings, "2013-07-01", "2014-01-01")
    data = {"target": "distrusted", "edge_features": ["rating", "time"], "directed": True}
    truth = later["nodes"].set_index("id").distrusted
    for seed in range(_BITCOIN_SEEDS):
        run = _trained(settings, {"data": data, "seed": seed}, first)
        scores = run.evaluate(later, all_rows=True)["test"]
        predicted = run.predict({"source": later["source"]}).prediction
        flagged = predicted.index[predicted.str.lower() == "true"]
        ranking = scores["roc_auc"], scores["average_precision"]
        row(seed, run.metrics["verdict"], *ranking, len(flagged), int(truth[flagged].sum()))
