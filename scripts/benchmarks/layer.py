"""One layer, forward and backward."""

import tempfile

import torch
from torch_geometric.loader import DataLoader

from benchmarks import graphs
from benchmarks.arena import Arena, Settings, header, mean_ratio, row, timed, times
from pyg_gcn import ops

GRAPHS = [
    "karate",
    "Cora",
    "Facebook",
    "low degree",
    "high degree",
    "Slashdot",
    "sorted power law",
    "arxiv size",
]
WIDTHS = [16, 64, 256]
PAIR = ["ours", "PyG default"]


def _stored(settings: Settings, name: str) -> tuple[list[str], str, int]:
    edges = graphs.edges_of(settings, name)
    label = f"{name} ({edges.max() + 1:,}; {edges.shape[1]:,})"
    return [graphs.store(settings, name, edges)], label, edges.shape[1]


def layer(settings: Settings) -> None:
    names, large = settings.contenders(), []
    fewest_edges = 10**6 if settings.device == "cuda" else 10**5
    header("One layer, forward and backward (ms)", "Graph (nodes; edges)", "Width", *names, "Lead")
    with Arena(settings, names) as arena:
        for name in GRAPHS:
            paths, label, count = _stored(settings, name)
            for width in WIDTHS:
                result = arena.race("worker.layer", graphs=paths, width=width, dtype="float32")
                ms = [result[contender]["ms"] for contender in names]
                row(label if width == WIDTHS[0] else "", width, *ms, times(min(ms[1:]) / ms[0]))
                if count >= fewest_edges:
                    large.append(ms)
    print(f"\nGeometric means from {fewest_edges:,} edges up:")
    for i, name in enumerate(names[1:], 1):
        print(f"- {mean_ratio(ms[i] / ms[0] for ms in large)} {name}")
    print(f"- {mean_ratio(min(ms[1:]) / ms[0] for ms in large)} the fastest peer in each case")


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
    cases += [(f"float64, {name}", _stored(settings, name)[0], "float64") for name in GRAPHS[:3]]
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
    paths = _stored(settings, "arxiv size")[0]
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
