"""A model as fitting leaves it, with what scoring needs to know of the fit."""

from typing import NamedTuple

from pyg_gcn.config.schema import Config
from pyg_gcn.training.fit.encoded import Encoded
from pyg_gcn.training.fit.graph import EncodedGraph
from pyg_gcn.training.fit.model import Model
from pyg_gcn.training.fit.trainer import Progress


class Fitted(NamedTuple):
    """Of an average, all but the model is the first member's."""

    model: Model
    encoded: Encoded
    graph: EncodedGraph
    config: Config
    seed: int
    progress: Progress  # Without epochs, for a model in closed form.
    criterion: str
