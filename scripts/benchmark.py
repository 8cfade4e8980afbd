"""Times pyg_gcn beside its peers and prints Markdown tables. See docs/performance.md."""

import argparse
import importlib
import os
import tempfile
import warnings
from pathlib import Path

from benchmarks.arena import Settings

SUITES = {
    "layer": "layer.layer",
    "layer-extras": "layer.layer_extras",
    "family": "family.family",
    "one-line": "family.one_line",
    "step": "training.step",
    "batches": "training.batches",
    "typed": "typed.step",
    "gpu-product": "gpu.product",
    "gpu-layer": "gpu.layer",
    "gpu-step": "gpu.step",
    "gpu-family": "gpu.family",
    "convert": "pipeline.convert",
    "commands": "pipeline.commands",
    "stages": "pipeline.stages",
    "pictures": "pictures.pictures",
    "large": "pipeline.large",
    "defaults": "accuracy.defaults",
    "set-aside": "accuracy.set_aside",
    "molecules": "accuracy.molecules",
    "random-labels": "trust.random_labels",
    "coverage": "trust.coverage",
    "bitcoin": "trust.bitcoin",
    "clusters": "clusters.clusters",
    "links": "links.accuracy",
    "gowalla": "links.gowalla",
    "typed-defaults": "typed.accuracy",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="+", choices=SUITES)
    data = os.environ.get("PYG_GCN_DATA")
    parser.add_argument("--data", type=Path, default=data, required=not data, help="real graphs")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--torch-sparse", metavar="PYTHON", help="an interpreter with torch-sparse")
    parser.add_argument("--dgl", metavar="PYTHON", help="an interpreter with DGL")
    options = parser.parse_args()
    pythons = {"torch-sparse": options.torch_sparse, "DGL": options.dgl}
    pythons = {name: python for name, python in pythons.items() if python}
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(options.data.resolve(), Path(folder), options.device, pythons)
        for suite in options.suites:
            module, function = SUITES[suite].split(".")
            getattr(importlib.import_module(f"benchmarks.{module}"), function)(settings)


if __name__ == "__main__":
    main()
