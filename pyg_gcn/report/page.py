"""Writes the pictures, and report.html, which holds them and needs no network."""

import base64
import io
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from pyg_gcn.config.load import to_yaml
from pyg_gcn.report import plots
from pyg_gcn.report.findings import Findings
from pyg_gcn.report.networks import draw_graph
from pyg_gcn.report.style import save

_MISTAKES = 15


def _png(canvas: Figure) -> bytes:
    buffer = io.BytesIO()
    save(canvas, buffer)
    return buffer.getvalue()


def write_report(findings: Findings, folder: Path) -> None:
    drawings = {"graph": draw_graph, "embedding": plots.draw_embedding, "curves": plots.draw_curves}
    pictures = {name: _png(draw(findings)) for name, draw in drawings.items()}
    for name, content in pictures.items():
        (folder / f"{name}.png").write_bytes(content)
    is_number = findings.target.kind == "number"
    if len(findings.judged):
        pictures["errors"] = _png(
            (plots.draw_residuals if is_number else plots.draw_confusion)(findings.judged)
        )

    metrics, spread = findings.metrics, findings.metrics["std"]
    rows = [
        (f"GCN, {name}", metrics[part], spread[part])
        for part, name in (("test", "test"), ("val", "validation"))
    ]
    rows[1:1] = [
        (f"{name}, test", scores, spread["baselines"][name])
        for name, scores in metrics["baselines"].items()
    ]
    rows = [row for row in rows if row[1]]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pyg_gcn.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    page = environment.get_template("report.html.jinja").render(
        findings=findings,
        title=Path(findings.graph.origin).name,
        runs=len(metrics["runs"]),
        rows=rows,
        names=[name for name, value in rows[0][1].items() if not isinstance(value, dict)]
        if rows
        else [],
        per_class=metrics["test"].get("per_class", {}),
        is_number=is_number,
        mistakes=findings.mistakes(_MISTAKES).to_dict("records"),
        pictures={name: base64.b64encode(content).decode() for name, content in pictures.items()},
        config=to_yaml(findings.config),
    )
    (folder / "report.html").write_text(page, "utf-8")
