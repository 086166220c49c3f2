"""An ocall that blocks.

The thread sleeps in the host, as for a disk, a peer or a timer, while a request waits for it. The
transition is a tiny part of that time, so batching the calls or making them switchless gains
little. The sleeping thread also keeps its slot in the enclave.

Waiting for a new client, or for input in an ecall that never returns, is idle and not reported.
Neither are the SDK's own ocalls, unless they stand for a system call of the program. There is no
forecast, as the trace does not show what the wait is for.
"""

from collections.abc import Iterator
from dataclasses import replace

from sgxperf import units
from sgxperf.analysis.calls.result import CallStats
from sgxperf.analysis.outcome.result import Place
from sgxperf.analysis.requests.result import NOISE, RequestKind
from sgxperf.analysis.streaming.roles import writes_out
from sgxperf.rulekit import Advice, Context, Proposal, Rule, Weight
from sgxperf.rulekit.mishaps import place
from sgxperf.rulekit.remedies import origin_of
from sgxperf.rulekit.request_sentences import mean_count, one_request, ordinal, slow_sentence
from sgxperf.runtimes.runtime import LOCK_ROLES

RULE = Rule(
    __name__,
    order=62,
    depends_on_scheduling=True,
    needs_true_timings=True,
    weights={
        "blocking-ocall.share": Weight(
            0.10, "share of the busy time that is spent asleep in one ocall", is_share=True
        )
    },
    gated_as="warning",
)

_FEWEST_SAMPLES = 5
_FOR_INPUT = Advice(
    "unblock",
    "Find what it waits for: a disk, a timer or a slow peer.",
    "If it only waits for a client's next request, nothing is wrong.",
)
_HELD_BACK = replace(
    _FOR_INPUT,
    text="Find what it waits for: a disk, a timer, a slow peer or, on TCP, a small write that is "
    "held back (write a message at once, or set TCP_NODELAY).",
)
_HELD_BACK_NS = 30_000_000  # TCP holds a small write for 40 ms
_FOR_OUTPUT = Advice(
    "unblock",
    "Wait less often: let one sync or write serve many requests.",
    "What is not yet synced is lost in a crash, so answer only after the sync.",
)
_OVERLAP = Advice(
    "overlap",
    "Wait on the host, before the ecall or on another thread, and serve other requests meanwhile.",
    "That needs work that does not depend on the result.",
)


def find(context: Context) -> Iterator[Proposal]:
    for function_id, split in context.analysis.costs.splits.items():
        call = context.calls.get(function_id)
        if not call or call.kind != "ocall" or call.count < context.min_calls:
            continue
        is_sdks = call.id in context.sdk_ids and call.name not in context.runtime.library_ocalls
        if is_sdks or call.role in (*LOCK_ROLES, "protected-file", "runtime"):
            continue
        idle_ns = context.waits.all_idle_by_function.get(call.id, 0)
        blocked_ns = split.blocked_ns + split.waiting_or_blocked_ns - idle_ns
        blocked_share = min(blocked_ns / max(call.own_ns - idle_ns, 1), 1)
        # A thread that never sleeps by itself is preempted, which is not this ocall's doing.
        if blocked_share < 0.5 or split.blocked_ns < split.waiting_or_blocked_ns / 4:
            continue
        stake_ns = {call.id: blocked_share * call.own_ns}
        share = min(context.waited_for_ns(stake_ns) / context.judged_ns, 1)
        if share < context.weights["blocking-ocall.share"]:
            continue
        crossing_ns = call.transitions * context.transition.ocall_ns
        finding = context.about_calls(
            RULE,
            [call],
            title=f"Shorten or overlap the wait in {call.label}",
            headline=_in_requests(call, context)
            or f"{call.label} blocks: {units.percent(share)} of the time is spent asleep in it.",
            evidence=(
                f"The thread slept for {units.duration(blocked_ns)}, "
                f"{units.percent(blocked_share)} of the time of its {call.count:,} calls; their "
                f"transitions take {units.duration(crossing_ns)}.",
                *filter(None, [origin_of(call, context), _on_the_host(call, context)]),
            ),
            advice=(_first_advice(call), _OVERLAP),
        )
        yield Proposal(finding, stake_ns=stake_ns)


def _on_the_host(call: CallStats, context: Context) -> str | None:
    """A sleeping thread draws no samples, but its way into and out of the sleep does."""
    stacks = context.analysis.stacks
    spot = stacks.ocall_hot_spots.get(call.id) if stacks else None
    if not (spot and spot.library_entry and spot.samples >= _FEWEST_SAMPLES):
        return None
    caller = place(Place(spot.culprit.frame, spot.culprit.line))
    return f"On the host it runs mainly in {spot.library_entry.brief_name}, called by {caller}."


def _first_advice(call: CallStats) -> Advice:
    if writes_out(call.name):
        return _FOR_OUTPUT
    return _HELD_BACK if call.latency and call.latency.p99_ns >= _HELD_BACK_NS else _FOR_INPUT


def _in_requests(call: CallStats, context: Context) -> str | None:
    """Is it every call, or a few? None unless one kind of request holds most of the wait."""
    for kind in context.analysis.requests.kinds:
        for use in kind.calls:
            if use.function.id == call.id and 2 * use.own_ns * kind.count > call.own_ns:
                return _in_slow_ones(call, kind) or _in_each(call, kind, use.calls, use.share)
    return None


def _in_slow_ones(call: CallStats, kind: RequestKind) -> str | None:
    for group in kind.slow:
        if (
            group.cause not in NOISE
            and 2 * group.excess_by_function_ns.get(call.id, 0) > call.own_ns
        ):
            return slow_sentence(group, kind)
    return None


def _in_each(call: CallStats, kind: RequestKind, calls: float, share: float) -> str | None:
    if kind.count == 1 or calls < 0.95:
        return None
    each, whole = f"each {one_request(kind)}", f"{units.percent(share)} of the request"
    standout = kind.details.standouts.get(call.id) if kind.details else None
    if standout and standout.calls >= 1.5:
        which = f"the {ordinal(standout.position)} of" if standout.position else "among"
        return (
            f"One {call.label} in {each}, {which} {mean_count(standout.calls)}, waits "
            f"{units.duration(standout.mean_ns)}: "
            f"{units.percent(min(standout.mean_ns / kind.mean_ns, share))} of the request."
        )
    made = f", over {mean_count(calls)} calls" if calls >= 1.5 else ""
    wait = units.duration(share * kind.mean_ns)
    return f"{call.label} waits {wait} in {each}{made}: {whole}."
