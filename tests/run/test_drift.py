"""New data is read as training's was, and a column that has changed its meaning stops the job."""

import json

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from pyg_gcn import InputError, load, train
from tests.pipeline import job, people, people_files, people_tables

EDGES, NODES = people()
NODES = NODES.assign(
    month=[f"{1 + i % 12:02}" for i in range(120)],
    tenure=np.arange(120) % 11,
    visits=np.arange(120) % 2,
)
FEATURES = ["age", "city", "joined", "month", "tenure", "visits"]


def trained(folder, nodes=NODES, edges=EDGES, **options):
    data = people_files(folder, edges, nodes) | {"features": FEATURES} | options
    return train(job(folder / "run", data=data, train={"epochs": 5}))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return load(trained(tmp_path_factory.mktemp("drift")).path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"month": NODES.month.astype(int)}, "'month': 75% unseen.*leading zeros"),
        ({"city": NODES.city.factorize()[0]}, "'city': 100% unseen"),
        ({"city": ""}, "'city': 0% unseen, 100% missing"),
        ({"age": NODES.age.where(NODES.index < 30)}, "'age': 0% unseen, 75% missing"),
        ({"tenure": NODES.tenure * 365}, r"'tenure'.* 91% out of range \(0 to 10 in training\)"),
        ({"age": -NODES.age}, "'age'.* 100% out of range"),
        ({"joined": "1970-01-01"}, "'joined'.* 100% out of range"),
        ({"age": NODES.age / 100}, "'age'.* 100% out of range"),
    ],
)
def test_a_changed_meaning_stops(run, changes, message):
    data = people_tables(nodes=NODES.assign(**changes))
    for call in (run.predict, run.evaluate, run.embed):
        with pytest.raises(InputError, match=f"{message}.*--allow-drift"):
            call(data)
    assert len(run.predict(data, allow_drift=True)) == 120


def test_ordinary_growth_passes(run):
    newcomers = pd.DataFrame({"source": [f"new{i}" for i in range(400)], "target": "p1"})
    known = pd.DataFrame({"id": newcomers.source[:200], "city": "Rome", "joined": "2031-01-01"})
    older = NODES.assign(age=NODES.age + 3, tenure=NODES.tenure * 2, joined="2030-05-05")
    grown = people_tables(pd.concat([EDGES, newcomers]), pd.concat([older, known]))
    assert len(run.predict(grown)) == 520
    few = people_tables(EDGES[:1], NODES[NODES.id.isin(EDGES.iloc[0])].assign(city="Rome"))
    assert len(run.predict(few)) == 2


def test_a_mostly_zero_column_may_be_all_zeros_and_gaps(tmp_path):
    run = trained(tmp_path, NODES.assign(age=np.where(NODES.index < 20, 5.5, 0)))
    later = NODES.assign(age=np.where(NODES.index < 10, np.nan, 0))
    assert len(run.predict(people_tables(nodes=later))) == 120


def test_the_commands_print_each_columns_shares(run, command):
    NODES.assign(city=NODES.city.mask(NODES.index < 12, "Rome")).to_csv("new.csv", index=False)
    printed = command("predict", run.path, "data.nodes=new.csv", "-o", "p.csv")
    assert "'city': 10% unseen, 0% missing, 0% out of range" in printed
    assert all(f"'{name}': " in printed for name in FEATURES)
    NODES.assign(city="").to_csv("new.csv", index=False)
    assert "100% missing" in command("evaluate", run.path, "data.nodes=new.csv", code=2)
    printed = command("evaluate", run.path, "data.nodes=new.csv", "--allow-drift")
    assert json.JSONDecoder().raw_decode(printed)[0]["data"]["scored"] == 24


def test_a_count_that_was_only_0_or_1(run, tmp_path):
    later = people_tables(nodes=NODES.assign(visits=np.arange(120) % 3))
    with pytest.raises(InputError, match=r"'data\.columns=\{visits: number\}'"):
        run.predict(later)
    assert len(trained(tmp_path, columns={"visits": "number"}).predict(later)) == 120


def test_the_saved_decimal_mark_and_day_order_settle_new_cells(tmp_path):
    amounts, days = 1000 + 10 * NODES.index, 1 + NODES.index % 12
    later = NODES.assign(
        age=[f"{amount / 1000:.3f}" for amount in amounts], joined=[f"{d}/03/2020" for d in days]
    )
    first, weighted = later.copy(), EDGES.assign(weight=np.resize(["1.200", "900"], len(EDGES)))
    first.loc[0, ["age", "joined"]] = "1.000,50", "31/03/2020"
    trained(tmp_path, first, weighted.assign(weight=["0,5", *weighted.weight[1:]]))
    plain = NODES.assign(age=amounts, joined=[f"2020-03-{d:02}" for d in days])
    plain_edges = weighted.assign(weight=weighted.weight.str.replace(".", "").astype(int))
    run = load(tmp_path / "run")
    assert_frame_equal(
        run.predict(people_tables(weighted, later)), run.predict(people_tables(plain_edges, plain))
    )


def test_tags_may_change_their_separator(tmp_path):
    nodes = NODES.assign(city=np.resize(["art|golf", "golf", "tea|art"], 120))
    run = trained(tmp_path, nodes)
    later = people_tables(nodes=nodes.assign(city=nodes.city.str.replace("|", ", ")))
    assert_frame_equal(run.predict(later), run.predict())


def test_a_percentage_means_the_same_in_a_sheet(tmp_path):
    run = trained(tmp_path, NODES.assign(age=[f"{age}%" for age in NODES.age]))
    NODES.assign(age=NODES.age / 100).to_excel(tmp_path / "nodes.xlsx", index=False)
    from_sheet = run.predict(overrides={"data": {"nodes": str(tmp_path / "nodes.xlsx")}})
    assert_frame_equal(from_sheet, run.predict(), atol=1e-5)


def test_a_feature_matrix_in_other_units_stops(tmp_path):
    x = np.random.default_rng(0).normal(5, 1, (120, 3))
    data = people_tables() | {"features": x}
    run = train(job(tmp_path, data={"target": "team"}, train={"epochs": 1}), data=data)
    with pytest.raises(InputError, match="the feature matrix: 100% far out of range"):
        run.predict(data | {"features": x * 100})
