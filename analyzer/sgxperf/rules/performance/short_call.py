"""A short call that is neither successive nor nested.

Most of its time is the transition. Move the function to the side that calls it. Where that cannot
be done and the calls are frequent, make it switchless: a worker thread on the other side then
serves it without a transition, at the price of a core that spins.

The finding is minor when the cost of a transition is only assumed: every call in the trace then
does more work than it spends on crossing.
"""

from collections.abc import Iterator

from sgxperf import units
from sgxperf.rulekit import Advice, Context, Proposal, Rule, advice, code_changes
from sgxperf.rulekit.equations import (
    SHORT,
    TRANSITIONS,
    is_avoidably_nested,
    shortness,
    successive_edges,
)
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
        if call.kind == "ecall":
            move = Advice("move", "Do this work in the host.", advice.LEAVES_THE_ENCLAVE)
        else:
            move = Advice("move", "Do this work in the enclave.", advice.GROWS_TRUSTED_CODE)
        transition = context.transition
        cost = units.duration(transition.of(call.kind))
        cost = f"at most {cost}" if transition.is_upper_bound else cost
        finding = context.about_calls(
            RULE,
            [call],
            title=f"Move {call.name} across the boundary",
            evidence=(short, f"Each of the {call.transitions:,} pays {cost} for its transition."),
            advice=advice.completed([move], [call], context),
            change=None if call.id in context.sdk_ids else code_changes.moved(call),
            minor=transition.source == "assumed",
        )
        claimed = {call.id: call.transitions}
        yield Proposal(finding, claimed, claimed, precedence=3)
