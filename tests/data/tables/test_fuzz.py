"""Whatever a table holds, our own sniffer and cell parsers raise nothing but `InputError`.

For a longer search, set PYG_GCN_FUZZ_SECONDS.
"""

import contextlib
import itertools
import os
import random
import time

import pandas as pd

from pyg_gcn import InputError
from pyg_gcn.data.encode.drift import Profile
from pyg_gcn.data.encode.registry import COLUMN_ENCODERS
from pyg_gcn.data.labels import guess_kind
from pyg_gcn.data.tables.column import Column
from pyg_gcn.data.tables.spelling import Spelling

CELLS = [
    "",
    " ",
    "0",
    "1",
    "2",
    "3",
    "01",
    "1.0",
    ".5",
    "1,5",
    "1.200,50",
    "1,234",
    "1e400",
    "-",
    "inf",
]
CELLS += [
    "NA",
    "#N/A",
    "nan",
    "5%",
    "(2)",
    "$",
    "1 000",
    "٣",
    "²",
    "9" * 30,
    "0,1,1",
    "[1, 2]",
    "[]",
]
CELLS += [
    "a",
    "b",
    "ann",
    "a|b",
    "|",
    "é",
    "e\u0301",
    "#a",
    "# c",
    "%",
    '"',
    '"a"',
    '"a\nb"',
    "```",
]
CELLS += [
    "source",
    "target",
    "weight",
    "id",
    "node1",
    "node2",
    "start",
    "end",
    "sep=;",
    "{}",
    "\x1f",
]
CELLS += [
    "2024-01-31",
    "31/01/2024",
    "1/2/24",
    "99/99/99",
    "0000-00-00",
    "1 Jan 24 25:61",
    "yes",
    "f",
]
CELLS += [
    "2024-01-31T10:00+99:00",
    "9999-12-31 23:59-05:00",
    "1/2/2024 10:00 PST",
    "\u00a0",
    "\x0c",
]
OPTIONS = {
    "header": [True, False],
    "layout": ["edges", "matrix", "adjacency_list"],
    "delimiter": ["tab", "space", ",", "#", "]", "é"],
    "comments": [False],
    "decimal": [".", ","],
    "weight": ["2", "-1"],
}


def generators(quick):
    seconds = float(os.environ.get("PYG_GCN_FUZZ_SECONDS", 0))
    end = time.monotonic() + seconds
    for seed in itertools.count():
        if seed >= quick and time.monotonic() > end:
            return
        yield random.Random(seed)


def random_cells(generator, count):
    pool = generator.sample(CELLS, generator.randint(1, 8))
    sizes = generator.choices([1, 2], [9, 1], k=count)
    return ["".join(generator.choices(pool, k=size)) for size in sizes]


def random_table(generator):
    width, mark = generator.randint(1, 5), generator.choice(",;\t| ")
    cells, lines = iter(random_cells(generator, 60)), []
    for _ in range(generator.randint(0, 7)):
        count = width if generator.random() < 0.85 else generator.randint(0, 6)
        lines.append(mark.join(itertools.islice(cells, count)))
    return "\n".join(lines) + generator.choice(["", "\n"])


def test_tables(read):
    num_read = 0
    for generator in generators(quick=150):
        options = {k: generator.choice(v) for k, v in OPTIONS.items() if generator.random() < 0.1}
        nodes = random_table(generator) if generator.random() < 0.3 else None
        name = generator.choices(["e.csv", "e.sif"], [9, 1])[0]
        text = random_table(generator)
        try:
            num_read += read(text, nodes, name, **options).num_nodes > 0
        except InputError as error:
            # Readers turn a library's errors into ours, which must not hide a bug of our own.
            is_librarys = isinstance(error.__cause__, pd.errors.ParserError) or "networkx" in str(
                error
            )
            assert error.__cause__ is None or is_librarys, (text, nodes, options)
    assert num_read > 10


def test_cells():
    kinds = set()
    for generator in generators(quick=150):
        spelling = Spelling(
            generator.choice([None, None, ".", ","]),
            generator.choice([None, True, False]),
            generator.choice([None, None, (), ("1", "a")]),
        )
        cells = pd.Series(random_cells(generator, generator.randint(1, 6)))
        column, train = Column(cells, "c", "f.csv", spelling), list(range(len(cells)))
        with contextlib.suppress(InputError):
            kinds.add(column.reading.type)
        with contextlib.suppress(InputError):
            guess_kind([column], None).read([column], [])
        for kind in COLUMN_ENCODERS:
            with contextlib.suppress(InputError):
                encoder = kind.fit(column, train)
                assert encoder.encode(column).shape == (len(cells), encoder.width)
                survey = encoder.survey(column)
                assert not Profile.of(survey).has_changed(survey)
    assert kinds >= {"number", "category", "flag"}
