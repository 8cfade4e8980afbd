"""The one schema that YAML, the command line, Python and tuning share. It needs no torch."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator


def _as_list(value: Any) -> Any:
    return value if value is None or isinstance(value, (list, tuple)) else [value]


def _folded(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _no_norm(value: Any) -> Any:
    return None if _folded(value) == "none" else _folded(value)


Folded = BeforeValidator(_folded)
Names = Annotated[list[str] | None, BeforeValidator(_as_list)]
Scale = Annotated[Literal["auto", "row", "none"], Folded]
Count = Annotated[int, Field(ge=1)]
Rate = Annotated[float, Field(ge=0, lt=1)]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )

    def but(self, **changes: Any) -> Self:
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
    scale: Scale = "auto"
    """For feature matrices. auto standardises dense ones whose values leave [-1, 1]."""
    feature_rows: Annotated[Literal["id", "table"] | None, Folded] = None
    """Whether a feature matrix's rows follow numeric ids or the node table."""
    weight: str | None = "auto"
    """The edge weight column. auto takes weight, else value, when present."""
    directed: bool = False
    endpoints: Annotated[tuple[str, str] | None, BeforeValidator(_as_list)] = None
    """The source and target columns of an edge table."""
    delimiter: str | None = None
    header: bool | None = None
    """With `delimiter`, the layout of `source`."""
    nodes_delimiter: str | None = None
    nodes_header: bool | None = None
    """With `nodes_delimiter`, the layout of every other table."""
    comments: bool = True
    """Whether lines that start with # or % can be comments."""
    decimal: Literal[".", ","] | None = None
    dayfirst: bool | None = None

    @model_validator(mode="after")
    def _one_source_of_labels(self) -> Self:
        if self.target and self.communities:
            raise ValueError("set data.target or data.communities, not both")
        return self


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

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        kinds = [k for k in ("column", "per_class", "folds", "scaffold") if getattr(self, k)]
        kinds += ["val"] if self.column and self.val is not None else []
        kinds += ["test"] if (self.column or self.folds) and self.test is not None else []
        if len(kinds) > 1:
            raise ValueError(f"split.{kinds[0]} and split.{kinds[1]} cannot be combined. Keep one")
        if (self.val or 0) + (self.test or 0) >= 1:
            raise ValueError("split.val and split.test leave no training rows. Lower them")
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
    readout: Annotated[Literal["sum", "mean", "max"], Folded] = "sum"
    decoder: Annotated[Literal["dot", "mlp"], Folded] = "dot"


class TrainConfig(Section):
    epochs: Count = 200
    lr: Annotated[float, Field(gt=0)] = 0.01
    schedule: Annotated[Literal["constant", "cosine"], Folded] = "constant"
    weight_decay: Annotated[float, Field(ge=0)] = 5e-4
    decay_layers: Annotated[Literal["all", "first"], Folded] = "all"
    patience: Count | None = 100
    """Epochs without a better validation score before stopping. null never stops early."""
    select: Annotated[Literal["auto", "loss", "accuracy", "roc_auc", "last"], Folded] = "auto"
    """What picks the best epoch."""
    device: Annotated[str, Folded] = "auto"
    batch_size: Count | None = None
    neighbors: Annotated[list[Annotated[int, Field(ge=-1)]] | None, BeforeValidator(_as_list)] = (
        None
    )
    """Neighbours to sample at each hop, nearest first. -1 keeps all."""
    checkpoint_seconds: Annotated[float, Field(ge=0)] = 30.0


class Recipe(Section):
    """All that a search may choose."""

    features: Names = None
    scale: Scale = "auto"
    model: ModelConfig = ModelConfig()
    train: TrainConfig = TrainConfig()


class Config(Section):
    """A whole job. docs/config.md describes each key."""

    task: Annotated[Literal["node", "graph", "link"], Folded] = "node"
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    runs: Count = 1
    out: str | None = None
    baselines: bool = True
    pictures: bool = True
    data: DataConfig = DataConfig()
    split: SplitConfig = SplitConfig()
    model: ModelConfig = ModelConfig()
    train: TrainConfig = TrainConfig()
    later_runs: list[Recipe] = []
    """Written by a search whose later runs or folds chose differently from the first."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        hops = self.train.neighbors
        if hops and self.model.model_fields_set and len(hops) != self.model.layers:
            raise ValueError(
                f"train.neighbors has {len(hops)} numbers, but model.layers is "
                f"{self.model.layers}. Give one per layer"
            )
        unusable = {
            "node": ["data.graphs", "split.scaffold"],
            "graph": ["data.communities", "train.neighbors"],
            "link": [
                *("data.graphs", "data.communities", "data.directed", "data.target"),
                *("split.column", "split.per_class", "split.folds", "split.scaffold"),
            ],
        }
        for key in unusable[self.task]:
            section, name = key.split(".")
            if getattr(getattr(self, section), name):
                raise ValueError(
                    f"{key} does not apply to task={self.task}. Remove it, or set task"
                )
        return self

    @property
    def batch_size(self) -> int | None:
        """Examples per step over all processes, or ``None`` for all at once."""
        default = 128 if self.task == "graph" else 1024 if self.train.neighbors else None
        return self.train.batch_size or default

    @property
    def recipe(self) -> Recipe:
        return Recipe(
            features=self.data.features, scale=self.data.scale, model=self.model, train=self.train
        )

    def with_recipe(self, recipe: Recipe) -> "Config":
        data = self.data.but(features=recipe.features, scale=recipe.scale)
        return self.but(data=data, model=recipe.model, train=recipe.train)
