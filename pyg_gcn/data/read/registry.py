"""Every reader. The first that matches a source reads it."""

from pyg_gcn.data.read.edge_table import EdgeTableReader
from pyg_gcn.data.read.folder import FolderReader
from pyg_gcn.data.read.graph_files import GraphFileReader
from pyg_gcn.data.read.graph_lists import GraphListReader, NodeLabelledListReader
from pyg_gcn.data.read.graph_tables import GraphTablesReader
from pyg_gcn.data.read.line_files import AdjacencyListReader, AttributeListReader, SifReader
from pyg_gcn.data.read.matrix_files import MatlabReader, MatrixMarketReader
from pyg_gcn.data.read.matrix_table import MatrixTableReader
from pyg_gcn.data.read.molecule_files import SdfReader, SmilesReader
from pyg_gcn.data.read.named import KarateReader, PlanetoidReader
from pyg_gcn.data.read.networkx_graph import NetworkXReader
from pyg_gcn.data.read.npz import NpzReader
from pyg_gcn.data.read.pyg_data import DataReader
from pyg_gcn.data.read.refused import RefusingReader
from pyg_gcn.data.read.source import Reader
from pyg_gcn.data.read.tu import TUReader

# Files of one graph that are not tables. A folder may hold any of these.
FILE_READERS: list[Reader] = [
    GraphFileReader(),
    MatrixMarketReader(),
    MatlabReader(),
    NpzReader(),
    SifReader(),
    AdjacencyListReader(),
    AttributeListReader(),
]


def readers() -> list[Reader]:
    return [
        NetworkXReader(),
        DataReader(),
        NodeLabelledListReader(),
        GraphListReader(),
        KarateReader(),
        PlanetoidReader(),
        TUReader(),
        RefusingReader(),
        FolderReader(FILE_READERS, [MatrixTableReader(), EdgeTableReader()]),
        *FILE_READERS,
        SdfReader(),
        # Any other file is a table.
        SmilesReader(),
        GraphTablesReader(),
        MatrixTableReader(),
        EdgeTableReader(),
    ]
