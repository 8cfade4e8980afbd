"""The defaults beside the best baseline of each run."""

import os
import time
from collections.abc import Mapping
from typing import Any

import numpy as np

from benchmarks.arena import Settings, header, row
from pyg_gcn import train

Keys = dict[str, Any]
RUNS = 3
_FACEBOOK = {
    "source": "facebook/facebook_edges.csv",
    "nodes": "facebook/facebook_target.csv",
    "target": "page_type",
}
WITH_FEATURES = {
    "Cora": {"source": "planetoid/Cora"},
    "CiteSeer": {"source": "planetoid/CiteSeer"},
    "Facebook": _FACEBOOK | {"features": "facebook/facebook.json"},
    "Facebook, from `page_name`": _FACEBOOK | {"features": "page_name"},
    "Amazon Photo": {"source": "amazon_photo/amazon_photo.npz"},
    "chameleon": {"source": "heterophilous/chameleon_filtered.npz"},
    "squirrel": {"source": "heterophilous/squirrel_filtered.npz"},
    "minesweeper": {"source": "heterophilous/minesweeper.npz"},
}
WITHOUT_FEATURES = {
    "email": {
        "source": "email_eu_core/email-Eu-core.txt",
        "nodes": "email_eu_core/email-Eu-core-department-labels.txt",
        "target": "1",
    },
    **{
        f"{name} airports": {
            "source": f"airports/{name.lower()}-airports.edgelist",
            "nodes": f"airports/labels-{name.lower()}-airports.txt",
            "target": "label",
        }
        for name in ("USA", "Brazil")
    },
    "political books": {
        "source": "gephi/political-books-edges.csv",
        "nodes": "gephi/political-books-nodes.csv",
        "target": "political_ideology",
    },
}
SET_ASIDE = {
    "Wikipedia traffic": {
        "source": "wiki_chameleon/chameleon_edges.csv",
        "nodes": "wiki_chameleon/chameleon_target.csv",
        "target": "target",
        "features": "wiki_chameleon/chameleon.json",
    },
    "BlogCatalog": {"source": "formats/blogcatalog.mat"},
}
MOLECULES = {
    "ESOL": {
        "source": "molecules/delaney-processed.csv",
        "target": "measured log solubility in mols per litre",
    },
    "Lipophilicity": {"source": "molecules/Lipophilicity.csv", "target": "exp"},
    "BBBP": {"source": "molecules/BBBP.csv", "target": "BBBP"},
}


def beside_baselines(settings: Settings, title: str, configs: Mapping[str, Keys]) -> list[float]:
    """Prints a table, and returns the gaps."""
    columns = "Score", "Defaults", "Best baseline", "Gap, and its 95% range", "Verdict", "Seconds"
    header(f"{title}, {RUNS} runs", "Set", *columns)
    os.chdir(settings.data)
    gaps = []
    for name, config in configs.items():
        start = time.perf_counter()
        run = train(config | {"runs": RUNS, "out": str(settings.folder / "run")}, force=True)
        seconds, metrics = (time.perf_counter() - start) / RUNS, run.metrics
        score, rival, (low, high) = (metrics[k] for k in ("headline", "best_baseline", "interval"))
        own, other = metrics["test"][score], metrics["baselines"][rival][score]
        gaps.append(own - other)
        scores = f"{own:.4g} ± {metrics['std'][score]:.2g}", f"{other:.4g}, {rival}"
        gap = f"{gaps[-1]:+.3f} ({low:+.3f} to {high:+.3f})"
        row(name, score, *scores, gap, metrics["verdict"], round(seconds))
    return gaps


def _configs(sets: Mapping[str, Keys], **keys: Any) -> dict[str, Keys]:
    return {name: {"data": data | {"root": "."}, **keys} for name, data in sets.items()}


def defaults(settings: Settings) -> None:
    gaps = beside_baselines(settings, "Nodes", _configs(WITH_FEATURES | WITHOUT_FEATURES))
    print(f"\nThe mean gap is {np.mean(gaps):+.4f}.")


def set_aside(settings: Settings) -> None:
    beside_baselines(settings, "Set aside", _configs(SET_ASIDE))


def molecules(settings: Settings) -> None:
    configs = _configs(MOLECULES, task="graph", split={"scaffold": True})
    beside_baselines(settings, "Molecules, by scaffold", configs)
