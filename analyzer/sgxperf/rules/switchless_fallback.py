"""Switchless calls that fell back to ordinary ones.

A switchless call falls back when no worker takes it in time. It then pays for the wait and for a
transition. Add workers, give them cores of their own, or keep them awake longer; if the calls are
rare, make them ordinary. If none was served, the enclave may have been created without the
switchless feature. The forecast counts the transitions alone.

A switchless ocall that falls back looks like any other. It is recognised by the EDL, or because
other calls of it were served.
"""

from collections.abc import Iterator

from sgxperf.analysis import units
from sgxperf.rules import switchless_wait
from sgxperf.rules.context import Context, Proposal
from sgxperf.rules.equations import reaches
from sgxperf.rules.finding import Advice, Change

WEIGHT_GROUPS = ("switchless-fallback",)


def find(context: Context) -> Iterator[Proposal]:
    for call in context.calls.values():
        outcome = call.switchless
        if (
            not outcome
            or outcome.fallback < context.min_calls
            or switchless_wait.loses(call, context)
        ):
            continue
        if not reaches(outcome.fallback, context.weights["switchless-fallback.share"], call.count):
            continue
        field = "num_tworkers" if call.kind == "ecall" else "num_uworkers"
        served = f"{'Up to ' if outcome.unknown else ''}{outcome.served + outcome.unknown:,}"
        if outcome.served or outcome.unknown:
            text = f"Raise {field} or retries_before_sleep, and leave a core for each worker."
            change = Change(f"config.{field} = n;", f"config.{field} = n + 1;")
        else:
            text = f"Create the enclave with the switchless feature, and {field} above 0."
            change = Change(
                "sgx_create_enclave(...);",
                "sgx_create_enclave_ex(..., SGX_CREATE_ENCLAVE_EX_SWITCHLESS, features);",
            )
        finding = context.about_calls(
            "switchless-fallback",
            [call],
            title=f"Keep {call.name} from falling back",
            evidence=(
                f"{served} of its calls were served by a worker, and "
                f"{outcome.fallback:,} ({units.percent(outcome.fallback / call.count)}) fell back.",
            ),
            advice=(Advice("switchless", text, "Each worker spins on a CPU core."),),
            change=change,
        )
        claimed = {call.id: outcome.fallback}
        yield Proposal(finding, claimed, claimed)
