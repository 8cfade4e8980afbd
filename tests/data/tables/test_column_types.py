"""Each column has one type, which its cells show or `data.columns` states."""

import numpy as np
import pandas as pd
import pytest

from pyg_gcn import InputError, inspect, load, train
from pyg_gcn.data.labels import read_labels
from pyg_gcn.data.tables.column import Column
from pyg_gcn.data.tables.spelling import Spelling
from tests.pipeline import job, people, people_tables
from tests.prepared import Prepared


def column(*cells, **options):
    return Column(pd.Series(cells), "c", "f.csv", Spelling(**options))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["01271", "10115", "80331"], "category"),
        ([*map(str, range(1, 23)), "X", "Y"], "category"),
        (["1", "2", "3", "many"], "category"),
        (["Paris, France", "Lyon, France"], "category"),
        (["0", "1", ""], "flag"),
        (["0.5", "0", "12", "#DIV/0!"], "number"),
        (["60 kg", "71.5 kg"], "number"),
        (["USD 709.50", "USD 5"], "number"),
        (["60 kg", "150 lb"], "category"),
        (["2023-01", "2023-11"], "date"),
        (["{golf,ski}", "{golf}"], "tags"),
        (["['golf' 'ski']", "['golf']"], "tags"),
        (["0,5", "1,25"], "number"),
        (["9999-12-31", "1564-04-26"], "date"),
        (["0,1,1", "1,0,0"], "vector"),
        (["0 1", "1 0"], "vector"),
        (["[0.5, 1e-3]", "[2, 3]"], "vector"),
        (["art|golf", "golf"], "tags"),
        (["art; golf", "golf; tea"], "tags"),
        (["['art', 'golf']", "['tea']"], "tags"),
        (["3,7,9", "12", "1,5"], "tags"),
        ([f"the story of number {i}" for i in range(60)], "text"),
    ],
)
def test_types(cells, expected):
    assert column(*cells).type == expected


@pytest.mark.parametrize("cells", [[*map(str, range(30)), "forty"], ["1.5", "2.5", "3", "tbd"]])
def test_a_stray_word_among_numbers_asks(cells):
    with pytest.raises(InputError, match=r"data\.missing.*data\.columns"):
        _ = column(*cells).type
    assert np.isnan(column(*cells, missing=(cells[-1].upper(),)).values[-1])


def test_numbers_that_stand_for_gaps():
    for cells in (["5", "-999.0"], [5, -999]):
        np.testing.assert_array_equal(column(*cells, missing=("-999",)).numbers, [5, np.nan])


@pytest.mark.parametrize("cells", [("1564-04-26", "9999-12-31"), ("26/04/1564", "31/12/9999")])
def test_far_dates(cells):
    shakespeare = (np.datetime64("1564-04-26") - np.datetime64(0, "D")).astype(float)
    np.testing.assert_array_equal(column(*cells).required_days(), [shakespeare, np.nan])


def labels_of(read, cells, **options):
    rows = "".join(f"{i},{cell}\n" for i, cell in enumerate(cells))
    return read_labels(read("0 1", f"id,y\n{rows}", target="y", **options), [])


def test_labels_that_are_gaps(read):
    cells = ["red", "red", "NA", "blue", "#N/A", "NULL", "NaN"]
    with pytest.raises(InputError, match=r"row 4.*'NA'.*data\.missing"):
        labels_of(read, cells)
    assert labels_of(read, cells, missing=["NA"]).classes == ["blue", "red"]
    assert labels_of(read, cells, missing=[]).classes == ["NA", "blue", "red"]
    assert labels_of(read, ["+", "-", "none"]).classes == ["+", "-", "none"]


def test_several_labels_in_a_cell(read):
    labels = labels_of(read, ["art|golf", "Golf", "", "tea | art"])
    assert [name.lower() for name in labels.columns] == ["art", "golf", "tea"]
    np.testing.assert_array_equal(labels.values, [[1, 1, 0], [0, 1, 0], [np.nan] * 3, [1, 0, 1]])
    assert len(labels_of(read, ["art|golf", "golf"], target_type="class").classes) == 2


def test_a_model_of_tags_scores_a_graph_that_lacks_one(tmp_path):
    nodes = people()[1]
    nodes["likes"] = nodes.team.map({"red": "art|golf", "green": "golf", "blue": "tea|art"})
    nodes["again"] = nodes.likes
    data = {"target": "likes", "features": ["age", "again"]}
    run = train(job(tmp_path, data=data, train={"epochs": 80}), data=people_tables(nodes=nodes))
    assert run.metrics["data"]["features"] == 1
    assert run.predict().at["p0", "prediction"] == "art;golf"
    later = people_tables(nodes=nodes.assign(likes=nodes.likes.where(nodes.team != "blue")))
    before = run.metrics["test"]["per_class"]
    found = load(tmp_path).evaluate(later)["test"]["per_class"]
    assert found["golf"]["recall"] == before["golf"]["recall"] > 0.7
    assert found["art"]["support"] == before["art"]["support"] - before["tea"]["support"]


def encoded(cells, **options):
    nodes = pd.DataFrame({"id": range(3), "y": list("aba"), "part": ["train", "train", "test"]})
    edges = pd.DataFrame({"source": [0, 1], "target": [1, 2]})
    config = {"data": {"target": "y", "features": "c"} | options, "split": {"column": "part"}}
    features = Prepared.of(
        config, data={"source": edges, "nodes": nodes.assign(c=cells)}
    ).features()
    return features.names(), features.rows().round(2).tolist()


def test_vectors_and_tags_as_features():
    assert encoded(["0,1,10", "1,1,30", ""]) == (
        ["c[0]", "c[1]", "c[2]"],
        [[0, 1, -1], [1, 1, 1], [0, 0, 0]],
    )
    expected = ["c has art", "c has golf"], [[1, 1], [0, 1], [1, 0]]
    assert encoded(["art|golf", "Golf", "tea|art"]) == expected
    assert encoded([np.array(["art", "golf"]), np.array(["golf"]), np.array(["art"])]) == expected
    assert encoded(["art, golf", "golf", "art"], columns={"C": "tags"}) == expected


def test_a_stated_type_wins():
    assert encoded([10115, 80331, 10115], columns={"c": "category"})[0] == ["c=10115", "c=80331"]
    assert encoded(["01", "03", "05"], columns={"c": "number"})[1] == [[-1], [1], [3]]
    with pytest.raises(InputError, match=r"data\.columns: .* 'cc'. Did you mean 'c'"):
        encoded([1, 2, 3], columns={"cc": "number"})


def test_inspect_shows_the_types():
    config = {"data": {"target": "team", "features": ["age", "city"], "columns": {"part": "text"}}}
    summary = inspect(config, data=people_tables())
    for line in ("number: 'age'", "category: 'city'", "date: 'joined'", "text: 'part'"):
        assert f"\n  {line}\n" in summary


@pytest.mark.parametrize(("delimiter", "decimal"), [(",", "."), (";", ","), (";", ".")])
def test_a_wide_table_is_read_as_a_narrow_one_is(read, delimiter, decimal):
    kinds = {"code": ["01", "12"], "long": ["9007199254740993", "1"], "gap": ["", "0.50"]}
    kinds |= {"word": ["NA", "3"], "minus": ["-0.5", "0"]}
    narrow = pd.DataFrame({"id": ["a", "b"], "p": 1, "q": 2} | kinds)
    wide = narrow.join(pd.DataFrame(np.eye(2, 300)).add_prefix("f"))
    texts = [frame.to_csv(index=False, sep=delimiter) for frame in (narrow, wide)]
    tables = [read("a,b", text.replace(".", decimal)).nodes.columns for text in texts]
    assert {"gap", "word", "minus", "f299"} <= tables[1].plain_numbers
    assert tables[1].names == list(wide)
    assert tables[1].column("long").text.iloc[0] == "9007199254740993"
    for name in kinds:
        assert tables[0].column(name).type == tables[1].column(name).type
        np.testing.assert_array_equal(*(table.column(name).values for table in tables))


def test_a_wide_table_asks_about_thousands(read):
    wide = pd.DataFrame([["1.200"] * 300, ["950"] * 300], pd.Index(["a", "b"], name="id"))
    table = read("a,b", wide.add_prefix("f").to_csv(sep=";")).nodes.columns
    with pytest.raises(InputError, match=r"data\.decimal"):
        table.numbers(["f299"])


def test_a_wide_table_is_encoded_as_a_narrow_one_is(tmp_path, monkeypatch):
    nodes, random = people()[1][["id", "team"]], np.random.default_rng(0)
    values = pd.DataFrame(random.normal(3, 2, (120, 210))).add_prefix("f")
    values = values.assign(f3=values.f3 > 3, f4=values.f4.where(values.f4 > 1))
    nodes = nodes.join(values).assign(f5=nodes.team.factorize()[0])
    config = job(tmp_path, data={"target": "team", "features": "all"}, train={"epochs": 1})

    def encoded_columns():
        features = Prepared.of(config, data=people_tables(nodes=nodes)).features()
        return len(features.encoders), pd.DataFrame(features.rows(), columns=features.names())

    num_encoders, together = encoded_columns()
    assert (num_encoders, "f5" in together, "f4 is missing" in together) == (1, False, True)
    run = load(train(config, data=people_tables(nodes=nodes)).path)
    as_text = people_tables(nodes=nodes.astype({"f3": str}))
    pd.testing.assert_frame_equal(run.predict(as_text), run.predict(people_tables(nodes=nodes)))
    with pytest.raises(InputError, match="'f7': 0% unseen, 100% missing"):
        run.predict(people_tables(nodes=nodes.assign(f7="")))
    monkeypatch.setattr("pyg_gcn.data.encode.wide._MIN_COLUMNS", 1000)
    pd.testing.assert_frame_equal(encoded_columns()[1], together, check_like=True)
