"""What the names of columns say."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

MAX_KEY_COLUMNS = 50  # Ids are looked for among this many columns.

# The surest first. Start and end may be times.
_FROM_AND_TO = [
    ("source", "target"),
    ("src", "dst"),
    ("src", "dest"),
    ("source", "destination"),
    ("from", "to"),
    ("node1", "node2"),
    ("nodea", "nodeb"),
    ("id1", "id2"),
    ("start", "end"),
    ("head", "tail"),
]
# These and the next keep the order of their columns.
_TWO_ROLES = [
    ("subject", "object"),
    ("origin", "destination"),
    ("origin", "dest"),
    ("sender", "receiver"),
    ("sender", "recipient"),
    ("follower", "followee"),
    ("citing", "cited"),
    ("parent", "child"),
]
_TWO_KINDS = [("user", "item"), ("user", "movie"), ("user", "product"), ("customer", "product")]
_NUMBERED = [("1", "2"), ("a", "b")]
_PLAIN_RESTS = ("", "id", "node", "nodeid")


class NamedPair(NamedTuple):
    """Two columns whose names differ as those of an edge's ends do."""

    positions: tuple[int, int]
    is_plain: bool  # As `from` and `to_id` are, and `fromRegion` and `score1` are not.
    may_be_times: bool


@lru_cache(maxsize=1 << 16)
def simplified(name: str) -> str:
    """A column name without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", name).casefold()


def is_position(name: str) -> bool:
    return bool(re.fullmatch(r"-?[0-9]{1,18}", name))


def _counterparts(names: list[str], first: str, second: str) -> Iterator[tuple[int, int, str]]:
    """The positions of names that differ only in these words, and what else they say."""
    for position, name in enumerate(names):
        for found in re.finditer(first, name):
            before, after = name[: found.start()], name[found.end() :]
            if before + second + after in names:
                yield position, names.index(before + second + after), before + after


def named_pairs(names: Sequence[str]) -> list[NamedPair]:
    # Neo4j writes the kind of node in brackets.
    plain = [simplified(re.sub(r"\(\w*\)$", "", name[:100])) for name in names[:MAX_KEY_COLUMNS]]
    pairs: dict[frozenset[int], NamedPair] = {}
    for words in (*_FROM_AND_TO, *_TWO_ROLES, *_TWO_KINDS, *_NUMBERED):
        for first, second, rest in _counterparts(plain, *words):
            if words in _NUMBERED and (len(rest) < 2 or rest.isdigit()):
                continue
            if words not in _FROM_AND_TO:
                first, second = sorted((first, second))
            may_be_times = words[0] in ("from", "start") and "id" not in rest
            pair = NamedPair((first, second), rest in _PLAIN_RESTS, may_be_times)
            pairs.setdefault(frozenset(pair.positions), pair)
    return list(pairs.values())


def names_endpoints(names: Sequence[str]) -> bool:
    return any(pair.is_plain for pair in named_pairs(names))


def are_counterparts(first: str, second: str) -> bool:
    """Whether they name two roles of one kind of thing, as `from_user` and `to_user` do."""
    names = [simplified(first[:100]), simplified(second[:100])]
    pairs = (*_FROM_AND_TO, *_TWO_ROLES, *_NUMBERED)
    return any(next(_counterparts(names, *words), None) for words in pairs)
