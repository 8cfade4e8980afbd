"""What one changed line gives a model that was written for PyG."""

from benchmarks import graphs
from benchmarks.accelerated import DGL_LAYERS, PYG_LAYERS
from benchmarks.arena import (
    TUNED_ALLOCATOR,
    Arena,
    Settings,
    figure,
    header,
    mean_ratio,
    row,
    times,
)
from benchmarks.training import CASES, stored_job

_FUSED_LAYERS = ["SAGEConv", "GINConv", "GraphConv", "RGCNConv"]


def _times(
    settings: Settings, names: list[str], kind: str, jobs: list[dict], **environment: str
) -> list[list[float]]:
    with Arena(settings, names, **environment) as arena:
        return [[result["ms"] for result in arena.race(kind, **job).values()] for job in jobs]


def _rows(settings: Settings, ours: str, layers: list[str], label: str) -> list[list[float]]:
    """Prints a row for each layer, and gives the leads under each allocator."""
    path = graphs.store(settings, "Facebook", graphs.edges_of(settings, "Facebook"))

    def race(peer: str, names: list[str], **environment: str) -> list[list[float]]:
        jobs = [{"path": path, "layer": name} for name in names]
        return _times(settings, [ours, peer], "accelerated.layer", jobs, **environment)

    default, tuned = race("PyG default", layers), race("PyG default", layers, **TUNED_ALLOCATOR)
    over_dgl = {}
    if "DGL" in settings.pythons:
        shared = [name for name in layers if name in DGL_LAYERS]
        found = zip(
            shared, race("DGL", shared), race("DGL", shared, **TUNED_ALLOCATOR), strict=True
        )
        over_dgl = {name: [times(dgl / own) for own, dgl in both] for name, *both in found}
    leads = [[theirs / own for own, theirs in each] for each in (default, tuned)]
    for name, ms, *own in zip(layers, default, *leads, strict=True):
        row(name + label, *ms, *map(times, own), *over_dgl.get(name, ["", ""]))
    return leads


def family(settings: Settings) -> None:
    leads = "Lead", "Lead, tuned allocator", "Lead over DGL", "The same, tuned"
    title = "Forward and backward on Facebook at width 64 (ms)"
    header(title, "Layer", "ours", "PyG default", *leads)
    means = map(mean_ratio, _rows(settings, "ours", list(PYG_LAYERS), ""))
    row("geometric mean", "", "", *means, "", "")
    _rows(settings, "ours, fused", _FUSED_LAYERS, " with `fuse=True`")


def one_line(settings: Settings) -> None:
    names = ["PyG default", "ours", "ours, fused"]
    columns = "Model", "PyG default", "`accelerate`", "`fuse=True`", "`fuse=True`, tuned allocator"
    header("A training step of PyG's two-layer example (ms, and the lead)", *columns)
    for case in ("Cora", "20k nodes", "Facebook"):
        widths = [*CASES[case][:2], CASES[case][-1]]
        jobs = [{"path": stored_job(settings, case), "widths": widths}]
        ((theirs, *ours),) = _times(settings, names, "accelerated.example", jobs)
        ((tuned, fused),) = _times(
            settings, names[::2], "accelerated.example", jobs, **TUNED_ALLOCATOR
        )
        cells = (f"{figure(took)} ({times(theirs / took)})" for took in ours)
        row(f"{case}, {'-'.join(map(str, widths))}", theirs, *cells, times(tuned / fused))
