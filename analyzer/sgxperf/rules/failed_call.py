"""Calls that the runtime refused or could not finish.

The status is that of the transition, not the function's own result. Such calls are counted, but
left out of the durations and of the other rules. SGX_ERROR_OUT_OF_TCS has a rule of its own.
A few refusals are minor, since programs provoke them on purpose; a crash never is.
"""

from collections.abc import Iterator

from sgxperf.analysis import units
from sgxperf.rules import tcs_exhausted
from sgxperf.rules.context import Context, Proposal
from sgxperf.rules.finding import Advice

WEIGHT_GROUPS = ()

_FATAL = {"SGX_ERROR_ENCLAVE_CRASHED", "SGX_ERROR_ENCLAVE_LOST", "SGX_ERROR_STACK_OVERRUN"}
_REMEDIES = {
    "SGX_ERROR_ECALL_NOT_ALLOWED": "Make it public, or allow it in the ocall that calls it.",
    "SGX_ERROR_ENCLAVE_LOST": "Create the enclave again after a suspend or a fork.",
    "SGX_ERROR_ENCLAVE_CRASHED": "The enclave crashed in or before the first of these calls.",
    "SGX_ERROR_INVALID_ENCLAVE_ID": "Call it only between the enclave's creation and destruction.",
    "SGX_ERROR_INVALID_FUNCTION": "Build the host and the enclave from the same EDL.",
    "SGX_ERROR_INVALID_PARAMETER": "Check its pointers and sizes against the EDL.",
    "SGX_ERROR_OUT_OF_MEMORY": "Raise HeapMaxSize, or pass smaller buffers.",
    "SGX_ERROR_STACK_OVERRUN": "Raise StackMaxSize.",
}


def find(context: Context) -> Iterator[Proposal]:
    for call in context.calls.values():
        failures = {name: n for name, n in call.failures.items() if name != tcs_exhausted.STATUS}
        if not failures:
            continue
        remedies = [_REMEDIES[name] for name in failures if name in _REMEDIES]
        text = " ".join(remedies) or "Make sure that the caller checks the status."
        is_urgent = sum(failures.values()) >= max(context.min_calls, 2) or bool(
            _FATAL & failures.keys()
        )
        yield Proposal(
            context.about_calls(
                "failed-call",
                [call],
                category="reliability",
                title=f"{call.name} fails with {units.listed(list(failures), 2)}",
                evidence=tuple(
                    f"{count:,} of its {units.counted(call.count, 'call')} returned {name}."
                    for name, count in failures.items()
                ),
                advice=(Advice("review", text),),
                minor=not is_urgent,
                urgent=is_urgent,
            )
        )
