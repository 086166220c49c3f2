"""Lists are cut short for display, so thousands of one rule must not hide one of another."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

_Item = TypeVar("_Item")

_FEW = 5


def few_of_each_first(items: Iterable[_Item], kind_of: Callable[[_Item], Hashable]) -> list[_Item]:
    """The first few of each kind, then the others, both in their order."""
    seen: Counter[Hashable] = Counter()
    first: list[_Item] = []
    others: list[_Item] = []
    for item in items:
        seen[kind := kind_of(item)] += 1
        (first if seen[kind] <= _FEW else others).append(item)
    return first + others
