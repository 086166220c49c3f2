"""Short identical successive calls.

The same ecall or ocall is made again and again, with less than 20 µs between one and the next.
Each pays for a transition, which can cost more than the work that it carries.

Batch them: pass many items in one call. That needs calls that do not depend on each other's
results. Writes are buffered and reads are made ahead, which also saves their system calls. If the
calls are short, the loop itself may belong on the other side of the boundary. The forecast assumes
that each run of calls becomes one call; batches of 100 gain 99% of that.
"""

from collections.abc import Iterator
from dataclasses import replace

from sgxperf import units
from sgxperf.rulekit import Context, Proposal, Rule, remedies
from sgxperf.rulekit.equations import (
    SHORT,
    SUCCESSIVE,
    TRANSITIONS,
    mean_gap_ns,
    shortness,
    successive_edges,
)
from sgxperf.rulekit.patterns import Pattern, inside, main_edge, proposal
from sgxperf.rulekit.switchless import SWITCHLESS

RULE = Rule(
    __name__,
    order=10,
    depends_on_scheduling=False,
    needs_true_timings=True,
    weights=SHORT | SUCCESSIVE | SWITCHLESS,
    problem=TRANSITIONS,
)


def find(context: Context) -> Iterator[Proposal]:
    for edge in successive_edges(context):
        if edge.parent_id != edge.child_id:
            continue
        call, close = context.calls[edge.child_id], sum(edge.gaps)
        nesting = main_edge(call, lambda each: each.repeated, context)
        parent = context.calls[nesting.parent_id] if nesting else None
        where = inside(parent, nesting.repeated if nesting else 0, close)
        evidence = [
            f"{close:,} of its {call.count:,} calls follow the one before closely, "
            f"after {units.duration(mean_gap_ns(edge))} on average{where}."
        ]
        if close < edge.count:
            evidence.append(f"At any distance, it follows itself {edge.count:,} times.")
        remedy = remedies.fewer(call, context)
        if short := shortness(call, context):
            evidence.append(short)
            moving = remedies.moving_the_caller([call], context)
            remedy = replace(remedy, advice=remedy.advice + moving)
        headline = f"{call.name} is called {close:,} times in quick succession{where}."
        pattern = Pattern([call], {call.id: close}, headline, evidence, parent)
        yield proposal(RULE, pattern, remedy, pattern.counts, 1, context)
