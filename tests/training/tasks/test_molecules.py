"""What only molecules have: their forest, their SMILES and their atoms."""

import itertools

import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import Data

from pyg_gcn import InputError, load, train
from pyg_gcn.data import molecules
from pyg_gcn.training.search.recipes import candidates
from pyg_gcn.training.tasks.registry import task_for
from tests.pipeline import job
from tests.prepared import Prepared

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


def test_the_module_has_no_number_for_what_did_not_parse(run):
    out = run.module()(run.to_data()).detach().ravel()
    np.testing.assert_allclose(out, run.predict().prediction, atol=1e-4)
    assert out[-1].isnan()


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        ({}, [False, False, True]),
        ({"descriptors": False}, [False] * 2),
        ({"descriptors": True}, [True] * 2),
    ],
)
def test_the_search_tries_each_recipe_once(rings, stated, expected):
    prepared = Prepared.of(rings | {"model": stated})
    recipes = candidates(task_for(prepared.config), prepared.config, prepared.encoded())
    assert [recipe.model.descriptors for recipe in recipes.values()] == expected


def test_explain_finds_the_atom_that_matters(run, command):
    found, table = run.explain("CC(O)C(Cl)C"), run.predict().set_index("smiles")
    assert found.prediction == pytest.approx(table.prediction["CC(O)C(Cl)C"], abs=1e-4)
    most = found.nodes.loc[found.nodes.importance.idxmax()]
    assert (most.node, most.element) == (4, "Cl")
    of_atoms = found.features[~found.features.feature.str.startswith("the molecule's")]
    assert np.isclose(found.nodes.importance.sum(), of_atoms.importance.sum(), atol=1e-4)
    assert "Cl4" in command("explain", run.path, "--graph", found.graph)
    assert (run.path / f"explain-{found.graph}.png").exists()
    with pytest.raises(InputError, match="did not parse"):
        run.explain("C((")


@pytest.fixture(scope="module")
def rings(tmp_path_factory):
    """A mean over atoms cannot weigh a molecule, so only descriptors can tell its length."""
    folder = tmp_path_factory.mktemp("rings")
    sizes = np.arange(8, 48)
    table = pd.DataFrame(
        {"smiles": ["C1" + "C" * (n - 2) + "C1" for n in sizes], "y": np.log(sizes)}
    )
    table["part"] = np.select([sizes % 5 == 0, sizes % 5 == 1], ["test", "val"], "train")
    table.to_csv(folder / "rings.csv", index=False)
    data = {"source": str(folder / "rings.csv"), "target": "y"}
    model = {"readout": "mean", "descriptors": True}
    return job(folder / "run", task="graph", data=data, model=model, split={"column": "part"})


@pytest.fixture(scope="module")
def described(rings):
    return load(train(rings).path)


def test_descriptors_tell_what_atoms_cannot(rings, described, tmp_path):
    plain = train(rings, ["model.descriptors=false", f"out={tmp_path}"])
    assert plain.metrics["test"]["r2"] < 0.3
    assert described.metrics["test"]["r2"] > 0.9
    found = described.explain("C1" + "C" * 45 + "C1").features
    assert found.feature[0].startswith("the molecule's")
    assert found.importance[found.feature.str.startswith("the molecule's")].sum() > 0


def test_descriptors_are_scaled_by_the_training_rows_alone(rings, described):
    table = pd.read_csv(rings["data"]["source"]).query("part == 'train'")
    expected = np.log1p(molecules.descriptors(table.smiles)[:, 0]).mean()
    assert described.module().members[0].head.descriptors.mean[0] == pytest.approx(expected)


def test_every_way_of_serving_reads_descriptors(described, tmp_path):
    saved = pd.read_csv(described.path / "predictions.csv")
    module, data = described.module(), described.to_data()
    by_fields = module(data.x, data.edge_index, batch=data.batch, descriptors=data.descriptors)
    for out in (module(data), by_fields):
        np.testing.assert_allclose(out.detach().ravel(), saved.prediction, atol=1e-4)
    with pytest.raises(ValueError, match="needs descriptors"):
        module(data.x, data.edge_index, batch=data.batch)
    pd.DataFrame({"smiles": ["C((", saved.smiles[3]]}).to_csv(tmp_path / "new.csv", index=False)
    new = described.predict(tmp_path / "new.csv").prediction
    np.testing.assert_allclose(new, [np.nan, saved.prediction[3]], atol=1e-4)


def test_descriptors_need_molecules(tmp_path):
    edges = torch.tensor([[0], [1]])
    graphs = [Data(torch.randn(2, 3), edges, y=torch.tensor([i % 2])) for i in range(20)]
    with pytest.raises(InputError, match="holds no molecules"):
        train(job(tmp_path, task="graph", model={"descriptors": True}), data=graphs)
