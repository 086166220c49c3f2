"""Calls that the runtime refused or could not finish.

The status is that of the transition, not the function's own result. Such calls are counted, but
left out of the durations and of the other rules. SGX_ERROR_OUT_OF_TCS has a rule of its own.
A few refusals are minor, since programs provoke them on purpose; a crash never is.
"""

from collections.abc import Iterator

from sgxperf import units
from sgxperf.rulekit import Advice, Context, Proposal, Rule

RULE = Rule(
    __name__, order=130, depends_on_scheduling=False, needs_true_timings=False, gated_as="failures"
)


def find(context: Context) -> Iterator[Proposal]:
    for call in context.calls.values():
        failures = {s: n for s, n in call.failures.items() if s.meaning != "no-free-slot"}
        if not failures:
            continue
        text = " ".join(status.remedy for status in failures if status.remedy)
        is_urgent = sum(failures.values()) >= max(context.min_calls, 2) or any(
            status.meaning == "fatal" for status in failures
        )
        names = units.listed([status.name for status in failures], 2)
        finding = context.about_calls(
            RULE,
            [call],
            title=f"{call.name} fails with {names}",
            remark=f"it fails with {names}",
            evidence=tuple(
                f"{count:,} of its {units.counted(call.count, 'call')} returned {status.name}."
                for status, count in failures.items()
            ),
            advice=(Advice("review", text or "Make sure that the caller checks the status."),),
            minor=not is_urgent,
            urgent=is_urgent,
        )
        yield Proposal(finding)
