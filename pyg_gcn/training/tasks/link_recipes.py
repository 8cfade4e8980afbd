"""What the default search and ``tune`` try for links."""

from collections.abc import Mapping

from pyg_gcn.data.dataset import Dataset
from pyg_gcn.training.search.candidate import RELATIONAL, Candidate, LogRange, Space

_TRAIN = {"epochs": 400, "weight_decay": 0, "patience": 50}
_MLP = {"dropout": 0.2, "residual": True, "decoder": "mlp"}
_RELATIONAL = RELATIONAL | {"dropout": 0.2, "decoder": "mlp"}
_WITH_FEATURES = {
    "relational": Candidate(_RELATIONAL, _TRAIN),
    "one hop": Candidate({"layers": 1, "hidden": 128, "dropout": 0, "input_dropout": 0.5}, _TRAIN),
    "two hops": Candidate({"dropout": 0.2, "input_dropout": 0.2}, _TRAIN),
    "mlp": Candidate(_MLP, _TRAIN),
}
_WITHOUT_FEATURES = {
    "relational": Candidate(_RELATIONAL, _TRAIN, ["identity", "structural"]),
    "communities": Candidate({"dropout": 0.2, "input_dropout": 0.5}, _TRAIN, ["identity"]),
    "mixed": Candidate(_MLP, _TRAIN, ["identity", "structural"]),
}

_LIGHT = {"light": True, "layers": 3, "dropout": 0, "decoder": "ranking"}
_TRAIN_LIGHT = {"epochs": 100, "lr": 0.1, "schedule": "cosine", "weight_decay": 0}
_TRAIN_ON_ANSWERS = _TRAIN | {"lr": 0.03, "weight_decay": 1e-5}
_TWO_SIDES_WITH_FEATURES = {
    "light": Candidate(_LIGHT, _TRAIN_LIGHT, adds_identity=True),
    "features alone": Candidate({"dropout": 0.2, "residual": True, "decoder": "ranking"}, _TRAIN),
}
_TWO_SIDES = {"light": Candidate(_LIGHT, _TRAIN_LIGHT, ["identity"])}


def recipes_for(dataset: Dataset, *, has_features: bool) -> Mapping[str, Candidate]:
    general = _WITH_FEATURES if has_features else _WITHOUT_FEATURES
    if dataset.link_space.is_directed:
        return {
            name: own._replace(model={"decoder": "directed", **own.model})
            for name, own in general.items()
        }
    if not dataset.link_space.has_two_sides:
        return general
    own = _TWO_SIDES_WITH_FEATURES if has_features else _TWO_SIDES
    if dataset.non_links is not None:
        light = own["light"]._replace(model=_LIGHT | {"decoder": "dot"}, train=_TRAIN_ON_ANSWERS)
        return {"light": light} | general
    return own


def space_for(dataset: Dataset) -> Space:
    space = dataset.link_space
    if not space.has_two_sides:
        return {"model.decoder": ["directed" if space.is_directed else "dot", "mlp"]}
    decoders = ["dot", "mlp"] if dataset.non_links is not None else ["ranking"]
    return {
        "model.decoder": decoders,
        "model.light": [True, False],
        "train.lr": LogRange(3e-3, 0.2),
    }
