"""The pictures, and report.html, which holds them and needs no network."""

import base64
import io
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from pyg_gcn.config.load import to_yaml
from pyg_gcn.report import graphs, plots
from pyg_gcn.report.findings import Findings
from pyg_gcn.report.style import save
from pyg_gcn.training.score.metrics import Scores, plain_scores

_MISTAKES = 15


class ErrorPicture(NamedTuple):
    heading: str
    draw: Callable[[pd.DataFrame], Figure]
    list_heading: str
    worst: Callable[[pd.DataFrame], pd.DataFrame]


def _confident_mistakes(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["prediction"] != rows["target"]].nlargest(_MISTAKES, "confidence")


def _largest_errors(rows: pd.DataFrame) -> pd.DataFrame:
    errors = (rows["prediction"] - rows["target"]).abs()
    return rows.loc[errors.nlargest(_MISTAKES).index]


# Each task names one of the first, and each objective one of the second.
GRAPH_PICTURES: dict[str, Callable[[Findings], Figure]] = {
    "labels": graphs.labels_beside_predictions,
    "links": graphs.held_out_links,
    "gallery": graphs.gallery,
}
ERROR_PICTURES = {
    "confusion": ErrorPicture(
        "Confusion matrix", plots.draw_confusion, "Most confident mistakes", _confident_mistakes
    ),
    "residuals": ErrorPicture("Residuals", plots.draw_residuals, "Largest errors", _largest_errors),
}


def _png(canvas: Figure) -> bytes:
    buffer = io.BytesIO()
    save(canvas, buffer)
    return buffer.getvalue()


def _score_rows(model_name: str, metrics: Scores) -> list[tuple[str, Scores, Scores]]:
    """Whose scores they are, their means and their spreads."""
    spread = metrics["std"]
    rows = [(f"{model_name}, test", metrics["test"], spread["test"])]
    for name, scores in metrics["baselines"].items():
        rows.append((f"{name}, test", scores, spread["baselines"][name]))
    rows.append((f"{model_name}, validation", metrics["val"], spread["val"]))
    return [row for row in rows if row[1]]


def render(findings: Findings) -> dict[str, bytes]:
    """The content of each file."""
    pictures = {
        "graph": _png(GRAPH_PICTURES[findings.task.picture](findings)),
        "embedding": _png(plots.draw_embedding(findings)),
        "curves": _png(plots.draw_curves(findings)),
    }
    files = {f"{name}.png": content for name, content in pictures.items()}
    errors = ERROR_PICTURES[findings.objective.error_picture]
    if len(findings.answers):
        pictures["errors"] = _png(errors.draw(findings.answers))

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pyg_gcn.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    rows = _score_rows(findings.model_name, findings.metrics)
    page = environment.get_template("report.html.jinja").render(
        findings=findings,
        title=Path(findings.dataset.origin).name,
        runs=len(findings.metrics["runs"]),
        rows=rows,
        names=list(plain_scores(rows[0][1])) if rows else [],
        per_class=findings.metrics["test"].get("per_class", {}),
        errors=errors,
        mistakes=errors.worst(findings.answers).to_dict("records"),
        pictures={name: base64.b64encode(content).decode() for name, content in pictures.items()},
        config=to_yaml(findings.config),
    )
    return files | {"report.html": page.encode()}
