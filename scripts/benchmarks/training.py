"""Whole training steps and epochs."""

import json
from typing import Any

import numpy as np

from benchmarks import graphs
from benchmarks.arena import TUNED_ALLOCATOR, Arena, Settings, header, mean_ratio, row, times

CASES = {
    "Cora": [1433, 16, 7],
    "20k nodes": [128, 64, 64, 8],
    "arxiv size": [128, 256, 256, 40],
    "Facebook": [4714, 64, 4],
    "minesweeper": [7, *[64] * 12, 2],
}
SPARSE = ("Cora", "Facebook")


def stored_job(settings: Settings, name: str, share: float = 0.6) -> str:
    """Real features and training rows where the set has them, else random ones."""
    edges, random = graphs.edges_of(settings, name), np.random.default_rng(0)
    nodes, widths = edges.max() + 1, CASES[name]
    y, mask = random.integers(widths[-1], size=nodes), random.random(nodes) < share
    x: Any = np.zeros((nodes, widths[0]), np.uint8)
    if name == "Cora":
        data = graphs.pyg_dataset(settings, "planetoid", name)[0]
        x, y, mask = data.x.numpy(), data.y.numpy(), data.train_mask.numpy()
    elif name == "Facebook":
        for node, ids in json.loads(
            (settings.data / "facebook/facebook.json").read_bytes()
        ).items():
            x[int(node), ids] = 1
    elif name == "minesweeper":
        stored = np.load(settings.data / "heterophilous/minesweeper.npz")
        x, y, mask = stored["node_features"], stored["node_labels"], stored["train_masks"][0]
    else:
        x = random.standard_normal(x.shape, np.float32)
    return graphs.store(
        settings,
        f"{name} job",
        edges.T,
        nodes,
        node_features=x,
        node_labels=y,
        train_masks=mask[None],
    )


def _step_results(
    settings: Settings, case: str, names: list[str], **environment: str
) -> dict[str, dict[str, float]]:
    """Each gets sparse features as well as dense ones, and is credited with the faster."""
    variants = [f"{name}, sparse x" for name in names[1:]] if case in SPARSE else []
    job = {
        "path": stored_job(settings, case),
        "widths": CASES[case],
        "residual": case == "minesweeper",
    }
    with Arena(settings, names + variants, **environment) as arena:
        found = arena.race("steps.step", **job)
    options = {name: (found[name], found.get(f"{name}, sparse x", found[name])) for name in names}
    return {name: min(both, key=lambda result: result["ms"]) for name, both in options.items()}


def step(settings: Settings) -> None:
    names = ["ours", "ours, own loop", *settings.contenders()[1:]]
    columns = *names, "Lead", "Lead, own loop", "Lead, tuned allocator"
    header("One training step (ms)", "Graph", *columns)
    leads = []
    for case in CASES:
        results = _step_results(settings, case, names).values()
        tuned = _step_results(settings, case, settings.fast_contenders(), **TUNED_ALLOCATOR)
        ms, tuned_ms = ([result["ms"] for result in each] for each in (results, tuned.values()))
        leads.append((min(ms[2:]) / ms[0], min(ms[2:]) / ms[1], min(tuned_ms[1:]) / tuned_ms[0]))
        row(case, *ms, *map(times, leads[-1]))
        if case == "arxiv size" and settings.device == "cpu":
            peaks = [result["peak_mb"] for result in results]
            shares = (f"{peak / min(peaks[2:]):.0%}" for peak in peaks[:2])
            row("its peak memory (MB)", *peaks, *shares, "")
    row("geometric mean", *[""] * len(names), *map(mean_ratio, zip(*leads, strict=True)))


def batches(settings: Settings) -> None:
    header("One epoch in mini-batches (ms)", "Case", "ours", "PyG", "Lead")
    graphs.pyg_dataset(settings, "tu", "NCI1")
    with Arena(settings, ["ours", "PyG default"]) as arena:
        ours, theirs = (
            r["ms"] for r in arena.race("steps.graph_epoch", root=str(settings.folder)).values()
        )
    row("NCI1, beside DataLoader", ours, theirs, times(theirs / ours))
    for case, share in (
        (("20k nodes", 0.6), ("arxiv size", 0.05)) if "torch-sparse" in settings.pythons else ()
    ):
        widths = [*CASES[case][:2], CASES[case][-1]]
        with Arena(settings, ["ours", "torch-sparse"]) as arena:
            # Not compared: PyG normalises a sample by its own degrees, which is another model.
            result = arena.race(
                "steps.sampled_epoch", False, path=stored_job(settings, case, share), widths=widths
            )
        ours, theirs = (r["ms"] for r in result.values())
        row(
            f"{case}, {share:.0%} of them training, beside NeighborLoader",
            ours,
            theirs,
            times(theirs / ours),
        )
