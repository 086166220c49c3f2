"""A short call that is neither successive nor nested.

Most of its time is the transition. Move the function to the side that calls it, unless it does I/O,
belongs to the SDK or leads to another enclave. Where it cannot move and the calls are frequent,
make it switchless: a worker thread on the other side then serves it without a transition, at the
price of a core that spins.

The finding is minor when the cost of a transition is only assumed: every call in the trace then
does more work than it spends on crossing.
"""

from collections.abc import Iterator
from dataclasses import replace

from sgxperf import units
from sgxperf.analysis.calls.result import CallStats
from sgxperf.rulekit import Advice, Context, Proposal, Rule, code_changes, remedies
from sgxperf.rulekit.equations import (
    SHORT,
    TRANSITIONS,
    is_avoidably_nested,
    shortness,
    successive_edges,
)
from sgxperf.rulekit.patterns import Pattern, Remedy, proposal
from sgxperf.rulekit.purposes import Purposes
from sgxperf.rulekit.switchless import SWITCHLESS

RULE = Rule(
    __name__,
    order=40,
    depends_on_scheduling=False,
    needs_true_timings=True,
    weights=SHORT | SWITCHLESS,
    problem=TRANSITIONS,
)


def find(context: Context) -> Iterator[Proposal]:
    successive = {id_ for e in successive_edges(context) for id_ in (e.parent_id, e.child_id)}
    for call in context.ordinary.values():
        short = shortness(call, context)
        if not short or call.id in successive or is_avoidably_nested(call, context):
            continue
        transition = context.transition
        cost = units.duration(transition.of(call.kind))
        cost = f"at most {cost}" if transition.is_upper_bound else cost
        pattern = Pattern(
            [call],
            {call.id: call.transitions},
            f"{call.name} crosses the boundary {call.transitions:,} times for very little work.",
            (short, f"Each of the {call.transitions:,} pays {cost} for its transition."),
        )
        found = proposal(RULE, pattern, _remedy(call, context), pattern.counts, 3, context)
        is_minor = found.finding.minor or transition.source == "assumed"
        yield replace(found, finding=replace(found.finding, minor=is_minor))


def _remedy(call: CallStats, context: Context) -> Remedy:
    if remedies.special(call, context) or Purposes.of(context).io(call) or call.role != "ordinary":
        return remedies.fewer(call, context)
    if call.kind == "ecall":
        move = Advice("move", "Do this work in the host.", remedies.LEAVES_THE_ENCLAVE)
    else:
        move = Advice("move", "Do this work in the enclave.", remedies.NEEDS_NO_HOST)
    return Remedy(f"Move {call.name} across the boundary", (move,), change=code_changes.moved(call))
