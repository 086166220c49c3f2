"""Short different successive calls.

One ecall or ocall is usually followed, within 20 µs, by a certain other one, as a seek is by a
write. Merged into one call, they pay for one transition instead of several. A longer chain is one
finding. If the calls are also short, the code that makes them may belong on the other side.

The forecast counts the merge alone. A chain that repeats back to back can then be batched too.
"""

from collections.abc import Iterator, Sequence

from sgxperf import units
from sgxperf.analysis.calls.result import CallStats, IndirectEdge
from sgxperf.rulekit import Advice, Context, Proposal, Rule, advice, code_changes
from sgxperf.rulekit.chains import Chain, chains_of
from sgxperf.rulekit.equations import SHORT, SUCCESSIVE, TRANSITIONS, shortness, successive_edges
from sgxperf.rulekit.switchless import SWITCHLESS

RULE = Rule(
    __name__,
    order=20,
    depends_on_scheduling=False,
    needs_true_timings=True,
    weights=SHORT | SUCCESSIVE | SWITCHLESS,
    problem=TRANSITIONS,
)
_CLEARLY_COMMONER = 1.1
_PAIR = 2


def find(context: Context) -> Iterator[Proposal]:
    def is_better_removed(edge: IndirectEdge) -> bool:
        ends = (context.calls[edge.parent_id], context.calls[edge.child_id])
        return any(call.role in advice.BETTER_REMOVED for call in ends)

    edges = [edge for edge in successive_edges(context) if edge.parent_id != edge.child_id]
    for apart in (False, True):
        for chain in chains_of(edge for edge in edges if is_better_removed(edge) == apart):
            yield _proposal(chain, context)


def _commoner_link(chain: Chain, context: Context) -> Iterator[str]:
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


def _proposal(chain: Chain, context: Context) -> Proposal:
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
    is_the_sdks = any(call.id in context.sdk_ids for call in calls)
    finding = context.about_calls(
        RULE,
        calls,
        title=f"Merge {units.listed([call.name for call in calls])}",
        evidence=tuple(evidence),
        advice=advice.completed(steps, calls, context),
        change=None
        if is_the_sdks
        else code_changes.merged(calls, min(e.count for e in chain.links)),
    )
    changed = {**removes, calls[0].id: sum(chain.links[0].gaps)}
    return Proposal(finding, removes, changed, precedence=1)
