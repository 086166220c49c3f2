"""Short identical successive calls.

The same ecall or ocall is made again and again, with less than 20 µs between one and the next.
Each pays for a transition, which can cost more than the work that it carries.

Batch them: pass many items in one call. If the calls are also short, the loop itself may belong on
the other side of the boundary. The forecast assumes that each run of calls becomes one call;
batches of 100 gain 99% of that.
"""

from collections.abc import Iterator

from sgxperf import units
from sgxperf.rulekit import Advice, Context, Proposal, Rule, advice, code_changes
from sgxperf.rulekit.equations import (
    SHORT,
    SUCCESSIVE,
    TRANSITIONS,
    mean_gap_ns,
    shortness,
    successive_edges,
)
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
        evidence = [
            f"{close:,} of its {call.count:,} calls follow the one before closely, "
            f"after {units.duration(mean_gap_ns(edge))} on average."
        ]
        steps = [Advice("batch", "Pass many items in one call.")]
        if short := shortness(call, context):
            evidence.append(short)
            steps.append(advice.move_the_caller(call))
        finding = context.about_calls(
            RULE,
            [call],
            title=f"Batch the calls of {call.name}",
            evidence=tuple(evidence),
            advice=advice.completed(steps, [call], context),
            change=None if call.id in context.sdk_ids else code_changes.batched(call),
        )
        yield Proposal(finding, {call.id: close}, {call.id: close}, precedence=1)
