"""Which pairs could be links, which rows are, and the user's own splits of them."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyg_gcn import InputError, inspect
from pyg_gcn.data.link_space import LinkSpace
from pyg_gcn.training.fit.fingerprint import fingerprint
from tests.links import listens, pairs_of, reports
from tests.prepared import Prepared, edges_of


def prepared(table, *overrides):
    return Prepared.of({"task": "link"}, overrides, table)


def named(found, is_edge=True):
    """The links, or the other pairs, of each part."""
    split, ids = found.splits[0], found.dataset.nodes.ids
    return [
        {tuple(ids[pair]) for pair in split.examples[rows[split.is_edge[rows] == is_edge]]}
        for rows in split.rows_by_part.values()
    ]


@given(seed=st.integers(0, 99), count=st.integers(0, 150), kind=st.sampled_from([0, 1, 2]))
def test_drawn_pairs_are_distinct_free_and_possible(seed, count, kind):
    random = np.random.default_rng(seed)
    sources, targets = (np.sort(half) for half in np.split(random.permutation(24), [10]))
    targets = targets if kind == 2 else sources
    space = LinkSpace(24, sources, targets, has_two_sides=kind == 2, is_directed=kind == 1)
    possible = {(a, b) for a in sources for b in targets if (a < b if kind == 0 else a != b)}
    taken = np.sort(space.sample(3, np.empty(0, int), random))
    drawn = list(map(tuple, space.pairs(space.sample(count, taken, random)).T))
    assert len(space) == len(possible)
    assert len(set(drawn)) == len(drawn) == min(count, len(possible) - 3)
    assert set(drawn) <= possible - set(map(tuple, space.pairs(taken).T))


def test_where_no_source_is_a_target_every_pair_joins_the_two_sides():
    found = prepared(listens())
    ids, epoch = found.dataset.nodes.ids, found.encoded().train.for_epoch(np.random.default_rng(0))
    for pairs in (found.splits[0].examples, epoch.items):
        assert {(a[0], b[0]) for a, b in zip(*(ids[end] for end in pairs.T), strict=True)} == {
            ("u", "i")
        }


@pytest.mark.parametrize("key", ["data.two_sides=false", "data.between=[node,node]"])
def test_a_key_says_that_there_is_one_side_after_all(key):
    assert any(a[0] == b[0] for a, b in named(prepared(listens(), key), is_edge=False)[2])


def test_two_sides_that_overlap_are_refused():
    with pytest.raises(InputError, match="is both a source and a target"):
        prepared(reports(), "data.two_sides=true")


def test_on_two_sides_only_the_test_sees_the_validation_links():
    found = prepared(listens())
    train, val, _ = ({"-".join(sorted(pair)) for pair in part} for part in named(found))
    assert set(edges_of(found.encoded().dataset)) == train
    assert set(edges_of(found.splits[0].visible(found.dataset))) == train | val


def test_a_directed_link_and_its_reverse_are_two():
    both = pd.concat([reports(), reports().set_axis(["target", "source"], axis=1)[::2]])
    found = prepared(both, "data.directed=true")
    links, others = named(found), named(found, is_edge=False)
    assert sorted(set().union(*links)) == sorted(pairs_of(both.astype(str)))
    assert any(pair[::-1] in links[0] for pair in links[2])
    assert any(pair[::-1] in links[0] for pair in others[2])
    visible = found.encoded().dataset
    assert {tuple(visible.nodes.ids[pair]) for pair in visible.edges.pairs.T} == links[0]


def test_a_row_that_weighs_nothing_is_never_a_link():
    table = listens().assign(weight=lambda rows: rows.index % 3)
    assert set().union(*named(prepared(table))) == set(pairs_of(table[table.weight > 0]))


def test_a_column_gives_the_split():
    table = listens()
    table["Part"] = np.resize(["Train", "train", "TEST", "validation", "training", ""], len(table))
    repeated = table[:1].assign(Part="test")
    found = prepared(pd.concat([repeated, table]), "split.column=part")
    spellings = [["Train", "train", "training"], ["validation"], ["TEST"]]
    assert named(found) == [set(pairs_of(table[table.Part.isin(own)])) for own in spellings]


def test_validation_is_carved_from_the_given_training_rows():
    table = listens().assign(part=lambda rows: np.where(rows.index % 6, "train", "test"))
    train, val, test = named(prepared(table, "split.column=part", "split.val=0.2"))
    assert test == set(pairs_of(table[::6]))
    assert (len(train), len(val)) == (800, 200)


@pytest.mark.parametrize("split", [[], ["split.column=part"], ["split.by=day"]])
def test_the_users_own_non_links_take_the_place_of_drawn_ones(split):
    table = listens().sample(frac=1, random_state=0).reset_index(drop=True)
    table["liked"] = np.resize(["yes", "no", "Yes", "no", ""], len(table))
    table = table.assign(day=table.index, part=np.where(table.index % 7, "train", "test"))
    found = prepared(table, "data.target=liked", *split)
    yes, no = (set(pairs_of(table[table.liked.str.lower() == word])) for word in ("yes", "no"))
    assert set(edges_of(found.dataset)) == {"-".join(sorted(pair)) for pair in yes}
    for pairs, parts in ((yes, named(found)), (no, named(found, is_edge=False))):
        assert all(part and part <= pairs for part in parts)
        assert sum(map(len, parts)) == len(set().union(*parts)) > 0.95 * len(pairs)
    examples = found.encoded().train
    assert len(examples.for_epoch(np.random.default_rng(0))) == len(found.splits[0].train)


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("data.target=stars", r"'2'.* says yes or no to each pair"),
        ("data.target=liked", "names a column of the edges.* no 'liked'"),
        ("split.column=part", "names a column of the edges.* no 'part'"),
        ("data.target=[stars,who]", "name one yes/no column"),
        ("split.column=stars", "no row of 'stars' says train"),
    ],
)
def test_unusable_columns_are_named(key, message):
    with pytest.raises(InputError, match=message):
        inspect({"task": "link"}, [key], data=listens().assign(stars=lambda rows: rows.index % 5))


def test_an_undirected_graph_has_sides_only_where_it_marks_them():
    graph = nx.bipartite.random_graph(15, 15, 0.3, seed=0)
    backwards = nx.Graph()
    backwards.add_nodes_from(list(graph.nodes(data=True))[::-1])
    backwards.add_edges_from(graph.edges)
    for given_graph in (graph, backwards):
        dataset = prepared(given_graph).dataset
        assert set(dataset.nodes.keys[dataset.link_space.sources]) == set(range(15))
    assert not prepared(nx.Graph(graph.edges)).dataset.link_space.has_two_sides


def test_no_edge_is_drawn_as_a_non_link():
    table = listens(30, 24, each=3).assign(part=np.resize(["train", "", "test", ""], 90))
    found = prepared(table, "split.column=part")
    epoch, ids = found.encoded().train.for_epoch(np.random.default_rng(0)), found.dataset.nodes.ids
    drawn = {tuple(ids[pair]) for pair in epoch.items[epoch.y[:, 0] == 0]}
    assert not drawn & set(pairs_of(table[table.part == ""]))


def shown_again(days=800):
    """The same few pairs, shown day after day."""
    table = listens(60, 60, each=6).sample(days, replace=True, random_state=0, ignore_index=True)
    return table.assign(day=table.index, liked=np.random.default_rng(0).random(days) < 0.3)


def test_a_non_link_that_was_trained_on_is_not_scored_again():
    found = prepared(shown_again(), "data.target=liked", "split.by=day", "split.test=0.3")
    train, val, test = named(found, is_edge=False)
    assert test
    assert not train & (val | test)


def test_non_links_of_the_test_period_choose_no_recipe():
    table = shown_again().query("liked or day >= 600")
    found = prepared(table, "data.target=liked", "split.by=day", "split.test_from=600")
    assert found.encoded().dataset.non_links is None


def test_other_non_links_make_another_job():
    table = shown_again()
    both = (
        prepared(table, "data.target=liked"),
        prepared(table.drop(table.liked.idxmin()), "data.target=liked"),
    )
    assert len({fingerprint(found.config, found.dataset, "train") for found in both}) == 2
