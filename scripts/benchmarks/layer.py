"""One layer, forward and backward."""

import tempfile

import torch
from torch_geometric.loader import DataLoader

from benchmarks import graphs
from benchmarks.arena import TUNED_ALLOCATOR, Arena, Settings, header, mean_ratio, row, timed, times
from pyg_gcn import ops

GRAPHS = [
    "karate",
    "Cora",
    "Facebook",
    "low degree",
    "degree 100",
    "degree 500",
    "Slashdot",
    "sorted power law",
    "arxiv size",
]
WIDTHS = [16, 64, 256]
ODD_WIDTHS = {"Facebook": [11, 100], "degree 100": [24, 48], "degree 500": [24, 100]}
PAIR = ["ours", "PyG default"]


def stored_graph(settings: Settings, name: str) -> tuple[list[str], str, int]:
    edges = graphs.edges_of(settings, name)
    label = f"{name} ({edges.max() + 1:,}; {edges.shape[1]:,})"
    return [graphs.store(settings, name, edges)], label, edges.shape[1]


def _layer_times(
    settings: Settings, names: list[str], **environment: str
) -> dict[tuple[str, int, int], dict[str, float]]:
    """Each contender's milliseconds, by the graph's label, its edges and the width."""
    found = {}
    with Arena(settings, names, **environment) as arena:
        for name in GRAPHS:
            paths, label, count = stored_graph(settings, name)
            for width in sorted(WIDTHS + ODD_WIDTHS.get(name, [])):
                result = arena.race("worker.layer", graphs=paths, width=width, dtype="float32")
                found[label, count, width] = {who: result[who]["ms"] for who in names}
    return found


def _lead(ms: dict[str, float]) -> float:
    return min(took for name, took in ms.items() if name != "ours") / ms["ours"]


def layer(settings: Settings) -> None:
    names, fewest_edges = settings.contenders(), 10**6 if settings.device == "cuda" else 10**5
    default = _layer_times(settings, names)
    tuned = _layer_times(settings, settings.fast_contenders(), **TUNED_ALLOCATOR)
    columns = "Graph (nodes; edges)", "Width", *names, "Lead", "Lead, tuned allocator"
    header("One layer, forward and backward (ms)", *columns)
    above = ""
    for case, ms in default.items():
        label, _, width = case
        leads = times(_lead(ms)), times(_lead(tuned[case]))
        row("" if label == above else label, width, *ms.values(), *leads)
        above = label
    large = [case for case in default if case[1] >= fewest_edges]
    print(f"\nGeometric means from {fewest_edges:,} edges up:\n")
    for name in names[1:]:
        print(f"- {mean_ratio(default[c][name] / default[c]['ours'] for c in large)} {name}")
    print(f"- {mean_ratio(_lead(default[c]) for c in large)} the fastest peer in each case")
    print(f"- {mean_ratio(_lead(tuned[c]) for c in large)} the same with the tuned allocator")


def layer_extras(settings: Settings) -> None:
    """Float64, graphs seen once, memory, the first call and bandwidth."""
    molecules = DataLoader(graphs.pyg_dataset(settings, "tu", "NCI1"), 128)
    batches = [
        graphs.store(settings, f"batch{i}", batch.edge_index.numpy(), batch.num_nodes)
        for i, batch in zip(range(8), molecules, strict=False)
    ]
    millions = [
        graphs.store(
            settings, f"new{i}", graphs.symmetric(graphs.random_pairs(10**5, 500_000, seed=i))
        )
        for i in range(2)
    ]
    cases = [("new graph each call, 128 NCI1 molecules", batches, "float32")]
    cases += [("new graph each call, 1M edges", millions, "float32")]
    cases += [
        (f"float64, {name}", stored_graph(settings, name)[0], "float64") for name in GRAPHS[:3]
    ]
    header("Other calls (ms)", "Case", "Width", *PAIR, "Lead")
    with Arena(settings, PAIR) as arena:
        for label, paths, dtype in cases:
            for width in WIDTHS:
                result = arena.race("worker.layer", graphs=paths, width=width, dtype=dtype)
                ours, theirs = (result[name]["ms"] for name in PAIR)
                row(label if width == WIDTHS[0] else "", width, ours, theirs, times(theirs / ours))
    if settings.device == "cpu":
        _first_call(settings)
        _bandwidth(settings)


def _first_call(settings: Settings) -> None:
    paths = stored_graph(settings, "arxiv size")[0]
    header(
        "In a new process, arxiv size",
        "Case",
        "Width",
        "First call (s)",
        "Memory added (MB)",
        "PyG default (MB)",
    )
    with tempfile.TemporaryDirectory() as cache:
        for label, width in [
            ("kernels not yet compiled", 64),
            *(("kernels on disk", w) for w in WIDTHS),
        ]:
            with Arena(settings, PAIR, NUMBA_CACHE_DIR=cache) as arena:
                ours, theirs = arena.race(
                    "worker.layer", graphs=paths, width=width, dtype="float32"
                ).values()
            row(label, width, ours["first_ms"] / 1000, ours["added_mb"], theirs["added_mb"])


def _bandwidth(settings: Settings) -> None:
    """Counts one row read per entry and one written per node, as if there were no cache."""
    source, target = torch.ones(1 << 28), torch.ones(1 << 28)
    limit = 2 * source.nbytes / timed(lambda: target.copy_(source), 9)[0] / 1e9
    header(
        f"The sparse product beside a 1 GB copy ({limit:.0f} GB/s)",
        "Graph",
        "Width",
        "GB/s",
        "Share",
    )
    arxiv = graphs.edges_of(settings, "arxiv size")
    uniform = graphs.symmetric(graphs.random_pairs(2 * 10**6, 5 * 10**6))
    for name, edges in (("arxiv size", arxiv), ("2M nodes, far past the cache", uniform)):
        nodes = int(edges.max()) + 1
        adjacency = ops.Adjacency.from_edge_index(torch.from_numpy(edges), None, nodes)
        for width in WIDTHS[1:]:
            x = ops.buffers.empty(nodes, width, dtype=torch.float32).fill_(1)
            moved = adjacency.nnz * (8 + 4 * width) + x.nbytes
            rate = moved / timed(lambda a=adjacency, x=x: ops.spmm(a, x), 9)[0] / 1e9
            row(name, width, rate, f"{rate / limit:.0%}")
