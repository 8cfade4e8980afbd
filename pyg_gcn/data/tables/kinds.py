"""What kind of thing a column's name says that it holds."""

import re

from pyg_gcn.data.tables.names import are_counterparts

_KEY_WORDS = {"id", "ids", "idx", "key", "no", "nr", "number", "code"}
_KINDS = """
    user customer client member student patient author actor person people player reviewer viewer
    reader listener shopper visitor employee developer doctor item product article movie film book
    song track album artist game app place venue location business restaurant hotel shop store
    merchant paper course lesson tag topic skill job company team group club event video post
    recipe ingredient drug disease symptom category brand device project repo order word document
"""
# These name a part that any node can play.
_ROLES = """
    source target src dst dest from to start end node vertex other friend follower followee
    followed following parent child manager boss supervisor mentor contact neighbor neighbour peer
    partner related linked cited citing reference sender receiver recipient buyer seller winner
    loser home away left right first second next previous prev reply referrer lender borrower head
    tail origin destination subject object coauthor similar
"""
_SHARED_START = 4  # As in `caller` and `callee`.


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:100])
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=\w{4})id\b", " id", spaced.lower()))


def _singular(word: str) -> str:
    return word.removesuffix("s")


def kind_in(name: str) -> str:
    """`user` for `user_id`, `UserID` and `users`."""
    words = [word for word in _words(name) if word not in (*_KEY_WORDS, "name")]
    return _singular("".join(words))


def names_kind(name: str, kind: str) -> bool:
    return kind_in(name) == kind_in(kind) != ""


def are_two_kinds(first: str, second: str) -> bool:
    """As `user,movie` and `farm_id,crop_id` are, and `user_id,friend_id` are not."""
    kinds, words = [kind_in(first), kind_in(second)], [_words(first), _words(second)]
    if kinds[0] in kinds[1] or kinds[1] in kinds[0] or are_counterparts(first, second):
        return False
    if not set(_ROLES.split()).isdisjoint(words[0] + words[1]):
        return False
    if set(kinds) <= set(map(_singular, _KINDS.split())):
        return True
    are_keys = all(own[-1] in _KEY_WORDS for own in words)
    start_alike = kinds[0][:_SHARED_START] == kinds[1][:_SHARED_START]
    return are_keys and min(map(len, kinds)) > 2 and not start_alike
