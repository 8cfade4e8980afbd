"""The one schema that YAML, the command line, Python and tuning share. It needs no torch."""

import hashlib
from enum import StrEnum, auto
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    field_serializer,
    model_validator,
)

_SPELLING_KEYS = ("columns", "missing", "encoding", "comments", "decimal", "dayfirst")
_NODE_KEYS = ("nodes", "id", "target", "target_type", "features", "feature_rows")
_NOT_SEARCHED = {"device", "checkpoint_seconds", "threshold"}  # Of `train`.
# The keys of `data` that each entry of `data.relations` and `data.types` may set for itself.
TABLE_KEYS = {
    "relations": (
        *("source", "between", "relation", "edge_features", "weight", "directed", "endpoints"),
        *("layout", "delimiter", "header", "sheet", *_SPELLING_KEYS),
    ),
    "types": (
        *(*_NODE_KEYS, "scale", "nodes_delimiter", "nodes_header", "nodes_sheet"),
        *_SPELLING_KEYS,
    ),
}


def _as_list(value: Any) -> Any:
    return value if value is None or isinstance(value, (list, tuple)) else [value]


def _words(value: Any) -> Any:
    """In a list of words, YAML's null is the word."""
    return (
        value if value is None else ["null" if word is None else word for word in _as_list(value)]
    )


def _folded(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _two_types(value: Any) -> Any:
    if value is not None and len(_as_list(value)) != 2:
        raise ValueError("data.between takes the types of an edge's two ends, as in [user,item]")
    return value


def _no_norm(value: Any) -> Any:
    return None if _folded(value) == "none" else _folded(value)


def _text_encoding(name: str | None) -> str | None:
    try:
        "a".encode(name or "utf-8")
    except LookupError, ValueError:
        raise ValueError(f"data.encoding: {name!r} is not one, as cp1252 or utf-16 are") from None
    return name


class ColumnType(StrEnum):
    NUMBER = auto()
    CATEGORY = auto()
    TEXT = auto()
    DATE = auto()
    FLAG = auto()
    VECTOR = auto()
    TAGS = auto()


Folded = BeforeValidator(_folded)
Names = Annotated[list[str] | None, BeforeValidator(_as_list)]
Scale = Annotated[Literal["auto", "row", "none"], Folded]
Fanouts = Annotated[list[Annotated[int, Field(ge=-1)]] | None, BeforeValidator(_as_list)]
Name = Annotated[str, Field(min_length=1), Folded]
Tables = dict[Name, Annotated["DataConfig", BeforeValidator(lambda keys: keys or {})]] | None
Count = Annotated[int, Field(ge=1)]
Rate = Annotated[float, Field(ge=0, lt=1)]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        use_enum_values=True,
    )

    def replace(self, **changes: Any) -> Self:
        """A copy with these keys changed, and not checked again."""
        return self.model_copy(update=changes)


class DataConfig(Section):
    source: str | None = None
    """A table or graph file, a folder, or a name: karate, planetoid/Cora, tu/MUTAG."""
    root: str = "data"
    """Where named sets live."""
    nodes: str | None = None
    """A table with a row per node."""
    graphs: str | None = None
    """A table with a row per graph."""
    id: str | None = None
    """The key of the node table, or of a SMILES table."""
    target: Names = None
    """The column or attribute to predict, or several."""
    target_type: Annotated[Literal["class", "number"] | None, Folded] = None
    communities: Annotated[Literal["louvain", "greedy_modularity"] | None, Folded] = None
    """Derive the labels from the graph."""
    resolution: Annotated[float, Field(gt=0)] = 1.0
    """Higher gives more communities."""
    features: Names = None
    """Columns, feature files, identity, structural, matrix (the source's own) or all."""
    columns: dict[str, Annotated[ColumnType, Folded]] | None = None
    """The types of columns, where their cells would suggest another."""
    missing: Annotated[list[str] | None, BeforeValidator(_words)] = None
    """Cells that mean no value, besides #N/A, NULL and the like."""
    text_model: str | None = None
    """A sentence-transformers model for text columns, by its name or its folder."""
    smiles: str | None = None
    """The column of SMILES strings."""
    scale: Scale = "auto"
    """For feature matrices. auto standardises dense ones whose values leave [-1, 1]."""
    feature_rows: Annotated[Literal["id", "id_from_1", "table"] | None, Folded] = None
    """Whether a feature matrix's rows follow numeric ids or the node table."""
    weight: str | None = "auto"
    """The edge weight column. auto takes weight, else value, when present."""
    directed: bool = False
    between: Annotated[tuple[Name, Name] | None, BeforeValidator(_two_types)] = None
    """The node types at an edge's two ends. Each type has its own ids."""
    two_sides: bool | None = None
    """For links without types, whether no source is ever a target. By default the rows decide."""
    relation: str | None = None
    """The edge column that holds its kind."""
    edge_features: Names = None
    """Edge columns to learn from."""
    relations: Tables = None
    """In place of `source`, several edge tables, each with keys of its own."""
    types: Tables = None
    """Each node type's own keys."""
    node_type: Name | None = None
    """The type that gets predictions, and that `nodes`, `target` and `features` describe."""
    endpoints: Annotated[tuple[str, str] | None, BeforeValidator(_as_list)] = None
    """The source and target columns of an edge table."""
    layout: Annotated[Literal["edges", "matrix", "adjacency_list"] | None, Folded] = None
    """What a row of `source` is."""
    delimiter: str | None = None
    header: bool | None = None
    sheet: str | None = None
    """With `delimiter` and `header`, how `source` holds its table."""
    nodes_delimiter: str | None = None
    nodes_header: bool | None = None
    nodes_sheet: str | None = None
    """With `nodes_delimiter` and `nodes_header`, the same for every other table."""
    encoding: Annotated[str | None, AfterValidator(_text_encoding)] = None
    """Of text files that are not UTF-8."""
    comments: bool = True
    """Whether lines that start with # or % can be comments."""
    decimal: Literal[".", ","] | None = None
    dayfirst: bool | None = None

    @model_validator(mode="after")
    def _one_source_of_labels(self) -> Self:
        if self.target and self.communities:
            raise ValueError("set data.target or data.communities, not both")
        return self

    @model_validator(mode="after")
    def _tables_have_their_own_keys(self) -> Self:
        for section, name, table in self.tables():
            if misplaced := sorted(table.model_fields_set.difference(TABLE_KEYS[section])):
                raise ValueError(
                    f"data.{section}.{name}.{misplaced[0]} does not belong there. An entry of "
                    f"data.{section} takes {', '.join(TABLE_KEYS[section])}"
                )
        return self

    @field_serializer("relations", "types")
    def _only_own_keys(self, tables: Tables) -> Any:
        """A default that was written out would hide what the table takes from `data`."""
        return tables and {name: own.model_dump(exclude_unset=True) for name, own in tables.items()}

    @property
    def has_source(self) -> bool:
        return any(own.source for own in (self, *(self.relations or {}).values()))

    def tables(self) -> list[tuple[str, str, DataConfig]]:
        """The section, name and keys of each entry of `relations` and `types`."""
        sections = {section: getattr(self, section) or {} for section in TABLE_KEYS}
        return [(key, name, own) for key, named in sections.items() for name, own in named.items()]

    def _with_own_keys(self, own: DataConfig | None) -> Self:
        changes = {key: getattr(own, key) for key in own.model_fields_set} if own else {}
        if self.columns and changes.get("columns"):
            changes["columns"] = self.columns | changes["columns"]
        return self.replace(relations=None, types=None, **changes)

    def of_relation(self, name: str) -> Self:
        return self._with_own_keys((self.relations or {}).get(name))

    def of_type(self, name: str) -> Self:
        shared = self if name == self.node_type else self.replace(**dict.fromkeys(_NODE_KEYS))
        own = shared._with_own_keys((self.types or {}).get(name))
        features = dict.fromkeys([*(shared.features or []), *(own.features or [])])
        return own.replace(features=list(features) or None)


class SplitConfig(Section):
    column: str | None = None
    """A column that holds train, val or test."""
    per_class: Count | None = None
    """Training rows per class. The rest are test rows, less `val`."""
    val: Rate | None = None
    test: Rate | None = None
    folds: Annotated[int, Field(ge=2)] | None = None
    """Cross-validation. `val` is then a share of the training folds."""
    scaffold: bool = False
    """Keep molecules with the same Murcko scaffold together."""
    by: Names = None
    """A column to order by, so that the oldest rows train. Several where tables name it apart."""
    val_from: str | None = None
    test_from: str | None = None
    """With `val_from`, where those periods start, in place of shares."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        keys = "column", "per_class", "folds", "scaffold", "by"
        kinds = [key for key in keys if getattr(self, key)]
        if self.test is not None and (self.column or self.folds):
            kinds.append("test")
        if len(kinds) > 1:
            raise ValueError(f"split.{kinds[0]} and split.{kinds[1]} cannot be combined. Keep one")
        if (self.val or 0) + (self.test or 0) >= 1:
            raise ValueError("split.val and split.test leave no training rows. Lower them")
        return self

    @model_validator(mode="after")
    def _starts_go_with_an_order(self) -> Self:
        if self.val_from and not self.test_from:
            raise ValueError("split.val_from needs split.test_from, where validation ends")
        if self.test_from and not self.by:
            raise ValueError("split.test_from needs split.by, the column that holds the times")
        for part in ("val", "test"):
            if getattr(self, f"{part}_from") and getattr(self, part) is not None:
                raise ValueError(f"split.{part} and split.{part}_from cannot be combined. Keep one")
        return self


class ModelConfig(Section):
    hidden: Annotated[int, Field(ge=1, le=65536)] = 64
    layers: Annotated[int, Field(ge=1, le=1024)] = 2
    dropout: Rate = 0.5
    input_dropout: Rate = 0.0
    normalization: Annotated[Literal["sym", "row", "none"], Folded] = "sym"
    residual: bool = False
    """Add a learned linear map of each block's input."""
    norm: Annotated[Literal["batch", "layer"] | None, BeforeValidator(_no_norm)] = None
    head: bool = False
    """End in a separate linear layer, not in a convolution."""
    light: bool = False
    """For links: one linear map, then the mean over hops, with no other weights."""
    known_labels: bool = False
    """For nodes: also read the labels that are known around a node."""
    descriptors: bool = False
    """For molecules: also read RDKit's descriptors of the whole molecule."""
    readout: Annotated[Literal["sum", "scaled_sum", "mean", "max"], Folded] = "sum"
    decoder: Annotated[Literal["dot", "mlp", "directed", "ranking"], Folded] = "dot"
    relations: Annotated[Literal["separate", "merged", "one_way"], Folded] = "separate"
    """Weights for each relation and direction, or one kind of edge that runs both ways or one."""

    @property
    def is_given(self) -> bool:
        """Whether the user has set the model. These keys only narrow the search."""
        return bool(self.model_fields_set - {"relations", "known_labels", "descriptors"})


class TrainConfig(Section):
    epochs: Count = 200
    lr: Annotated[float, Field(gt=0)] = 0.01
    schedule: Annotated[Literal["constant", "cosine", "one_cycle"], Folded] = "constant"
    weight_decay: Annotated[float, Field(ge=0)] = 5e-4
    decay_layers: Annotated[Literal["all", "first"], Folded] = "all"
    patience: Count | None = 100
    """Epochs without a better validation score before stopping. null never stops early."""
    select: Annotated[Literal["auto", "loss", "accuracy", "roc_auc", "last"], Folded] = "auto"
    """What picks the best epoch."""
    threshold: Annotated[float, Field(gt=0, lt=1)] | None = None
    """For two classes or yes/no columns, the probability above which a row is flagged."""
    device: Annotated[str, Folded] = "auto"
    batch_size: Count | None = None
    neighbors: Fanouts = None
    """Neighbours to sample at each hop, nearest first. -1 keeps all."""
    mix: bool | None = None
    """For links, whether path counts or a graph filter join the network. By default, with ours."""
    checkpoint_seconds: Annotated[float, Field(ge=0)] = 30.0


class Partner(Section):
    """A further network, on the same features."""

    model: ModelConfig = ModelConfig()
    train: TrainConfig = TrainConfig()


class Recipe(Section):
    """All that a search may choose."""

    features: Names = None
    scale: Scale = "auto"
    model: ModelConfig = ModelConfig()
    train: TrainConfig = TrainConfig()
    averaged_with: list[Partner] = []

    @property
    def members(self) -> list[Recipe]:
        """One for each network. They share the first one's features, and so its relations."""
        others = []
        for partner in self.averaged_with:
            model = partner.model.replace(relations=self.model.relations)
            others.append(self.replace(model=model, train=partner.train, averaged_with=[]))
        return [self, *others]


class Config(Section):
    """A whole job. docs/config.md describes each key."""

    task: Annotated[str, Folded] = "node"
    """The name of one of ``training.tasks.registry.TASKS``."""
    clusters: Annotated[int, Field(ge=2, le=1000)] | None = None
    """For ``task: cluster``. By default, modularity chooses the number."""
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    runs: Annotated[int, Field(ge=1, le=1000)] = 1
    out: str | None = None
    baselines: bool = True
    pictures: bool = True
    data: DataConfig = DataConfig()
    split: SplitConfig = SplitConfig()
    model: ModelConfig = ModelConfig()
    train: TrainConfig = TrainConfig()
    averaged_with: list[Partner] = []
    """Written by a search: the networks whose outputs are averaged with the first one's."""
    later_runs: list[Recipe] = []
    """Written by a search whose later runs or folds chose differently from the first."""
    search_checksum: str | None = None
    """Of the settings that ``averaged_with`` and ``later_runs`` were chosen for."""

    @model_validator(mode="after")
    def _one_fanout_per_layer(self) -> Self:
        hops = self.train.neighbors
        if hops and self.model.is_given and len(hops) != self.model.layers:
            raise ValueError(
                f"train.neighbors has {len(hops)} numbers, but model.layers is "
                f"{self.model.layers}. Give one per layer"
            )
        return self

    def settings_checksum(self) -> str:
        """Changes with any key that bears on what a search would choose."""
        settings = self.model_dump_json(
            include={"task", "seed", "data", "split", "model", "train"},
            exclude={"data": {"root"}, "train": _NOT_SEARCHED},
            exclude_defaults=True,
        )
        return hashlib.sha256(settings.encode()).hexdigest()[:16]

    @property
    def recipe(self) -> Recipe:
        return Recipe(
            features=self.data.features,
            scale=self.data.scale,
            model=self.model,
            train=self.train,
            averaged_with=self.averaged_with,
        )

    def with_recipe(self, recipe: Recipe) -> Config:
        """The device, the checkpoints and the threshold stay as they are."""
        data = self.data.replace(features=recipe.features, scale=recipe.scale)
        train = recipe.train.replace(**self.train.model_dump(include=_NOT_SEARCHED))
        return self.replace(
            data=data, model=recipe.model, train=train, averaged_with=recipe.averaged_with
        )
