"""Writes a finished job into its run folder."""

import json
import logging
from collections.abc import Sequence
from typing import NamedTuple

from pyg_gcn.config.load import to_yaml
from pyg_gcn.config.schema import Config
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.tables.write import write_table
from pyg_gcn.files import replacing
from pyg_gcn.report import text
from pyg_gcn.report.findings import Findings
from pyg_gcn.run import names
from pyg_gcn.run.columns import SavedColumns
from pyg_gcn.run.folder import RunFolder
from pyg_gcn.run.model_file import Member, SavedModel, model_settings
from pyg_gcn.training.fit.graph import forget_matrices
from pyg_gcn.training.job import Job
from pyg_gcn.training.score import results as gather
from pyg_gcn.training.score.metrics import Scores
from pyg_gcn.training.score.results import FirstRun, Result
from pyg_gcn.training.score.verdict import verdict
from pyg_gcn.training.search.tuning import trials_table

log = logging.getLogger(__name__)

_NEEDS_FACTORY = "# To repeat this run, give train the same model=. Otherwise it fits a GCN.\n"


class SavedRun(NamedTuple):
    config: Config
    metrics: Scores
    model: SavedModel


def save(
    folder: RunFolder, job: Job, dataset: Dataset, results: Sequence[Result], summary: list[str]
) -> SavedRun:
    """The model and the scores are in place before anything is drawn."""
    forget_matrices()
    first, config = results[0], gather.resolved_config(results)
    assert first.first_run is not None
    model = _saved_model(job, config, dataset, first.first_run, list(folder.planned))
    scores = gather.gathered_scores(results)
    evidence = [result.evidence for result in results if result.evidence is not None]
    outcome = verdict(
        job.model_name, first.headline, scores, evidence, has_split=job.task.has_epochs
    )
    metrics = {"data": _counts(dataset, first.first_run), "headline": first.headline.name}
    table = gather.predictions(first.first_run.table, results)
    details = job.task.details(config, dataset, first.first_run.model, table)
    metrics |= outcome.as_json() | details | scores
    heading = "" if job.factory is None else _NEEDS_FACTORY
    with folder.replacing_run() as staged:
        (staged / names.CONFIG).write_text(heading + to_yaml(config), "utf-8")
        (staged / names.MODEL).write_bytes(model.to_bytes())
        (staged / names.METRICS).write_text(json.dumps(metrics, indent=1) + "\n", "utf-8")
        write_table(table, staged / names.PREDICTIONS)
        write_table(first.first_run.embeddings, staged / names.EMBEDDINGS)
        write_table(gather.history(results), staged / names.HISTORY)
        if names.TRIALS in folder.planned:
            trials_table(job.checkpoints.load_trials(0)).to_csv(staged / names.TRIALS)

    model_lines = text.model_lines(first.first_run.model)
    log.info(
        "\n".join(
            [
                *model_lines,
                *text.score_lines(metrics, has_split=job.task.has_epochs),
                *text.group_lines(metrics, config),
            ]
        )
    )
    if sentences := " ".join([outcome.sentence, *outcome.cautions]).strip():
        is_warning = not outcome.is_good and (config.baselines or outcome.sentence)
        log.log(logging.WARNING if is_warning else logging.INFO, sentences)
    if config.pictures:
        findings = Findings(
            config=config,
            task=job.task,
            model_name=job.model_name,
            objective=model.objective,
            dataset=dataset,
            table=table,
            embeddings=first.first_run.embeddings,
            ranked=first.first_run.ranked,
            metrics=metrics,
            progress=[result.progress for result in results],
            criterion=first.criterion,
            summary=[*summary, *model_lines],
            verdict=outcome,
        )
        _draw(findings, folder)
    return SavedRun(config, metrics, model)


def _saved_model(
    job: Job, config: Config, dataset: Dataset, first_run: FirstRun, files: list[str]
) -> SavedModel:
    members = []
    for network in first_run.model.members:
        weights = {name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}
        members.append(Member(network.options, weights, network.backbone.custom_layers))
    return SavedModel(
        model_settings(config),
        members,
        list(first_run.model.encoders),
        SavedColumns.of(first_run.model.encoders, dataset, first_run.split.labels),
        first_run.model.objective,
        job.task.saved_split(dataset, first_run.split, first_run.model),
        files,
        first_run.model.mix,
        first_run.model.known,
    )


def _counts(dataset: Dataset, first_run: FirstRun) -> dict[str, int]:
    counts = {
        "nodes": dataset.num_nodes,
        "edges": dataset.num_edges,
        "features": sum(encoder.width for encoder in first_run.model.encoders),
        "classes": len(first_run.split.labels.classes),
    }
    return counts if dataset.graphs is None else counts | {"graphs": len(dataset.graphs)}


def _draw(findings: Findings, folder: RunFolder) -> None:
    try:
        from pyg_gcn.report import page  # matplotlib takes a while to load.

        for name, content in page.render(findings).items():
            with replacing(folder.path / name) as path:
                path.write_bytes(content)
    except Exception as error:
        log.warning("The run is saved, but its pictures could not be drawn: %r", error)
