"""What only molecules have: their forest, their SMILES and their atoms."""

import itertools

import numpy as np
import pandas as pd
import pytest

from pyg_gcn import InputError, load, train
from tests.pipeline import job

pytest.importorskip("rdkit")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Each chlorine adds 1."""
    folder = tmp_path_factory.mktemp("molecules")
    parts = itertools.product(["C", "C(Cl)", "C(O)", "N"], repeat=4)
    table = pd.DataFrame({"Structure": [*map("".join, parts), "C(("]})
    table.assign(y=table.Structure.str.count("Cl") + 0.5).to_csv(folder / "m.csv", index=False)
    data = {"source": str(folder / "m.csv"), "target": "y"}
    config = job(folder / "run", task="graph", data=data, model=None, baselines=True)
    return load(train(config, ["train.epochs=15", "split.val=0.05"]).path)


def test_the_forest_and_the_smiles(run):
    assert run.metrics["baselines"]["forest"]["r2"] > 0.95
    for table in (run.predict(), pd.read_csv(run.path / "predictions.csv")):
        assert table.smiles.iloc[[0, -1]].tolist() == ["CCCC", "C(("]


def test_explain_finds_the_atom_that_matters(run, command):
    found, table = run.explain("CC(O)C(Cl)C"), run.predict().set_index("smiles")
    assert found.prediction == pytest.approx(table.prediction["CC(O)C(Cl)C"], abs=1e-4)
    most = found.nodes.loc[found.nodes.importance.idxmax()]
    assert (most.node, most.element) == (4, "Cl")
    assert np.isclose(found.nodes.importance.sum(), found.features.importance.sum(), atol=1e-4)
    assert "Cl4" in command("explain", run.path, "--graph", found.graph)
    assert (run.path / f"explain-{found.graph}.png").exists()
    with pytest.raises(InputError, match="did not parse"):
        run.explain("C((")
