"""Switchless ecalls that wait longer for a worker than a transition would take.

A served call makes no transition, but its caller spins until a worker has run it. With fewer cores
than callers and workers, that is slower than an ordinary call. Make the calls ordinary, or give
each worker a core. No other finding of such a run advises switchless calls.

The function's quickest call stands for its work, and the rest counts as waiting. So that work which
varies is not mistaken for it, the calls must be short, and either most of them are slow or some
fell back. The wait of a switchless ocall lies in its ecall, and cannot be told from the work there.
"""

from collections.abc import Iterator

from sgxperf.analysis import units
from sgxperf.analysis.result import CallStats
from sgxperf.rules import changes
from sgxperf.rules.context import Context, Proposal
from sgxperf.rules.equations import shortness
from sgxperf.rules.finding import Advice, Change

WEIGHT_GROUPS = ("short",)

_ADVICE = (
    Advice("ordinary", "Remove transition_using_threads."),
    Advice("add-cores", "Leave a core free for each worker and each caller, and measure again."),
)


def loses(call: CallStats, context: Context) -> bool:
    outcome = call.switchless
    if call.kind != "ecall" or not outcome or outcome.served < context.min_calls:
        return False
    ordinary_ns = _ordinary_ns(call, context)
    were_workers_late = outcome.fallback or (outcome.served_median_ns or 0) > ordinary_ns
    is_slower = (outcome.served_mean_ns or 0) > ordinary_ns
    return bool(is_slower and were_workers_late and shortness(call, context))


def _ordinary_ns(call: CallStats, context: Context) -> int:
    return (call.latency.min_ns if call.latency else 0) + context.analysis.transition.ecall_ns


def find(context: Context) -> Iterator[Proposal]:
    for call in context.calls.values():
        if not (call.switchless and call.latency and loses(call, context)):
            continue
        ordinary_ns = _ordinary_ns(call, context)
        finding = context.about_calls(
            "switchless-wait",
            [call],
            title=f"Make {call.name} an ordinary ecall",
            evidence=(
                f"Its served calls take {units.duration(call.switchless.served_mean_ns or 0)} on "
                f"average; its quickest call and a transition take {units.duration(ordinary_ns)}.",
                "Unless its work varies that much, the rest is waiting for a worker.",
            ),
            advice=_ADVICE,
            change=changes.edited(call.declaration, transition_using_threads=False)
            or Change(f"{call.name}(...) transition_using_threads;", f"{call.name}(...);"),
        )
        waited_ns = max(call.latency.total_ns - call.latency.count * ordinary_ns, 0)
        yield Proposal(finding, other_saving_ns=waited_ns / call.parallelism)
