"""Short different successive calls.

One ecall or ocall is usually followed, within 20 µs, by a certain other one, as a seek is by a
write. Merged into one call, they pay for one transition instead of several. A longer chain is one
finding. If the calls are also short, the code that makes them may belong on the other side.

The forecast counts the merge alone. A chain that repeats back to back can then be batched too.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from sgxperf.analysis import units
from sgxperf.analysis.result import CallStats, IndirectEdge
from sgxperf.rules import advice, changes
from sgxperf.rules.context import Context, Proposal
from sgxperf.rules.equations import mean_gap_ns, shortness, successive_edges
from sgxperf.rules.finding import Advice

WEIGHT_GROUPS = ("successive", "short", "switchless")
_CLEARLY_COMMONER = 1.1
_PAIR = 2


@dataclass(eq=False)
class _Chain:
    links: list[IndirectEdge]
    repeats: bool = False

    @property
    def function_ids(self) -> list[int]:
        return [self.links[0].parent_id, *(link.child_id for link in self.links)]


def find(context: Context) -> Iterator[Proposal]:
    def is_better_removed(edge: IndirectEdge) -> bool:
        ends = (context.calls[edge.parent_id], context.calls[edge.child_id])
        return any(call.role in advice.BETTER_REMOVED for call in ends)

    edges = [edge for edge in successive_edges(context) if edge.parent_id != edge.child_id]
    for apart in (False, True):
        for chain in _chains(edge for edge in edges if is_better_removed(edge) == apart):
            yield _proposal(chain, context)


def _chains(edges: Iterable[IndirectEdge]) -> list[_Chain]:
    """Joins the commonest links first, so that a loop is cut where it begins again."""
    chains_with: dict[int, list[_Chain]] = {}
    for edge in sorted(edges, key=lambda edge: (-edge.count, mean_gap_ns(edge))):
        with_parent = chains_with.setdefault(edge.parent_id, [])
        with_child = chains_with.setdefault(edge.child_id, [])
        if loop := next((chain for chain in with_parent if chain in with_child), None):
            loop.repeats |= edge.child_id == loop.links[0].parent_id
            continue
        before = [c for c in with_parent if _continues(c.links[-1], edge)][:1]
        after = [c for c in with_child if _continues(edge, c.links[0])][:1]
        if before and after and set(before[0].function_ids) & set(after[0].function_ids):
            after = []
        joined = _Chain([link for c in (*before, _Chain([edge]), *after) for link in c.links])
        for function_id in joined.function_ids:
            kept = [c for c in chains_with[function_id] if c not in before and c not in after]
            chains_with[function_id] = [*kept, joined]
    return list(dict.fromkeys(chain for chains in chains_with.values() for chain in chains))


def _continues(first: IndirectEdge, second: IndirectEdge) -> bool:
    fewer, more = sorted((first.count, second.count))
    return first.child_id == second.parent_id and 2 * fewer >= more


def _commoner_link(chain: _Chain, context: Context) -> Iterator[str]:
    counts = [sum(link.gaps) for link in chain.links]
    if max(counts) > _CLEARLY_COMMONER * min(counts):
        link = chain.links[counts.index(max(counts))]
        first, second = context.calls[link.parent_id].name, context.calls[link.child_id].name
        yield (
            f"The saving also counts parts of it: {second} follows {first} {max(counts):,} times."
        )


def _decision_caveat(calls: Sequence[CallStats]) -> str | None:
    """In a pair, the first result is mostly a status. A longer chain often branches on one."""
    if len(calls) == _PAIR:
        return None
    side = "the host" if calls[0].kind == "ocall" else "the enclave"
    return f"Whatever is decided between them, from their results, moves into {side}."


def _proposal(chain: _Chain, context: Context) -> Proposal:
    calls = [context.calls[function_id] for function_id in chain.function_ids]
    removes = {link.child_id: sum(link.gaps) for link in chain.links}
    gap_ns = sum(link.close_gap_total_ns for link in chain.links) / max(sum(removes.values()), 1)
    evidence = [
        f"They come in this order {min(removes.values()):,} times, "
        f"{units.duration(gap_ns)} apart on average."
    ]
    evidence += _commoner_link(chain, context)
    steps = [Advice("merge", f"Make them one {calls[0].kind}.", _decision_caveat(calls))]
    if chain.repeats:
        steps.append(Advice("batch", "The sequence repeats, so the merged call can be batched."))
    if short := [sentence for call in calls if (sentence := shortness(call, context))]:
        evidence.append(short[0])
        steps.append(advice.move_the_caller(calls[0]))
    finding = context.about_calls(
        "sdsc",
        calls,
        title=f"Merge {units.listed([call.name for call in calls])}",
        evidence=tuple(evidence),
        advice=advice.completed(steps, calls, context),
        change=None if any(c.id in context.sdk_ids for c in calls) else changes.merged(calls),
    )
    changed = {**removes, calls[0].id: sum(chain.links[0].gaps)}
    return Proposal(finding, removes, changed, precedence=1)
