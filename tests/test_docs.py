"""The examples in the README and the docs run, and docs/config.md agrees with the schema."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

from pyg_gcn import Config
from pyg_gcn.config.schema import Section
from tests.pipeline import people

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    found = re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.S | re.M)
    return [code for name, code in found if name == language]


def run_python(page, **names):
    for code in blocks(page, "python"):
        exec(code, names)
    return names


def test_the_readmes_python(command, capsys):
    names = run_python("README.md")
    assert names["run"].predict(names["G"]).at["newcomer", "prediction"] == "Officer"
    assert float(capsys.readouterr().out.split()[0]) > 0.8


def test_the_readmes_commands(command):
    edges, nodes = people()
    edges.to_csv("edges.csv", index=False)
    nodes.to_csv("people.csv", index=False)
    for friend in ("p1", "p2", "p3"):
        edges.loc[len(edges)] = ["newcomer", friend]
    edges.to_csv("new_edges.csv", index=False)
    for line in "".join(blocks("README.md", "")).splitlines():
        if line.startswith("pyg-gcn "):
            command(*shlex.split(line, comments=True)[1:])
    assert pd.read_csv("new.csv", index_col="id").at["newcomer", "prediction"] == "red"


def test_the_python_page(command, monkeypatch):
    logged = []

    class SummaryWriter:
        def add_scalar(self, *arguments):
            logged.append(arguments)

    names = run_python("docs/python.md", SummaryWriter=SummaryWriter)
    assert [(tag, step) for tag, _, step in logged[:2]] == [("val_loss/1", 1), ("val_loss/1", 2)]
    assert names["probabilities"].shape == (34, 2)
    assert names["few"].index.tolist() == [0, 33]
    assert names["sage"].metrics["test"]["accuracy"] > 0.7


def documented_keys():
    """Each key of docs/config.md, with its default where that is written as a plain value."""
    keys = {}
    for line in (ROOT / "docs/config.md").read_text("utf-8").splitlines():
        if line.startswith("| `"):
            first, *others = (cell.strip() for cell in line.strip("|").split("|"))
            names = re.findall(r"`([\w.]+)`", first)
            values = others[0].split(", ") if len(others) == 2 else []
            plain = [v.strip("`") for v in values if re.fullmatch(r"`\w+`|[\d.e-]+|true|false", v)]
            keys |= dict.fromkeys(names)
            if len(plain) == len(values) == len(names):
                keys |= zip(names, plain, strict=True)
    return keys


def schema_defaults():
    defaults = {}
    for name, value in Config():
        if isinstance(value, Section):
            defaults |= {f"{name}.{key}": inner for key, inner in value}
        else:
            defaults[name] = value
    return defaults


def test_the_config_page_lists_exactly_the_schemas_keys():
    assert documented_keys().keys() == schema_defaults().keys()


@pytest.mark.parametrize("key", [key for key, default in schema_defaults().items() if default])
def test_the_config_page_gives_each_default(key):
    *sections, name = key.split(".")
    section = getattr(Config(), sections[0]) if sections else Config()
    stated = type(section).model_validate({name: documented_keys()[key]})
    assert stated.model_dump() == section.model_dump()


@pytest.mark.parametrize("page", ["README.md", *sorted(p.name for p in ROOT.glob("docs/*.md"))])
def test_links_and_paths_lead_somewhere(page):
    path = ROOT / page if page == "README.md" else ROOT / "docs" / page
    text = path.read_text("utf-8")
    targets = [path.parent / link for link in re.findall(r"\]\(([\w./-]+)[#)]", text)]
    targets += [ROOT / name for name in re.findall(r"`((?:tests|scripts)/[\w./]+)`", text)]
    for name in re.findall(r"`((?:config|data|nn|ops|report|run|training)/[\w./]+\.py)`", text):
        targets.append(ROOT / "pyg_gcn" / name)
    assert [target for target in targets if not target.exists()] == []
