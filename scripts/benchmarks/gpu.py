"""The product, the layer, a step and the family on a GPU."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import torch

from benchmarks import graphs
from benchmarks.accelerated import PYG_LAYERS
from benchmarks.arena import Arena, Settings, header, mean_ratio, row, times
from benchmarks.layer import WIDTHS, stored_graph
from benchmarks.training import CASES, stored_job

_PEERS = ["PyG default", "PyG tuned"]
_GRAPHS = ["karate", "Facebook", "degree 500", "arxiv size", "1M nodes"]


def _device_microseconds(call: Callable[[], object], repeats: int = 10) -> float:
    """Replays a CUDA graph, so that the host's time is left out."""
    call()
    graph, start, end = torch.cuda.CUDAGraph(), *(torch.cuda.Event(True) for _ in range(2))
    with torch.cuda.graph(graph):
        for _ in range(repeats):
            call()
    graph.replay()
    start.record()
    graph.replay()
    end.record()
    end.synchronize()
    return 1000 * start.elapsed_time(end) / repeats


def product(settings: Settings) -> None:
    from pyg_gcn.ops import Adjacency, spmm

    widths = [7, 16, 64, 100, 256]
    header("The sparse product in µs, and its lead over cuSPARSE", "Graph", *map(str, widths))
    for name in _GRAPHS[1:]:
        edges = torch.from_numpy(graphs.edges_of(settings, name)).cuda()
        matrix = Adjacency.from_edge_index(edges, None, int(edges.max()) + 1)
        parts = matrix.pattern.rowptr, matrix.pattern.col, matrix.value
        csr, cells = torch.sparse_csr_tensor(*parts, matrix.shape), []
        for width in widths:
            x = torch.randn(matrix.shape[1], width, device="cuda")
            torch.testing.assert_close(spmm(matrix, x), csr @ x, atol=1e-4, rtol=1e-4)
            ours, theirs = map(
                _device_microseconds, (partial(spmm, matrix, x), partial(csr.matmul, x))
            )
            cells.append(f"{ours:.0f} ({times(theirs / ours)})")
        row(name, *cells)


def layer(settings: Settings) -> None:
    names, leads = ["ours", *_PEERS], []
    columns = *names, "Lead", "Our MB", "Least peer's MB"
    header("One layer, forward and backward (ms)", "Graph (nodes; edges)", "Width", *columns)
    with Arena(replace(settings, device="cuda"), names) as arena:
        for name in _GRAPHS:
            paths, label, count = stored_graph(settings, name)
            for width in WIDTHS:
                results = arena.race("worker.layer", graphs=paths, width=width, dtype="float32")
                ms, mb = ([own[key] for own in results.values()] for key in ("ms", "peak_mb"))
                lead = min(ms[1:]) / ms[0]
                leads += [lead] if count >= 10**5 else []
                first = label if width == WIDTHS[0] else ""
                row(first, width, *ms, times(lead), mb[0], min(mb[1:]))
    print(f"\nFrom 100,000 edges up, the geometric mean is {mean_ratio(leads)}.")


def step(settings: Settings) -> None:
    names = ["ours", "ours, own loop", *_PEERS]
    header("One training step (ms)", "Graph", *names, "Lead", "Lead, own loop")
    with Arena(replace(settings, device="cuda"), names) as arena:
        for case, widths in CASES.items():
            job = {"path": stored_job(settings, case), "residual": case == "minesweeper"}
            results = arena.race("steps.step", widths=widths, **job)
            ms = [result["ms"] for result in results.values()]
            row(case, *ms, *(times(min(ms[2:]) / own) for own in ms[:2]))


def family(settings: Settings) -> None:
    names = ["ours", "PyG default"]
    header("`accelerate` at arxiv size and width 64 (ms)", "Layer", *names, "Lead")
    path = graphs.store(settings, "arxiv size", graphs.edges_of(settings, "arxiv size"))
    with Arena(replace(settings, device="cuda"), names) as arena:
        for name in PYG_LAYERS:
            results = arena.race("accelerated.layer", path=path, layer=name)
            ours, theirs = (result["ms"] for result in results.values())
            row(name, ours, theirs, times(theirs / ours))
