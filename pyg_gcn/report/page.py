"""The pictures, and report.html, which holds all that it shows and needs no network."""

import base64
import hashlib

import jinja2

from pyg_gcn.config.load import to_yaml
from pyg_gcn.report import plots
from pyg_gcn.report.findings import Findings
from pyg_gcn.report.opening import SCORES, opening
from pyg_gcn.report.stories.registry import STORIES
from pyg_gcn.report.stories.story import written
from pyg_gcn.report.style import as_jpeg, as_png, shortened
from pyg_gcn.report.text import COUNTS
from pyg_gcn.training.score.metrics import Scores, plain_scores

_MAX_CLASSES = 200


def _as_base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _score_rows(findings: Findings) -> list[tuple[str, Scores, Scores]]:
    """Whose scores they are, their means and their spreads."""
    name, metrics, spread = findings.model_name, findings.metrics, findings.metrics["std"]
    rows = [(name, metrics["test"], spread["test"])]
    for rival, scores in metrics["baselines"].items():
        rows.append((rival, scores, spread["baselines"][rival]))
    rows.append((f"{name}, on validation rows", metrics["val"], spread["val"]))
    return [row for row in rows if row[1]]


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pyg_gcn.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {
        "base64": _as_base64,
        "written": written,
        "shortened": lambda text: shortened(text, 300),
        "sha256": lambda text: _as_base64(hashlib.sha256(text.encode()).digest()),
    }
    environment.policies["json.dumps_kwargs"] = {}  # Bokeh needs its keys in their own order.
    environment.tests["png"] = lambda cell: isinstance(cell, bytes)
    return environment.get_template("report.html.jinja")


def render(findings: Findings) -> dict[str, bytes]:
    """The content of each file."""
    story, graph = STORIES[findings.task.story](findings), None
    pictures = {
        "graph": story.picture,
        "embedding": as_png(plots.draw_embedding(findings.embeddings, story.colouring)),
    }
    if findings.task.has_epochs:
        pictures["curves"] = as_png(plots.draw_curves(findings))
    if story.network is not None:
        from pyg_gcn.report.explorer import explorer  # Bokeh takes a while to load.

        graph = explorer(story.network, findings.dataset)
    rows, per_class = _score_rows(findings), findings.metrics["test"].get("per_class", {})
    page = _template().render(
        findings=findings,
        story=story,
        opening=opening(story),
        graph=graph,
        runs=len(findings.metrics["runs"]),
        rows=rows,
        names={name: SCORES.get(name, name) for row in rows[:1] for name in plain_scores(row[1])},
        counts=COUNTS,
        per_class=sorted(per_class.items(), key=lambda own: -own[1]["support"])[:_MAX_CLASSES],
        pictures=pictures,
        without_scripts=graph and as_jpeg(story.picture),
        config=to_yaml(findings.config),
    )
    files = {f"{name}.png": content for name, content in pictures.items()}
    return files | {"report.html": page.encode(errors="backslashreplace")}
