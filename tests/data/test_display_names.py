import numpy as np
import pytest

from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.dataset import Nodes
from pyg_gcn.data.display_names import names_of
from pyg_gcn.data.tables.table import Table


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"page_name": ["Ann", "Bo", None, "Di"]}, ["Ann", "Bo", "2", "Di"]),
        ({"last name": list("wxyz"), "Name": list("abcd")}, list("abcd")),
        ({"Compound ID": list("abcd")}, list("abcd")),
        ({"label": ["spam", "ham", "spam", "ham"]}, list("0123")),
        ({"label": [5, 6, 7, 8]}, list("0123")),
        ({"last_paid": list("abcd")}, list("0123")),
    ],
)
def test_a_column_of_names_is_told_from_classes_and_amounts(columns, expected):
    records = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    ids = Nodes.from_keys(list(range(4)), "").ids
    nodes = Nodes(ids, Table.from_records(records, "", DataConfig()))
    assert names_of(nodes, np.arange(4)).tolist() == expected
