"""Advice that several of the paper's rules share."""

import math
import re
from collections.abc import Sequence

from sgxperf.analysis import units
from sgxperf.analysis.result import CallStats, Role
from sgxperf.rules import switchless_wait
from sgxperf.rules.context import Context
from sgxperf.rules.equations import shortness
from sgxperf.rules.finding import Advice

GROWS_TRUSTED_CODE = "This grows the trusted code."
LEAVES_THE_ENCLAVE = "This moves code and its data out of the enclave: check that none is secret."
_BELONGS_TO_THE_SDK = "These calls come with the SDK: change the code that causes them."
_BEFORE_SWITCHLESS = re.compile(r"1\.|2\.[01]\.")

# Merging or batching these makes little sense; getting rid of them does.
BETTER_REMOVED: tuple[Role, ...] = ("allocation", "clock", "identity")

_FOR_KNOWN_OCALLS: dict[Role, Advice] = {
    "allocation": Advice(
        "reorder",
        "Allocate before the ecall and pass the buffer in, or keep a pool of host memory; "
        "make the allocation ocall only when that runs out.",
    ),
    "clock": Advice(
        "reorder",
        "Pass the time in with the ecall, or read it from host memory that a timer updates, "
        "instead of asking for the clock.",
        "The host controls the time either way.",
    ),
    "identity": Advice(
        "duplicate",
        "The answer hardly ever changes: ask once, and keep a copy inside the enclave.",
        "Ask again if the host changes it.",
    ),
    "print": Advice(
        "batch",
        "Collect the output in a buffer inside the enclave, and print it when the buffer is full "
        "or the ecall ends.",
        "What is still buffered is lost in a crash.",
    ),
    "protected-file": Advice(
        "batch",
        "These are the SDK's protected files: keep them open, call sgx_fflush less often, "
        "and read and write them in order, so that their cache serves more of the work.",
        "What is not flushed is lost in a crash.",
    ),
}


def move_the_caller(call: CallStats) -> Advice:
    if call.kind == "ecall":
        return Advice("move", "Move the calling code into the enclave.", GROWS_TRUSTED_CODE)
    return Advice("move", "Move the calling code out of the enclave.", LEAVES_THE_ENCLAVE)


def completed(
    advice: Sequence[Advice], calls: Sequence[CallStats], context: Context
) -> tuple[Advice, ...]:
    """A rule's own advice, with what is known about these calls, and switchless where it pays."""
    result = list(advice)
    if all(call.id in context.sdk_ids for call in calls):
        result[0] = Advice(result[0].word, result[0].text, _BELONGS_TO_THE_SDK)
    for role in dict.fromkeys(call.role for call in calls):
        if known := _FOR_KNOWN_OCALLS.get(role):
            if known.word == result[0].word and len(calls) == 1:
                result[0] = known
            elif role == "identity" and len(calls) == 1:
                result = [known, *(each for each in result if each.word != known.word)]
            else:
                result.insert(0 if role == "protected-file" else 1, known)
    if switchless := _switchless(calls, context):
        result.append(switchless)
    return tuple(result)


def _switchless(calls: Sequence[CallStats], context: Context) -> Advice | None:
    """A worker spins on a core of its own, so it needs short calls at a high rate to pay."""
    weights, cost, kind = context.weights, context.analysis.transition, calls[0].kind
    if any(call.id in context.sdk_ids or not shortness(call, context) for call in calls):
        return None
    if any(switchless_wait.loses(call, context) for call in context.switchless):
        return None
    count = sum(call.transitions for call in calls)
    callers = max(call.parallelism for call in calls)
    added_ns = count * (cost.of(kind) - cost.recorded(kind)) / callers
    active_ns = max(max(call.active_ns for call in calls) + added_ns, 1)
    saving_ns = count * (cost.of(kind) - weights["switchless.call_ns"]) / callers
    rate = count / active_ns * 1e9
    if rate < weights["switchless.min_rate"] or saving_ns <= 0:
        return None
    if saving_ns < weights["switchless.min_gain"] * active_ns:
        return None

    work_ns = sum(call.latency.total_ns for call in calls if call.latency)
    work_ns -= count * cost.recorded_ecall_ns if kind == "ecall" else 0
    busy_ns = work_ns + count * weights["switchless.call_ns"]
    workers = max(1, min(math.ceil(busy_ns / max(active_ns - saving_ns, 1)), round(callers)))
    cores = context.analysis.environment.cpu_count
    if cores and cores < workers + 1 and not cost.is_projection:
        return None
    side, field = ("trusted", "num_tworkers") if kind == "ecall" else ("untrusted", "num_uworkers")
    sdk = context.analysis.environment.runtime_version or ""
    return Advice(
        "switchless",
        f"Mark {'it' if len(calls) == 1 else 'them'} transition_using_threads: at "
        f"{float(f'{rate:.2g}'):,.0f} calls a second, {units.counted(workers, f'{side} worker')} "
        f"({field}) would save about {units.duration(saving_ns)}.",
        f"Spinning costs {units.counted(workers, 'CPU core')} while calls keep coming"
        + (", and each worker takes a thread slot." if kind == "ecall" else ".")
        + (f" It needs SDK 2.2 or later; this is {sdk}." if _BEFORE_SWITCHLESS.match(sdk) else ""),
    )
