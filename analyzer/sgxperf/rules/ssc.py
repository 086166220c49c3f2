"""Short synchronisation calls: lock contention.

A thread that finds one of the SDK's mutexes taken leaves the enclave at once to sleep, and the
owner must leave it too, to wake that thread. When the lock is held only briefly, those two
transitions and the wake-up take far longer than waiting inside would.

Spin for a moment before sleeping, or use lock-free structures. A sleep is short when the lock was
really held for little of it; the time that woken threads took to run again does not count. The
forecast is that time, with the transitions. These ocalls fire no other rule. The enclave does not
say which lock it waits for, nor whether it is a condition variable.
"""

from collections.abc import Iterator

from sgxperf.analysis import units
from sgxperf.analysis.roles import LOCK_ROLES
from sgxperf.rules.context import Context, Proposal
from sgxperf.rules.equations import reaches
from sgxperf.rules.finding import Advice, Change

WEIGHT_GROUPS = ("ssc",)

_ADVICE = (
    Advice(
        "spin",
        "Spin briefly before sleeping; for a few instructions, use sgx_spin_lock.",
        "Spinning pays only while the lock's owner has a core to run on.",
    ),
    Advice("lock-free", "Use atomics, lock-free structures, or data for each thread."),
    Advice(
        "hand-over",
        "If it is a condition variable, hand over more work with each signal, "
        "or poll the condition briefly before waiting.",
    ),
)
_CHANGE = Change(
    "sgx_thread_mutex_lock(&m);",
    "for (int n = 0; sgx_thread_mutex_trylock(&m) != 0; n++)\n"
    "    if (n == 1000) { sgx_thread_mutex_lock(&m); break; }",
)


def find(context: Context) -> Iterator[Proposal]:
    locks = context.analysis.synchronisation
    if locks.short_sleeps < context.min_calls:
        return
    if not reaches(locks.short_sleeps, context.weights["ssc.share"], locks.sleeps):
        return
    ocalls = [call for call in context.calls.values() if call.role in LOCK_ROLES]
    ecalls = [
        context.calls[function_id]
        for function_id, count in locks.short_sleeps_by_ecall.items()
        if function_id in context.calls and 20 * count >= locks.short_sleeps
    ]
    share = locks.short_sleeps / locks.sleeps
    place = f" in {units.listed([call.name for call in ecalls], 3)}" if ecalls else ""
    held = f"{context.weights['ssc.sleep_ns'] / 1000:g} µs"
    finding = context.about_calls(
        "ssc",
        [*ecalls, *ocalls],
        title=f"Reduce lock contention{place}",
        evidence=(
            f"Threads left the enclave {locks.sleeps:,} times to sleep, "
            f"for {units.duration(locks.slept_ns)} in all.",
            f"In {units.percent(share)} of those sleeps the lock was held for under {held}.",
            "Short waits on a condition variable look the same.",
        ),
        advice=_ADVICE,
        change=_CHANGE,
    )
    removes = {call.id: round(call.transitions * share) for call in ocalls}
    yield Proposal(finding, removes, removes, other_saving_ns=locks.handover_ns)
