"""Switchless calls that wait longer for a worker than a transition would take.

A served call makes no transition, but its caller spins until a worker has run it. With fewer cores
than callers and workers, that is slower than an ordinary call. Make the calls ordinary, or give
each worker a core. No other finding of such a run advises switchless calls.

The function's quickest call stands for its work, and the rest counts as waiting. So that work which
varies is not mistaken for it, the calls must be short, and either most of them are slow or some
fell back.

The wait of a switchless ocall lies in its ecall, and cannot be told from the work there, so it has
no forecast. It is reported when some calls fell back and the workers had no cores of their own:
they and the caller outnumber the cores, or the switchless ecalls of the same run lose.
"""

from collections.abc import Iterator

from sgxperf import units
from sgxperf.analysis.calls.result import CallStats, Switchless
from sgxperf.rulekit import Advice, Change, Context, Finding, Proposal, Rule, code_changes
from sgxperf.rulekit.equations import SHORT, TRANSITIONS
from sgxperf.rulekit.switchless import as_ordinary_ns, is_slower_switchless

RULE = Rule(
    __name__,
    order=90,
    depends_on_scheduling=True,
    needs_true_timings=True,
    weights=SHORT,
    main_problem="waiting for switchless workers, which counts as work inside",
    fix_reveals=TRANSITIONS,
)

_ADVICE = (
    Advice("ordinary", "Remove transition_using_threads."),
    Advice("add-cores", "Leave a core free for each worker and each caller, and measure again."),
)


def find(context: Context) -> Iterator[Proposal]:
    for call in context.switchless:
        if not (call.switchless and call.latency and is_slower_switchless(call, context)):
            continue
        changes = {call.id: call.count}
        if call.kind == "ocall":
            finding = _finding(call, _late_workers(call, call.switchless, context), context)
            yield Proposal(finding, changes=changes)
            continue
        ordinary_ns = as_ordinary_ns(call, context)
        evidence = (
            f"Its served calls take {units.duration(call.switchless.served_mean_ns or 0)} on "
            f"average; its quickest call and a transition take {units.duration(ordinary_ns)}.",
            "Unless its work varies that much, the rest is waiting for a worker.",
        )
        waited_ns = max(call.latency.covered_ns - call.latency.count * ordinary_ns, 0)
        saving_ns = waited_ns / call.parallelism
        finding = _finding(call, evidence, context)
        yield Proposal(
            finding, changes=changes, other_saving_ns=saving_ns, stake_ns={call.id: call.own_ns}
        )


def _late_workers(call: CallStats, outcome: Switchless, context: Context) -> tuple[str, ...]:
    # Only the calls that fell back have a parent: the others ran on a worker.
    parent = context.main_parent(call)
    place = "its ecall"
    if parent and parent.latency:
        place = f"the {units.duration(parent.latency.own_ns)} of {parent.name}"
    ordinary_ns = outcome.served * context.transition.ocall_ns
    return (
        f"Its workers had no cores of their own, and {outcome.fallback:,} calls gave up waiting.",
        f"The waits are not measured: they are part of {place}.",
        f"As ordinary calls, the served ones would cost {units.duration(ordinary_ns)}.",
    )


def _finding(call: CallStats, evidence: tuple[str, ...], context: Context) -> Finding:
    return context.about_calls(
        RULE,
        [call],
        title=f"Make {call.name} an ordinary {call.kind}",
        headline=f"{call.name} waits longer for a switchless worker than a transition would take.",
        is_evidence=True,
        evidence=evidence,
        advice=_ADVICE,
        change=code_changes.edited(call.declaration, transition_using_threads=False)
        or Change(f"{call.name}(...) transition_using_threads;", f"{call.name}(...);"),
    )
