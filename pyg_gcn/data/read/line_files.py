"""Text whose lines differ in length: adjacency lists, SIF, and networkx's own edge lists."""

import csv
import re
import unicodedata
from itertools import chain, zip_longest
from pathlib import Path

import networkx as nx

from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.read.networkx_graph import from_graph
from pyg_gcn.data.read.source import Reader, Source
from pyg_gcn.data.tables import lists
from pyg_gcn.data.tables.cells import as_text
from pyg_gcn.data.tables.comments import unclear_mark
from pyg_gcn.data.tables.content import read_start, read_utf8
from pyg_gcn.data.tables.text import named_delimiter
from pyg_gcn.errors import InputError, listing, reading

_NO_COMMENTS = "\n"  # networkx would cut a line at a # anywhere, as in the name C#.
_COMMENT = re.compile(r"#+(\s|$)")
_EDGE_WITH_ATTRIBUTES = re.compile(rb"^[^#\s]\S*[ \t]\S+[ \t]\{('.*)?\}\r?$", re.MULTILINE)


def _lines(source: Source, kind: str) -> list[str]:
    path, options = Path(source.value), source.options
    with reading(path, kind):
        text = read_utf8(path, options.encoding).decode()
    lines = unicodedata.normalize("NFC", text).split("\n")
    filled = [line.strip() for line in lines if line.strip()]
    if not options.comments:
        return filled
    cells = (re.split(r"[\s,;]+", line) for line in filled if not _COMMENT.match(line))
    neighbours = {cell for _, *others in cells for cell in others} if _has_marks(filled) else set()
    kept = []
    for line, following in zip_longest(filled, filled[1:], fillvalue=""):
        node = re.split(r"[\s,;]", line, maxsplit=1)[0]
        if line[0] != "#" or node in neighbours:
            kept.append(line)
        elif not (_COMMENT.match(line) or (_COMMENT.match(following) and not kept)):
            raise unclear_mark(str(path), node)
    if len(kept) < len(filled):
        source.notes.append(f"{path.name}: skipped {len(filled) - len(kept)} comment lines")
    return kept


def _has_marks(lines: list[str]) -> bool:
    return any(line[0] == "#" and not _COMMENT.match(line) for line in lines)


def _delimiter(lines: list[str], options: DataConfig, marks: str) -> str | None:
    """``None`` stands for any run of spaces."""
    if options.delimiter:
        return named_delimiter(options.delimiter).strip(" ") or None
    return next((mark for mark in marks if any(mark in line for line in lines)), None)


def _neighbour_rows(lines: list[str], options: DataConfig) -> list[list[str]]:
    mark = _delimiter(lines, options, "\t,;")
    if all(re.match(r"[^\s,;]+:(\s|$)", line) for line in lines):  # As in `ann: bob, cy`.
        lines = [re.sub(r":(\s|$)", mark or " ", line, count=1) for line in lines]
    if mark is None:
        return [line.split() for line in lines]
    rows = list(csv.reader(lines, delimiter=mark, skipinitialspace=True))
    if rows and max(map(len, rows)) == 2:  # The second cell may hold them all.
        cells = as_text([row[1] if row[1:] else "" for row in rows])
        neighbours = lists.tags(cells, lists.separator(cells)).groupby(level=0).agg(list)
        rows = [[row[0], *neighbours.get(i, [])] for i, row in enumerate(rows)]
    return [kept for row in rows if (kept := list(filter(None, map(str.strip, row))))]


class AdjacencyListReader(Reader):
    """A node, then its neighbours."""

    def matches(self, source: Source) -> bool:
        if source.options.layout is None:
            return source.suffix == ".adjlist"
        return source.is_table and source.options.layout == "adjacency_list"

    def read(self, source: Source, options: DataConfig) -> Dataset:
        if source.path is None:
            raise InputError("data.layout=adjacency_list is for text files, and not a DataFrame")
        with reading(source.path, "an adjacency list"):
            cells = _neighbour_rows(_lines(source, "an adjacency list"), options)
        is_alone = len(cells) > 2 and set(cells[0]).isdisjoint(chain.from_iterable(cells[1:]))
        if options.header is None and source.suffix != ".adjlist" and is_alone and cells[0][1:]:
            raise InputError(
                f"{source.path}: cannot tell whether {listing(cells[0], 4)} are column names or "
                "nodes. Set data.header to true or false"
            )
        rows = ("\t".join(row) for row in cells[1 if options.header else 0 :])
        graph = nx.parse_adjlist(filter(None, rows), _NO_COMMENTS, "\t", nx.DiGraph)
        source.notes.append("read as an adjacency list")
        return from_graph(graph, source, source.value)


class SifReader(Reader):
    """Cytoscape's: a node, a relation and one or more nodes, or a node alone."""

    def matches(self, source: Source) -> bool:
        return source.suffix == ".sif" and source.options.layout is None

    def read(self, source: Source, options: DataConfig) -> Dataset:
        lines, graph = _lines(source, "SIF"), nx.MultiDiGraph()
        mark = _delimiter(lines, options, "\t")
        for line in lines:
            node, *rest = [cell.strip() for cell in line.split(mark) if cell.strip()] or [""]
            if len(rest) == 1 or not node:
                raise InputError(
                    f"{source.path}: the line {line[:60]!r} lacks a relation or a node. For pairs "
                    "of nodes, set data.layout=edges"
                )
            graph.add_node(node)
            graph.add_edges_from((node, other, {"relation": rest[0]}) for other in rest[1:])
        return from_graph(graph, source, source.value)


class AttributeListReader(Reader):
    """As ``nx.write_edgelist`` saves edges: ``ann bob {'weight': 2}``."""

    def matches(self, source: Source) -> bool:
        if source.path is None or not source.path.is_file() or source.options.endpoints:
            return False
        with reading(source.path, "a table"):
            start = read_start(source.path)
        first = re.search(rb"^[^#\s]", start, re.MULTILINE)
        return first is not None and bool(_EDGE_WITH_ATTRIBUTES.match(start, first.start()))

    def read(self, source: Source, options: DataConfig) -> Dataset:
        lines = _lines(source, "an edge list")
        with reading(source.value, "an edge list of networkx"):  # It evaluates only literals.
            graph = nx.parse_edgelist(lines, _NO_COMMENTS, create_using=nx.MultiDiGraph)
        if graph.number_of_edges() < len(lines):
            raise InputError(f"{source.path} has a line with one node, but an edge needs two")
        return from_graph(graph, source, source.value)
