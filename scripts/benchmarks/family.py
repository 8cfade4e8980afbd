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

PAIR = ["ours", "PyG default"]


def _times(
    settings: Settings, names: list[str], kind: str, jobs: list[dict], **environment: str
) -> list[list[float]]:
    with Arena(settings, names, **environment) as arena:
        return [[result["ms"] for result in arena.race(kind, **job).values()] for job in jobs]


def family(settings: Settings) -> None:
    path = graphs.store(settings, "Facebook", graphs.edges_of(settings, "Facebook"))
    jobs = {name: {"path": path, "layer": name} for name in PYG_LAYERS}
    default = _times(settings, PAIR, "accelerated.layer", list(jobs.values()))
    tuned = _times(settings, PAIR, "accelerated.layer", list(jobs.values()), **TUNED_ALLOCATOR)
    over_dgl = {}
    if "DGL" in settings.pythons:
        found = _times(
            settings, ["ours", "DGL"], "accelerated.layer", [jobs[n] for n in DGL_LAYERS]
        )
        over_dgl = {
            name: times(dgl / ours) for name, (ours, dgl) in zip(DGL_LAYERS, found, strict=True)
        }
    columns = "Layer", *PAIR, "Lead", "Lead, tuned allocator", "Lead over DGL"
    header("Forward and backward on Facebook at width 64 (ms)", *columns)
    leads = [[theirs / ours for ours, theirs in each] for each in (default, tuned)]
    for name, ms, *own in zip(jobs, default, *leads, strict=True):
        row(name, *ms, *map(times, own), over_dgl.get(name, ""))
    row("geometric mean", "", "", *map(mean_ratio, leads), "")
    names, job = ["ours, fused", "PyG default"], [jobs["RGCNConv"]]
    (ms,), (tuned_ms,) = (
        _times(settings, names, "accelerated.layer", job, **allocator)
        for allocator in ({}, TUNED_ALLOCATOR)
    )
    row("RGCNConv with `fuse=True`", *ms, *(times(pyg / own) for own, pyg in (ms, tuned_ms)), "")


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
