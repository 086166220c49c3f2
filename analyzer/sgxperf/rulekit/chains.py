"""Joins pairs of successive calls into chains."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field

from sgxperf.analysis.calls.result import IndirectEdge
from sgxperf.rulekit.equations import mean_gap_ns


@dataclass(eq=False)
class Chain:
    links: deque[IndirectEdge] = field(default_factory=deque)
    repeats: bool = False
    last_grown: int = 0  # of two chains that a link could continue, the earlier gets it

    @property
    def function_ids(self) -> list[int]:
        return [self.links[0].parent_id, *(link.child_id for link in self.links)]


_ChainsWith = dict[int, list[Chain]]  # by function id


def chains_of(edges: Iterable[IndirectEdge]) -> list[Chain]:
    """Joins the commonest links first, so that a loop is cut where it begins again."""
    chains_with: _ChainsWith = {}
    for step, edge in enumerate(sorted(edges, key=lambda edge: (-edge.count, mean_gap_ns(edge)))):
        with_parent = _by_age(chains_with.setdefault(edge.parent_id, []))
        with_child = _by_age(chains_with.setdefault(edge.child_id, []))
        if loop := next((chain for chain in with_parent if chain in with_child), None):
            loop.repeats |= edge.child_id == loop.links[0].parent_id
            continue
        joined = Chain(deque([edge]))
        before = next((c for c in with_parent if _continues(c.links[-1], edge)), None)
        after = next((c for c in with_child if _continues(edge, c.links[0])), None)
        if before and after and _overlap(before, after, chains_with):
            after = None
        chains_with[edge.parent_id].append(joined)
        chains_with[edge.child_id].append(joined)
        if before:
            joined = _join(before, joined, chains_with)
        if after:
            joined = _join(joined, after, chains_with)
        joined.repeats, joined.last_grown = False, step
    return list(dict.fromkeys(c for chains in chains_with.values() for c in _by_age(chains)))


def _by_age(chains: list[Chain]) -> list[Chain]:
    return sorted(chains, key=lambda chain: chain.last_grown)


def _continues(first: IndirectEdge, second: IndirectEdge) -> bool:
    fewer, more = sorted((first.count, second.count))
    return first.child_id == second.parent_id and 2 * fewer >= more


def _by_length(first: Chain, second: Chain) -> tuple[Chain, Chain]:
    """Only the shorter is ever walked, or a chain of thousands would take quadratic time."""
    return (first, second) if len(first.links) <= len(second.links) else (second, first)


def _overlap(first: Chain, second: Chain, chains_with: _ChainsWith) -> bool:
    shorter, longer = _by_length(first, second)
    return any(longer in chains_with[function_id] for function_id in shorter.function_ids)


def _join(first: Chain, second: Chain, chains_with: _ChainsWith) -> Chain:
    shorter, longer = _by_length(first, second)
    for function_id in shorter.function_ids:
        chains_with[function_id].remove(shorter)
        if longer not in chains_with[function_id]:
            chains_with[function_id].append(longer)
    if shorter is first:
        longer.links.extendleft(reversed(shorter.links))
    else:
        longer.links.extend(shorter.links)
    return longer
