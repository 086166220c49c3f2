"""Short nested calls.

An ocall is made right at the start or the end of its ecall, or it is short; the same goes for an
ecall inside an ocall. The typical case is an ecall that begins by asking the host for memory.

Reorder first: do that work before or after the enclosing call, where it needs no transition.
Otherwise duplicate the function on the side that calls it. Ocalls whose names show that they
allocate, read the clock, print, or belong to the SDK's protected files get advice of their own.
"""

from collections.abc import Iterator

from sgxperf import units
from sgxperf.analysis.calls.result import CallStats
from sgxperf.rulekit import Advice, Context, Proposal, Rule, advice, code_changes
from sgxperf.rulekit.equations import (
    EDGE,
    SHORT,
    TRANSITIONS,
    EdgePlace,
    edge_place,
    is_avoidably_nested,
    natural_side,
    shortness,
)
from sgxperf.rulekit.switchless import SWITCHLESS

RULE = Rule(
    __name__,
    order=30,
    depends_on_scheduling=False,
    needs_true_timings=True,
    weights=SHORT | EDGE | SWITCHLESS,
    problem=TRANSITIONS,
)


def find(context: Context) -> Iterator[Proposal]:
    for call in context.ordinary.values():
        if is_avoidably_nested(call, context):
            yield _proposal(call, edge_place(call, context), context)


def _proposal(call: CallStats, place: EdgePlace | None, context: Context) -> Proposal:
    parent = context.main_parent(call)
    outer = parent.name if parent else "the enclosing call"
    others = len(context.parents[call.id]) - 1
    where = f"{outer} or {units.counted(others, 'other call')}" if others > 0 else outer
    side = place.side if place and call.role != "allocation" else natural_side(call)
    if place:
        order = "before" if side == "start" else "after"
        title = f"Do the work of {call.name} {order} {outer}"
        evidence = (
            f"{place.count:,} of its {call.count:,} calls come within 20 µs of "
            f"the {place.side} of {where}."
        )
        reorder = f"Do it {order} {outer}, where it needs no transition of its own."
    else:
        title = f"Avoid {call.name} during {outer}"
        evidence = f"{call.nested:,} of its {call.count:,} calls interrupt {where}."
        reorder = f"If it need not happen just then, do it before or after {outer}."
    if call.kind == "ocall":
        duplicate = Advice("duplicate", "Implement it in the enclave.", advice.GROWS_TRUSTED_CODE)
    else:
        duplicate = Advice("duplicate", "Implement it in the host.", advice.LEAVES_THE_ENCLAVE)
    change = None
    if call.id not in context.sdk_ids:
        change = code_changes.reordered(call, parent, side) if parent else code_changes.moved(call)
        if call.role == "identity":
            title, change = f"Remember the answer of {call.name}", code_changes.remembered(call)
    finding = context.about_calls(
        RULE,
        [call],
        title=title,
        evidence=tuple(filter(None, (evidence, shortness(call, context)))),
        advice=advice.completed([Advice("reorder", reorder), duplicate], [call], context),
        change=change,
    )
    is_better_removed = call.role in advice.BETTER_REMOVED
    claimed = {call.id: place.count if place and not is_better_removed else call.nested}
    return Proposal(finding, claimed, claimed, precedence=0 if is_better_removed else 2)
