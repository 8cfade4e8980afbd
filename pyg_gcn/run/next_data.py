"""Which files a saved model reads: those that it is given, and for the rest its own."""

from collections.abc import Mapping

from pyg_gcn.config.features import FeatureKind, names_of
from pyg_gcn.config.load import load_config
from pyg_gcn.config.schema import TABLE_KEYS, Config, DataConfig
from pyg_gcn.data.read.inputs import FILE_INPUTS, NAMED_INPUTS, Inputs
from pyg_gcn.errors import InputError
from pyg_gcn.run.model_file import FILE_KEYS
from pyg_gcn.run.saving import SavedRun
from pyg_gcn.training.tensor_file import Json

_PART_OF_THE_MODEL = {
    *("directed", "scale", "target_type", "columns", "communities", "resolution"),
    *("between", "two_sides", "node_type", "edge_features", "text_model"),
}

Replaced = set[tuple[str, ...]]  # Such as ("nodes",) or ("relations", "wrote").


def _tables_in(given: Json) -> list[tuple[str, str, Json]]:
    sections = {key: given[key] for key in TABLE_KEYS if isinstance(given.get(key), Mapping)}
    tables = [(key, name, own) for key, named in sections.items() for name, own in named.items()]
    return [table for table in tables if isinstance(table[2], Mapping)]


def replaced_files(given: Json, inputs: Inputs) -> Replaced:
    """The tables that overrides or objects stand in for."""
    found: Replaced = {(key,) for key in FILE_INPUTS if key in given or key in inputs}
    found |= {(key, name) for key, name, own in _tables_in(given) if NAMED_INPUTS[key] in own}
    return found | {(key, name) for key in NAMED_INPUTS for name in inputs.get(key, {})}


def is_another_graph(run: SavedRun, replaced: Replaced) -> bool:
    """Whether all the edges are new. One graph's features must never be joined to another's ids."""
    tables = {("relations", name) for name in run.config.data.relations or {}}
    return ("source",) in replaced or (bool(tables) and tables <= replaced)


def with_own_inputs(own: Inputs, inputs: Inputs, given: Json) -> Inputs:
    """Adds the objects that the run was trained on, where nothing has taken their place."""
    kept = {key: value for key, value in own.items() if key not in given} | dict(inputs)
    replaced = replaced_files(given, inputs)
    for key in own.keys() & NAMED_INPUTS:
        tables = {name: table for name, table in own[key].items() if (key, name) not in replaced}
        kept[key] = tables | inputs.get(key, {})
    return kept


def _with_files(keys: Json, files: DataConfig, *, with_features: bool) -> Json:
    keys = keys | files.model_dump(include=set(FILE_KEYS), exclude_unset=True)
    if with_features and (names := names_of(FeatureKind.FILE, files.features)):
        keys["features"] = [*keys["features"], *names]
    return keys


def serving_config(run: SavedRun, changes: Json, inputs: Inputs) -> Config:
    """The model's own settings, with config.yaml's files unless others are named."""
    given, train = changes.get("data", {}), changes.get("train", {})
    is_about_reading = changes.keys() <= {"data", "train"} and train.keys() <= {"device"}
    keys = {key for own in (given, *(own for *_, own in _tables_in(given))) for key in own}
    if not is_about_reading or keys & _PART_OF_THE_MODEL:
        raise InputError(
            "A saved model takes only train.device and the data keys that say where and how "
            "to read. To change anything else, train again"
        )
    tree, files = run.model.config.model_dump(exclude={"model"}), run.config.data
    data, replaced = tree["data"] | {"root": files.root}, replaced_files(given, inputs)
    is_another = is_another_graph(run, replaced)
    if not is_another:
        data = _with_files(data, files, with_features="features" not in inputs)
        for section, name, own in files.tables():
            if (section, name) not in replaced or section == "types":
                data[section][name] = _with_files(data[section][name], own, with_features=True)
    if is_another or "target" in given:
        data["communities"] = None
    return load_config(tree | {"data": data}, changes)
