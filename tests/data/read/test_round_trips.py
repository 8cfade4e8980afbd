"""Random graphs with awkward ids come back from every layout and format, or a key is named."""

import csv
import io
import json
import re
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

from pyg_gcn import InputError
from tests.prepared import dataset_of

WORDS = [
    "007",
    "7",
    "NA",
    "null",
    "C#",
    "#tag",
    "%done",
    "Zoë",
    "东京",
    "@bob",
    "1e3",
    "-4",
    "weight",
]
WORDS += ["id", "to", "O'Neil", "2024-01-31", "1.5", "true", "x_1", "x_2", "<b>", "a&b", "ann"]
PHRASES = ["Jon Snow", "Smith, J", 'the "Hound"', "a;b", "a|b", "two\nlines"]


def random_graph(random, *, kinds):
    """Weighted, connected and without loops."""
    pools = {"numbers": list(map(str, range(40))), "words": WORDS, "phrases": WORDS + PHRASES}
    pool = pools[random.choice(kinds)]
    ids = random.choice(pool, random.integers(3, 16), replace=False).tolist()
    pairs = [(ids[i], ids[random.integers(i)]) for i in range(1, len(ids))]
    pairs += [random.choice(ids, 2, replace=False).tolist() for _ in range(random.integers(20))]
    graph = nx.Graph()
    graph.add_nodes_from(ids)
    unit = random.choice([1, 0.25])
    for pair in pairs:
        graph.add_edge(
            *random.permutation(pair).tolist(), weight=float(unit * random.integers(1, 9))
        )
    return graph


def rows_of(graph, random):
    rows = [
        [*random.permutation([a, b]).tolist(), f"{w:g}"] for a, b, w in graph.edges.data("weight")
    ]
    return [rows[i] for i in random.permutation(len(rows))]


def save_rows(rows, path, random):
    text = io.StringIO()
    quoting = random.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]).item()
    csv.writer(text, delimiter=random.choice(list(",;\t| ")), quoting=quoting).writerows(rows)
    path.write_bytes(text.getvalue().encode())


def table(header, cells):
    """A writer of a text table. `cells` turns source, target and weight into a row."""

    def write(graph, path, random):
        rows = [cells(i, *row) for i, row in enumerate(rows_of(graph, random))]
        save_rows([header, *rows] if header else rows, path, random)

    return write


def matrix(graph, path, random):
    frame = nx.to_pandas_adjacency(graph)
    save_rows([["", *frame], *([i, *row] for i, row in frame.iterrows())], path, random)


def frame_file(method):
    def write(graph, path, random):
        getattr(nx.to_pandas_edgelist(graph), method)(path, index=False)

    return write


def library(write):
    return lambda graph, path, random: write(graph, path)


def as_json(document):
    return library(lambda graph, path: path.write_text(json.dumps(document(graph))))


def sif(graph, path, random):
    path.write_text("".join(f"{a}\tpp\t{b}\n" for a, b, _ in rows_of(graph, random)), "utf-8")


def csr_npz(graph, path, random):
    adjacency = nx.to_scipy_sparse_array(graph)
    parts = {f"adj_{p}": getattr(adjacency, p) for p in ("data", "indices", "indptr", "shape")}
    np.savez(path, node_names=list(graph), **parts)


ANY, NO_PHRASES = ["numbers", "words", "phrases"], ["numbers", "words"]
# File name: its writer, the kinds of id that it can hold, and whether it keeps weights.
NAMED = {
    "header.csv": (table(["source", "target", "weight"], lambda i, *row: row), ANY, True),
    "turned.csv": (table(["Weight", "To", "From"], lambda i, *row: row[::-1]), ANY, True),
    "kinds.csv": (table(["", "user_a", "user_b"], lambda i, a, b, w: [i, a, b]), ANY, False),
    "bare.txt": (table(None, lambda i, a, b, w: [a, b]), ANY, False),
    "weighted.txt": (table(None, lambda i, *row: row), ANY, False),
    "timed.txt": (table(None, lambda i, *row: [*row, 1_700_000_000 + i * i]), ANY, False),
    "triples.txt": (table(None, lambda i, a, b, w: [a, "knows", b]), ANY, False),
    "matrix.csv": (matrix, ANY, True),
    "edges.xlsx": (frame_file("to_excel"), ANY, True),
    "edges.parquet": (frame_file("to_parquet"), ANY, True),
    "g.sif": (sif, NO_PHRASES, False),
    "g.adjlist": (library(nx.write_adjlist), NO_PHRASES, False),
    "g.edgelist": (library(nx.write_edgelist), NO_PHRASES, True),
    "g.gml": (library(nx.write_gml), ANY, True),
    "g.graphml": (library(nx.write_graphml), ANY, True),
    "g.gexf": (library(nx.write_gexf), ANY, True),
    "g.json": (as_json(lambda graph: nx.node_link_data(graph, edges="links")), ANY, True),
    "g.cyjs": (as_json(nx.cytoscape_data), ANY, True),
    "g.npz": (csr_npz, ANY, True),
}
# File name: its writer from a sparse matrix, and the number of its first node.
NUMBERED = {
    "g.mtx": (scipy.io.mmwrite, 1),
    "g.mat": (lambda path, matrix: scipy.io.savemat(path, {"A": matrix}), 1),
    "g.npz": (sp.save_npz, 0),
    "g.txt": (lambda path, matrix: np.savetxt(path, matrix.toarray(), "%g"), 0),
}


def read_back(path):
    """The graph in the file, or `None` after a refusal that names a key."""
    try:
        dataset = dataset_of({"data": {"source": str(path)}})
    except InputError as error:
        assert re.search(r"data\.\w+", str(error)), Path(path).read_bytes()
        return None
    ids, edges = dataset.nodes.ids, dataset.edges
    weights = np.ones(len(edges)) if edges.weight is None else edges.weight
    graph = nx.empty_graph(list(ids))
    graph.add_weighted_edges_from(zip(*(ids[side] for side in edges.pairs), weights, strict=True))
    return graph


def contents(graph, *, weighted):
    edges = {frozenset([a, b]): w if weighted else 1 for a, b, w in graph.edges.data("weight")}
    return set(graph), edges


@pytest.mark.parametrize("name", NAMED)
def test_graphs_with_ids(tmp_path, name, seeds=range(12)):
    write, kinds, weighted = NAMED[name]
    num_read = 0
    for seed in seeds:
        random = np.random.default_rng(seed)
        graph = random_graph(random, kinds=kinds)
        write(graph, tmp_path / name, random)
        if (found := read_back(tmp_path / name)) is not None:
            assert contents(found, weighted=weighted) == contents(graph, weighted=weighted), seed
            num_read += 1
    assert num_read > len(seeds) / 2


@pytest.mark.parametrize("name", NUMBERED)
def test_graphs_with_numbered_nodes(tmp_path, name, seeds=range(12)):
    write, first = NUMBERED[name]
    for seed in seeds:
        graph = random_graph(np.random.default_rng(seed), kinds=["numbers"])
        write(tmp_path / name, nx.to_scipy_sparse_array(graph))
        graph = nx.relabel_nodes(graph, {node: str(first + i) for i, node in enumerate(graph)})
        assert contents(read_back(tmp_path / name), weighted=True) == contents(graph, weighted=True)
