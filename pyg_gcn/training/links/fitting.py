"""Fits a trained network's mix: path models on training pairs, and all else on validation pairs."""

import logging
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from pyg_gcn.data.arrays import Ints
from pyg_gcn.training.fit.encoded import Examples
from pyg_gcn.training.links import solve
from pyg_gcn.training.links.filters import Filter, FilterScorer, affordable_order
from pyg_gcn.training.links.mix import Mix
from pyg_gcn.training.links.paths import PathModel, PathScorer
from pyg_gcn.training.links.ranking import NDCG, RECALL, Ranking
from pyg_gcn.training.links.scorer import LinkGraph, Popularity, Scorer
from pyg_gcn.training.score.metrics import roc_auc

log = logging.getLogger(__name__)

_SEED = 0x6C696E6B  # Not one that a user's own random graph is likely to share.
_MIN_VALIDATION_PAIRS = 20
_PATH_PAIRS = 40_000
_PATH_HIDDEN = 16
_DAMPINGS = (0.15, 0.3, 0.5)
_SAMPLED_SOURCES = 1500
_FROM_FILTER, _FROM_NETWORK = 250, 50  # The candidates of each source that a filter is fitted on.
_FIRST_ORDER = 3.0  # The filter's only weight, until validation says otherwise.


def _sample(examples: Examples, count: int) -> tuple[Ints, Tensor]:
    """Pairs, and whether each is a link."""
    rows = np.random.default_rng(_SEED).permutation(len(examples))[:count]
    return examples.items[rows], torch.from_numpy(examples.y[rows, 0])


def path_model(graph: LinkGraph, train: Examples, hidden: int = 0) -> PathModel:
    examples = train.for_epoch(np.random.default_rng(_SEED))
    return PathModel.fit(graph, *_sample(examples, _PATH_PAIRS), hidden)


def _is_enough(val: Examples) -> bool:
    return len(val) >= _MIN_VALIDATION_PAIRS and 0 < val.y.sum() < len(val)


def mix_with_paths(network: Scorer, train: Examples, val: Examples) -> Mix:
    paths = path_model(network.graph, train, _PATH_HIDDEN)
    if not _is_enough(val):
        return Mix(0.5, structure=0.5, paths=paths)
    pairs, is_link = _sample(val, _PATH_PAIRS)
    x = torch.stack([s.of_pairs(pairs) for s in (network, PathScorer(paths, network.graph))], dim=1)
    (of_network, of_paths), bias = solve.logistic(x, is_link, [0.5, 0.5])
    return Mix(of_network, bias, structure=of_paths, paths=paths)


def _plain_mixes(graph: LinkGraph) -> list[Mix]:
    """One for each filter that validation may choose."""
    if not (order := affordable_order(graph)):
        return [Mix(1)]
    weights = [_FIRST_ORDER] + [0] * (order - 1)
    return [Mix(0.3, filter=Filter(damping, weights)) for damping in _DAMPINGS]


def _weights(mix: Mix) -> list[float]:
    return [mix.network, mix.target_degree, *(mix.filter.weights if mix.filter else [])]


def _with_weights(mix: Mix, weights: list[float]) -> Mix:
    network, degree, *orders = weights
    filter_ = mix.filter and replace(mix.filter, weights=orders)
    return replace(mix, network=network, target_degree=degree, filter=filter_)


def _fitted_to_rank(mix: Mix, network: Scorer, ranking: Ranking, sources: Ints) -> Mix:
    """On each source's likeliest candidates, since only the top of a list is ever seen."""
    graph, shortlists = network.graph, []
    filter_ = mix.filter and FilterScorer(mix.filter, graph)
    degree = Popularity(graph).of_target[graph.space.targets]
    for chunk in graph.chunks(len(sources)):
        own, scores = sources[chunk], network.of_unseen(sources[chunk])
        terms = [scores, degree.expand_as(scores), *(filter_.terms(own) if filter_ else [])]
        merit = scores
        if filter_:
            merit = terms[2].masked_fill(scores.isinf(), -torch.inf)
            best = scores.topk(min(_FROM_NETWORK, scores.size(1))).indices
            merit.scatter_(1, best, torch.inf)
        listed = merit.topk(min(_FROM_FILTER + _FROM_NETWORK, scores.size(1))).indices
        x = torch.stack([term.gather(1, listed) for term in terms], dim=2)
        wanted = torch.from_numpy(ranking.wanted[own].toarray())
        shares = wanted.gather(1, listed) / wanted.sum(1, keepdim=True)
        shortlists.append((x.nan_to_num(neginf=0), shares, x[..., 0].isfinite()))
    x, shares, is_candidate = map(torch.cat, zip(*shortlists, strict=True))
    return _with_weights(mix, solve.softmax(x, shares, is_candidate, _weights(mix)))


def _as_probability(mix: Mix, network: Scorer, val: Examples) -> Mix:
    """Changes no source's order of its candidates."""
    pairs, is_link = _sample(val, _SAMPLED_SOURCES)
    terms = mix.scorer(network), Popularity(network.graph, of_target=0)
    x = torch.stack([term.of_pairs(pairs) for term in terms], dim=1)
    (scale, of_source), bias = solve.logistic(x, is_link, [1, 0])
    if of_source < 0:  # Only the split makes it so: a source with fewer links left has lost more.
        ((scale,), bias), of_source = solve.logistic(x[:, :1], is_link, [1]), 0
    scaled = [max(scale, 0.01) * weight for weight in _weights(mix)]
    return replace(_with_weights(mix, scaled), source_degree=of_source, bias=bias)


def mix_to_rank(network: Scorer, val: Examples) -> Mix:
    """The network alone, or with one of the filters: whichever ranks the validation links best."""
    plain = _plain_mixes(network.graph)
    if not _is_enough(val):
        return plain[len(plain) // 2]
    ranking = Ranking.of(network.graph, val.items[val.y[:, 0] == 1])
    sources = np.sort(ranking.sources[:_SAMPLED_SOURCES])
    mixes = [*(_fitted_to_rank(mix, network, ranking, sources) for mix in plain), Mix(1)]
    scores = [ranking.scores(mix.scorer(network), sources) for mix in mixes]
    best = int(np.argmax([own[RECALL] + own[NDCG] for own in scores]))
    log.info(
        "validation %s on %s sources: the network alone %.4f, the chosen mix %.4f",
        *(RECALL, f"{len(sources):,}", scores[-1][RECALL], scores[best][RECALL]),
    )
    return _as_probability(mixes[best], network, val)


def _fitted_to_answers(mix: Mix, network: Scorer, pairs: Ints, is_link: Tensor) -> Mix:
    graph = network.graph
    scorers = Popularity(graph, of_target=0), network, Popularity(graph, of_source=0)
    terms = [scorer.of_pairs(pairs) for scorer in scorers]
    if mix.filter:
        terms += graph.picked(FilterScorer(mix.filter, graph).terms, pairs)
    prior = [0, *_weights(mix)]
    (of_source, *weights), bias = solve.logistic(torch.stack(terms, dim=1), is_link, prior)
    return replace(_with_weights(mix, weights), source_degree=of_source, bias=bias)


def mix_to_answer(network: Scorer, val: Examples) -> Mix:
    """On two sides, for telling links from the user's own non-links."""
    if not _is_enough(val):
        return Mix(1)
    pairs, is_link = _sample(val, 4 * _SAMPLED_SOURCES)
    mixes = [_fitted_to_answers(m, network, pairs, is_link) for m in _plain_mixes(network.graph)]
    is_yes = is_link.numpy() == 1
    return max(mixes, key=lambda mix: roc_auc(mix.scorer(network).of_pairs(pairs).numpy(), is_yes))
