"""The host computes for long inside an ocall, while the enclave waits.

It needs `record --stacks`, whose samples name the host's function. Time in system calls for I/O is
left to the rules on transitions, and time without a processor to `blocking-ocall`.

The boundary plays no part in this: make the host's function faster. There is no forecast, since the
trace does not show how much faster it can be.
"""

from collections.abc import Iterator

from sgxperf import units
from sgxperf.analysis.calls.result import CallStats
from sgxperf.analysis.functions import cpp_names
from sgxperf.analysis.functions.result import HotSpot
from sgxperf.analysis.outcome.result import Place
from sgxperf.analysis.work.names import activity_of
from sgxperf.rulekit import Context, Proposal, Rule, Weight, work
from sgxperf.rulekit.library_work import LIBRARY_WORK, SPEED_UP
from sgxperf.rulekit.mishaps import place
from sgxperf.rulekit.purposes import Purposes, named_io

RULE = Rule(
    __name__,
    order=117,
    depends_on_scheduling=True,
    needs_true_timings=True,
    weights={
        "host-work.share": Weight(
            0.25, "share of the run that the host must compute in one ocall", is_share=True
        )
    },
    gated_as="warning",
)

_FEWEST_SAMPLES = 20
# A shorter call is mostly its transition and its bridge.
_LEAST_CALL_NS = 10_000


def find(context: Context) -> Iterator[Proposal]:
    stacks = context.analysis.stacks
    for id_, spot in stacks.ocall_hot_spots.items() if stacks else ():
        call = context.calls.get(id_)
        if not call or call.id in context.sdk_ids or call.id in Purposes.of(context).entered:
            continue
        if spot.samples < _FEWEST_SAMPLES or spot.time_ns < _LEAST_CALL_NS * call.count:
            continue
        if spot.culprit.spins:
            continue
        if spot.library_entry and named_io(cpp_names.qualified(spot.library_entry.name)):
            continue
        stake_ns = {id_: work.elapsed_ns(spot.time_ns, call, context)}
        if work.share_of_run(stake_ns, context) >= context.weights["host-work.share"]:
            yield _proposal(call, spot, stake_ns, context)


def _proposal(
    call: CallStats, spot: HotSpot, stake_ns: dict[int, float], context: Context
) -> Proposal:
    portion, entry = spot.culprit, spot.library_entry
    culprit = Place(portion.frame, portion.line)
    activity = entry and activity_of(cpp_names.qualified(entry.name), context.runtime)
    kind = LIBRARY_WORK.get(activity) if activity else None
    name = portion.frame.brief_name
    where = f"{entry.brief_name}, called by {place(culprit)}" if entry else place(culprit)
    finding = context.about_calls(
        RULE,
        [call],
        title=f"{kind.title} in {name}, on the host" if kind else f"Speed up {name}, on the host",
        headline=f"The host's work in {call.name} takes "
        f"{units.percent(work.share_of_run(stake_ns, context))} of {context.judged_words}: "
        f"{units.percent(portion.share)} of it is in {where}.",
        evidence=(
            f"That is {units.duration(stake_ns[call.id] / call.count)} for each of "
            f"{units.counted(call.count, 'call')}, on average.",
            *work.operation_of(spot, "in it"),
        ),
        advice=(kind.advice if kind else SPEED_UP,),
        culprit=culprit,
    )
    return Proposal(finding, stake_ns=stake_ns)
