"""Advice that several of the paper's rules share."""

from collections.abc import Sequence
from dataclasses import replace

from sgxperf.analysis.calls.result import CallStats
from sgxperf.rulekit.context import Context
from sgxperf.rulekit.finding import Advice
from sgxperf.rulekit.switchless import switchless_advice
from sgxperf.runtimes.runtime import Role

GROWS_TRUSTED_CODE = "This grows the trusted code."
LEAVES_THE_ENCLAVE = "This moves code and its data out of the enclave: check that none is secret."
_BELONGS_TO_THE_SDK = "These calls come with the SDK: change the code that causes them."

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
        "These are the SDK's protected files: keep them open, call {flush} less often, "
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
            known = replace(known, text=known.text.format(flush=context.runtime.terms.flush_file))
            if known.word == result[0].word and len(calls) == 1:
                result[0] = known
            elif role == "identity" and len(calls) == 1:
                result = [known, *(each for each in result if each.word != known.word)]
            else:
                result.insert(0 if role == "protected-file" else 1, known)
    if switchless := switchless_advice(calls, context):
        result.append(switchless)
    return tuple(result)
