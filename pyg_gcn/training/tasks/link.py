"""A score for each pair of nodes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from pyg_gcn.config.schema import Config
from pyg_gcn.data.dataset import Graph, Ints, key_pairs, pair_keys
from pyg_gcn.data.encode.encoder import Encoder
from pyg_gcn.data.encode.features import fit_encoders
from pyg_gcn.data.labels import Labels, Target
from pyg_gcn.data.split import links
from pyg_gcn.data.split.links import LinkSplit
from pyg_gcn.data.split.rows import Split
from pyg_gcn.data.split.seen import Seen
from pyg_gcn.training.fit import objective
from pyg_gcn.training.fit.batches import OneGraphTask
from pyg_gcn.training.fit.decoders import DotDecoder, MLPDecoder, score_pairs
from pyg_gcn.training.fit.network import Batch, Network, build_gcn
from pyg_gcn.training.score import metrics, ranking
from pyg_gcn.training.score.inference import infer
from pyg_gcn.training.score.metrics import Scores

DEFAULT_TOP = 10


class LinkTask(OneGraphTask):
    example = "pair"
    split: LinkSplit

    @classmethod
    def split_up(cls, graph: Graph, config: Config) -> tuple[Labels | None, list[Split]]:
        return None, links.make_link_splits(graph, config)

    @classmethod
    def for_training(
        cls, graph: Graph, config: Config, labels: Labels | None, split: Split
    ) -> Self:
        assert isinstance(split, LinkSplit)
        graph = links.without_held_out(graph, split)
        encoders = fit_encoders(graph, config, np.arange(graph.num_nodes))
        return cls(graph, config, encoders, Target("flags", ["link"]), None, split)

    @classmethod
    def for_saved(
        cls,
        graph: Graph,
        config: Config,
        encoders: Sequence[Encoder],
        target: Target,
        seen: Seen,
        is_own: bool,
        scoring: bool,
    ) -> Self:
        if not scoring:
            return cls(graph, config, encoders, target)
        split = links.split_for_scoring(graph, config, seen.edges_in(graph))
        return cls(links.without_held_out(graph, split), config, encoders, target, None, split)

    def seen(self) -> Seen:
        rows = np.append(self.split.train, self.split.val)
        return Seen(
            self.graph.ids,
            np.zeros(self.graph.num_nodes, np.int8),
            self.split.pairs[:, rows[self.split.is_edge[rows]]],
        )

    @cached_property
    def y(self) -> np.ndarray:
        return self.split.is_edge.astype(np.float32)[:, None]

    def build_network(self) -> Network:
        options = self.config.model
        decoder = DotDecoder() if options.decoder == "dot" else MLPDecoder(options.hidden)
        return Network(build_gcn(options, self.features.width, options.hidden), decoder)

    @cached_property
    def _train_keys(self) -> links.Keys:
        return pair_keys(self.split.pairs[:, self.split.train], self.graph.num_nodes)

    def epoch_examples(self, random: np.random.Generator) -> tuple[Ints, np.ndarray]:
        """Every training edge, and as many fresh pairs that are not one."""
        edges, count = self._train_keys, self.graph.num_nodes
        keys = np.append(edges, links.sample_non_edges(len(edges), edges, count, random))
        return key_pairs(keys, count).T, (np.arange(len(keys)) < len(edges)).astype(np.float32)[
            :, None
        ]

    def batch(self, examples: Ints, random: np.random.Generator) -> Batch:
        nodes, places = np.unique(examples, return_inverse=True)
        index = torch.from_numpy(places.reshape(-1, 2).T).to(self.device)
        return replace(self.sampled(nodes, random), index=index)

    @cached_property
    def _whole_graph(self) -> Batch:
        return self.exact(None, training=True)

    def batches(self, seed: Sequence[int]) -> Iterator[tuple[Batch, Tensor, float]]:
        if self.config.batch_size:
            return super().batches(seed)
        pairs, y = (
            torch.from_numpy(a).to(self.device)
            for a in self.epoch_examples(np.random.default_rng(seed))
        )
        return iter([(replace(self._whole_graph, index=pairs.t()), y, 1)])

    def _vectors(self, network: Network) -> Tensor:
        return infer(network.gcn, self.features, self.adjacency, self.device)[1]

    def val_outputs(self, network: Network) -> Tensor:
        batch = None if self.config.batch_size else self._whole_graph
        z = (
            network.gcn.forward_blocks(batch.x, batch.blocks, batch.aggregated)
            if batch
            else self._vectors(network)
        )
        return score_pairs(network.head, z, self.split.pairs[:, self.split.val])

    def infer(self, network: Network) -> tuple[Tensor, Tensor]:
        z = self._vectors(network.eval())
        return z.cpu(), score_pairs(network.head, z, self.split.pairs)

    @property
    def headline(self) -> str:
        return "roc_auc"

    def scores(self, outputs: Tensor, rows: Ints) -> Scores:
        return metrics.link_scores(outputs[rows, 0].numpy(), self.split.is_edge[rows])

    def _pair_table(self, pairs: Ints, outputs: Tensor) -> pd.DataFrame:
        ids, score = self.index(), objective.estimates(self.target, outputs.double())[:, 0]
        return pd.DataFrame({"source": ids[pairs[0]], "target": ids[pairs[1]], "score": score})

    def table(self, outputs: Tensor) -> pd.DataFrame:
        """The held-out pairs."""
        table = self._pair_table(self.split.pairs, outputs)
        table = table.assign(
            split=self.part_names(len(outputs)), is_edge=self.split.is_edge.astype(int)
        )
        return table.iloc[len(self.split.train) :].reset_index(drop=True)

    def predict(self, network: Network, pairs: Any = None, top: int | None = None) -> pd.DataFrame:
        z = self._vectors(network.eval())
        if pairs is None:
            return self._pair_table(
                *ranking.likeliest_missing(
                    network.head, z, self.graph.neighbours, top or DEFAULT_TOP
                )
            )
        given = links.read_pairs(pairs, self.graph, self.config.data)
        return self._pair_table(given, score_pairs(network.head, z, given))

    def baselines(self, seed: int) -> dict[str, Scores]:
        rows = self.split.test
        score = ranking.adamic_adar(self.graph.neighbours, self.split.pairs[:, rows])
        return {"Adamic-Adar": metrics.link_scores(score, self.split.is_edge[rows])}
