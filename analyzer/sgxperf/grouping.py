"""Sorts items into lists by a key."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TypeVar

_Key = TypeVar("_Key")
_Item = TypeVar("_Item")


def grouped(pairs: Iterable[tuple[_Key, _Item]]) -> dict[_Key, list[_Item]]:
    """Keys and items keep their order. Any other key gives an empty list."""
    groups = defaultdict(list)
    for key, item in pairs:
        groups[key].append(item)
    return groups
