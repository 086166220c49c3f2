"""Switchless workers that have no core of their own.

The caller of a switchless call spins until a worker has run it, and the worker spins until the next
call. On one core each has to wait for the scheduler to stop the other, which takes a hundred times
as long as a transition. It shows as callers that wait for a CPU during slow switchless calls,
whatever the number of cores: a container or `taskset` may allow fewer than the machine has.

Make the calls ordinary, or leave a core for each worker and caller. There is no forecast, as the
work of an ecall cannot be told from its wait, nor the wait of an ocall from its ecall's work.
"""

from collections.abc import Iterator

from sgxperf import units
from sgxperf.rulekit import Advice, Change, Context, Proposal, Rule, code_changes, work
from sgxperf.rulekit.equations import TRANSITIONS
from sgxperf.rulekit.starvation import starved_calls, waiting_share

RULE = Rule(
    __name__,
    order=75,
    depends_on_scheduling=True,
    needs_true_timings=True,
    weights=work.WORK,
    explains_slow_calls=True,
    gated_as="warning",
    is_one_per_run=True,
    fix_reveals=TRANSITIONS,
)

_ADVICE = (
    Advice("ordinary", "Remove transition_using_threads."),
    Advice("add-cores", "Leave a core free for each worker and each caller, and measure again."),
)


def find(context: Context) -> Iterator[Proposal]:
    starved = context.derived(starved_calls)
    if not starved:
        return
    # An ecall's duration is measured, and an ocall's wait only bounded.
    first = next((each for each in starved if each.call.kind == "ecall"), starved[0])
    holders = {holder.id: holder for each in starved for holder in each.holders}
    stake_ns = {id_: work.work_ns(holder, context) for id_, holder in holders.items()}
    share = units.percent(waiting_share(holders.values(), context))
    evidence = [
        f"Callers and workers spin in turns: the callers wait for a CPU {share} of the time."
    ]
    if ocall := next((each for each in starved if each.call.kind == "ocall"), None):
        evidence.append(
            f"{ocall.call.name} takes up to {units.duration(ocall.call_ns)} a call, which counts "
            f"as work inside {work.names(ocall.holders)}."
        )
    call, calls = first.call, [each.call for each in starved]
    at_most = "up to " if call.kind == "ocall" else ""
    finding = context.about_calls(
        RULE,
        [call, *(other for other in calls if other is not call)],
        title=f"Make {work.names(calls)} ordinary, or give the workers cores",
        headline=f"The switchless workers have no core: {call.name} takes {at_most}"
        f"{units.duration(first.call_ns)} a call, against "
        f"{units.duration(context.transition.of(call.kind))} for an ordinary transition.",
        evidence=tuple(evidence),
        advice=_ADVICE,
        change=code_changes.edited(call.declaration, transition_using_threads=False)
        or Change(f"{call.name}(...) transition_using_threads;", f"{call.name}(...);"),
    )
    changes = {each.id: each.count for each in calls}
    waking = context.runtime.worker_waking_ocall
    changes |= {each.id: each.count for each in context.calls.values() if each.name == waking}
    yield Proposal(finding, changes=changes, precedence=-1, stake_ns=stake_ns)
