"""Short nested calls.

An ocall is made right at the start or the end of its ecall, or it is short; the same goes for an
ecall inside an ocall. The typical case is an ecall that begins by asking the host for memory.

Reorder first: do that work before or after the enclosing call, where it needs no transition.
Otherwise duplicate the function on the side that calls it. A call that is made many times in one
parent cannot be reordered, and is batched instead. I/O is never duplicated, and what runs in
another enclave stays there. Ocalls whose names show that they read, write, allocate or read the
clock get advice of their own.
"""

from collections.abc import Iterator
from dataclasses import replace

from sgxperf import units
from sgxperf.analysis.calls.result import CallStats, DirectEdge
from sgxperf.rulekit import Advice, Context, Proposal, Rule, code_changes, remedies
from sgxperf.rulekit.equations import (
    EDGE,
    SHORT,
    TRANSITIONS,
    EdgePlace,
    Side,
    edge_place,
    is_avoidably_nested,
    natural_side,
    shortness,
)
from sgxperf.rulekit.patterns import Pattern, Remedy, inside, proposal
from sgxperf.rulekit.purposes import Purposes, are_about_equal, is_many_in_one_parent
from sgxperf.rulekit.switchless import SWITCHLESS

RULE = Rule(
    __name__,
    order=30,
    depends_on_scheduling=False,
    needs_true_timings=True,
    weights=SHORT | EDGE | SWITCHLESS,
    problem=TRANSITIONS,
)
_FEW_STEPS = 4
_ALLOCATE_BEFORE = Advice(
    "reorder",
    "Allocate before the ecall and pass the buffer in, or keep a pool of host memory; "
    "make the allocation ocall only when that runs out.",
)
_PASS_THE_TIME = Advice(
    "reorder",
    "Pass the time in with the ecall, or read it from host memory that a timer updates, "
    "instead of asking for the clock.",
    remedies.HOST_HAS_THE_TIME,
)


def find(context: Context) -> Iterator[Proposal]:
    for call in context.ordinary.values():
        if is_avoidably_nested(call, context):
            yield _proposal(call, edge_place(call, context), context)


def _proposal(call: CallStats, place: EdgePlace | None, context: Context) -> Proposal:
    purposes, edges = Purposes.of(context), context.parents[call.id]
    edge = max(edges, key=place.count_in if place else lambda each: each.count, default=None)
    pattern = _pattern(call, place, edge, context)
    is_better_removed = call.role in remedies.BETTER_REMOVED
    removes, precedence = {call.id: call.nested}, 0 if is_better_removed else 2
    if remedy := remedies.special(call, context):
        if pair := purposes.bracket(call):
            # One change removes both, so the finding on the first takes in the second.
            removes = {each.id: each.nested for each in pair}
            pattern, precedence = replace(pattern, counts=removes), 2 + pair.index(call)
    elif edge and _can_reorder(call, place, edge, context):
        remedy = _reordering(call, place, edge, context)
        if not is_better_removed:
            lone = [each for each in edges if not is_many_in_one_parent(each)]
            removes = {call.id: sum(place.count_in(e) if place else e.count for e in lone)}
            pattern = replace(pattern, counts=removes)
    else:
        remedy = remedies.fewer(call, context)
        if not is_better_removed and edge:
            # Each parent still needs one call.
            removes = {call.id: sum(max(e.count - e.nesting_parents, e.repeated) for e in edges)}
        advice = remedy.advice + _duplicating(call, context)
        remedy = replace(remedy, advice=advice, is_sure=remedy.is_sure and any(removes.values()))
    return proposal(RULE, pattern, remedy, removes, precedence, context)


def _pattern(
    call: CallStats, place: EdgePlace | None, edge: DirectEdge | None, context: Context
) -> Pattern:
    parent = context.calls[edge.parent_id] if edge else None
    is_only = parent and len(context.parents[call.id]) == 1
    outer = parent.name if parent and is_only else "another call"
    if place:
        count, part = place.count, place.count_in(edge) if edge else 0
        what = f"come within 20 µs of the {place.side} of {outer}"
    else:
        count, part, what = call.nested, edge.count if edge else 0, f"interrupt {outer}"
    where = "" if is_only else inside(parent, part, count)
    evidence = [f"{count:,} of its {call.count:,} calls {what}{where}."]
    if parent and edge and is_many_in_one_parent(edge) and edge.count >= 2 * edge.nesting_parents:
        evidence.append(f"One {parent.name} makes about {edge.count / edge.nesting_parents:,.0f}.")
    evidence += filter(None, [shortness(call, context)])
    where = inside(parent, edge.count if edge else 0, call.nested)
    headline = f"{call.name} is called {call.nested:,} times{where}."
    return Pattern([call], {call.id: call.nested}, headline, evidence, parent)


def _can_reorder(
    call: CallStats, place: EdgePlace | None, edge: DirectEdge, context: Context
) -> bool:
    """I/O amid other work or many calls, or that waits for a partner, is one step of many."""
    purposes = Purposes.of(context)
    io = purposes.io(call)
    if is_many_in_one_parent(edge) or io == "seek":
        return False
    siblings = sum(each.count for each in context.children[edge.parent_id])
    if io and siblings > _FEW_STEPS * edge.count:
        return False
    return not io or io == "write" or bool(place and not purposes.waits(call))


def _side(call: CallStats, place: EdgePlace | None, context: Context) -> Side:
    """Data cannot be written before the call that produces it, nor read after its use."""
    if (io := Purposes.of(context).io(call)) in ("read", "write"):
        return "start" if io == "read" else "end"
    return place.side if place and call.role != "allocation" else natural_side(call)


def _reordering(
    call: CallStats, place: EdgePlace | None, edge: DirectEdge, context: Context
) -> Remedy:
    parent, side = context.calls[edge.parent_id], _side(call, place, context)
    order = "before" if side == "start" else "after"
    if place:
        title = f"Do the work of {call.name} {order} {parent.name}"
        text = f"Do it {order} {parent.name}, where it needs no transition of its own."
    else:
        title = f"Avoid {call.name} during {parent.name}"
        text = f"If it need not happen just then, do it {order} {parent.name}."
    caveat = f"{parent.name} must not need its result."
    if side == "start":
        caveat = "Its arguments must be known by then."
    if edge.count < parent.count and not are_about_equal(edge.count, parent.count):
        decider = "the host" if call.kind == "ocall" else "the enclave"
        share = units.percent(edge.count / parent.count)
        caveat += f" Only {share} of those calls make it, and that decision may move to {decider}."
    known = {"allocation": _ALLOCATE_BEFORE, "clock": _PASS_THE_TIME}
    advice = (known.get(call.role) or Advice("reorder", text, caveat), *_duplicating(call, context))
    if Purposes.of(context).io(call) == "write":
        advice += (remedies.BUFFER,)
    return Remedy(title, advice, change=code_changes.reordered(call, parent, side))


def _duplicating(call: CallStats, context: Context) -> tuple[Advice, ...]:
    if Purposes.of(context).io(call) or call.role != "ordinary":
        return ()
    if call.kind == "ocall":
        return (Advice("duplicate", "Implement it in the enclave.", remedies.NEEDS_NO_HOST),)
    return (Advice("duplicate", "Implement it in the host.", remedies.LEAVES_THE_ENCLAVE),)
