"""Columns of free text, as the vectors of a sentence-transformers model that the user names."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from pyg_gcn.data.arrays import Floats, Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.encode.encoder import ColumnEncoder
from pyg_gcn.data.tables.column import Column
from pyg_gcn.errors import InputError

_PROBE = "A short sentence, by which a model is known again."
_LENGTH = 4  # Of a centred vector, on average.

# All runs and folds share a column's vectors.
_vectors: WeakKeyDictionary[Column, dict[str, Floats]] = WeakKeyDictionary()


@lru_cache(maxsize=1)
def _load(name: str) -> Any:
    """Neither the model's own code nor a pickle of its weights is run."""
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError as error:
        raise InputError(
            "data.text_model needs sentence-transformers. Install the [text] extra"
        ) from error
    try:
        return SentenceTransformer(
            name, trust_remote_code=False, model_kwargs={"use_safetensors": True}
        )
    except (OSError, ValueError) as error:
        cause = " ".join(str(error).split())[:300]
        raise InputError(
            f"data.text_model: {name!r} does not load. Name a model with safetensors weights, on "
            f"the Hugging Face Hub or in a folder. {cause}"
        ) from error


def _embedded(name: str, texts: list[str]) -> Floats:
    found = _load(name).encode(texts, normalize_embeddings=True, show_progress_bar=False)
    return np.asarray(found, np.float32)


def _of_cells(name: str, column: Column) -> Floats:
    """NaN for a gap."""
    known = _vectors.setdefault(column, {})
    if name not in known:
        codes, texts = pd.factorize(column.filled_text, sort=True)
        vectors = _embedded(name, texts.tolist())
        vectors[np.asarray(texts == "")] = np.nan
        known[name] = vectors[codes]
    return known[name]


@dataclass(frozen=True, eq=False)
class SentenceEncoder(ColumnEncoder):
    """The run keeps the model's name, and not its weights."""

    kind = "sentences"
    model: str
    probe: Floats
    mean: Floats
    scale: float

    @classmethod
    def fit(cls, column: Column, train: Ints, model: str = "") -> Self:
        (probe,), vectors = _embedded(model, [_PROBE]), _of_cells(model, column)[train]
        vectors = vectors[~np.isnan(vectors[:, 0])]
        mean = vectors.sum(axis=0) / max(len(vectors), 1)
        length = np.sqrt(np.square(vectors - mean).sum() / max(len(vectors), 1))
        return cls(column.name, model, probe, mean, float(_LENGTH / max(length, 0.01)))

    @property
    def width(self) -> int:
        return len(self.mean)

    @property
    def column_kind(self) -> str:
        return f"text, by {self.model}"

    def names(self, dataset: Dataset) -> list[str]:
        return [f"{self.column}[{i}]" for i in range(self.width)]

    def named(self, dataset: Dataset, nodes: Ints, importance: Floats) -> pd.Series:
        return pd.Series({self.column: importance.sum()})

    def encode(self, column: Column) -> Floats:
        (probe,) = _embedded(self.model, [_PROBE])
        if probe.shape != self.probe.shape or not np.allclose(probe, self.probe, atol=0.01):
            raise InputError(
                f"The text model {self.model!r} has changed since training. Restore it, or train "
                "again"
            )
        return np.nan_to_num((_of_cells(self.model, column) - self.mean) * self.scale)
