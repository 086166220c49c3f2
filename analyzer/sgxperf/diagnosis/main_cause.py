"""The heart of the verdict: the cause of the time, what to change, and what that saves."""

from collections.abc import Iterator

from sgxperf import units
from sgxperf.analysis.topics import Analysis
from sgxperf.diagnosis import time_spent
from sgxperf.diagnosis.causes import lock_taker, origin_of
from sgxperf.diagnosis.forecasts import transitions_ns
from sgxperf.diagnosis.hot_code import other_work_inside
from sgxperf.diagnosis.requests import crosses_often, with_requests
from sgxperf.diagnosis.time_spent import NOTICEABLE_SHARE, RECORD_STACKS, could_record_stacks
from sgxperf.rulekit import Context, Finding
from sgxperf.rulekit.remedies import CONDITIONS
from sgxperf.runtimes.runtime import LOCK_ROLES

_DWARFS = 3  # a part of the time that is so much larger than the best finding is told first


def main_cause(
    first: Finding | None, start_up: Finding | None, context: Context, opens_verdict: bool
) -> list[str]:
    """`start_up` is judged apart, since the shares of all else may leave out the start."""
    if not start_up:
        return _of_the_calls(first, context, opens_verdict)
    is_mostly_creation = time_spent.largest_part(context)[0] == "creation"
    starts_slowly = start_up.worth_ns > (first.worth_ns if first else 0)
    starts_slowly &= context.starts_late or is_mostly_creation
    said = [start_up.headline or "", _advice(start_up, starts_slowly and opens_verdict)]
    if is_mostly_creation and not first:
        return said  # the rest would say the same
    opening, *rest = _of_the_calls(first, context, opens_verdict and not starts_slowly)
    if not starts_slowly:
        return [opening, *rest, *said]
    return [*said, opening.replace("The main problem", "After that, the main problem"), *rest]


def _of_the_calls(first: Finding | None, context: Context, is_first: bool) -> list[str]:
    cause = _cause_and_remedy(first, context, is_first)
    if first and _diagnosis(first, context) and not first.rule.slows_all_code:
        cause += [*other_work_inside(cause, context)]
    else:
        cause += time_spent.notable_work_inside(context)
    cause += time_spent.notable_work_outside(context)
    return with_requests(cause, first, context)


def _cause_and_remedy(first: Finding | None, context: Context, is_first: bool) -> list[str]:
    analysis, whole = context.analysis, context.judged_words
    remedy = [_advice(first, is_first), *_origin(first, analysis)] if first else []
    if first and (headline := _diagnosis(first, context)):
        return [headline, *remedy]
    counts = {call.id: call.transitions for call in analysis.calls.functions}
    crossing = min(transitions_ns(counts, context) / context.judged_ns, 0.995)
    take = _take(crossing, context)
    if analysis.run.selection:
        headline = f"The transitions of the selected calls {take} of {whole}."
    else:
        headline = f"Transitions {take} of {whole}{_pattern(first, crossing, context)}"
    if left_out := list(_left_out(analysis)):
        return [headline, *remedy, *left_out]
    part, share = time_spent.largest_part(context)
    if share <= crossing:
        return [headline, *remedy]
    goes = f"{units.percent(share)} of {whole} goes to {time_spent.place(part, context)}"
    # A busy machine lengthens the run, and not the forecasts.
    running_ns = max(context.judged_ns - context.waits.without_cpu_ns, context.judged_ns / 4)
    is_worthwhile = bool(first and first.worth_ns >= NOTICEABLE_SHARE * running_ns)
    causes = list(time_spent.causes_of(part, context, has_fix=is_worthwhile))
    is_dwarfed = bool(first and share * context.judged_ns > _DWARFS * _stake_ns(first))
    if analysis.run.selection or (is_worthwhile and not (is_dwarfed and causes)):
        largest = f"The largest part, {goes.replace(' goes', ', goes', 1)}."
        return [headline, *remedy, largest, *causes]
    if first or crossing >= NOTICEABLE_SHARE or crosses_often(context):
        leads = is_first and not causes
        later = [_advice(first, leads), *_origin(first, analysis)] if first else []
        if first and first.forecast and causes and not is_worthwhile:
            saving = units.duration(first.saving_ns)
            later = [f"The calls have little to give: to {first.remedy} saves about {saving}."]
        return [f"{goes}; transitions {take}.", *causes, *later]
    return [f"Transitions are not the problem: they {take}, and {goes}.", *causes]


def _stake_ns(finding: Finding) -> int:
    return max(finding.stake_ns or 0, finding.saving_ns)


def _pattern(first: Finding | None, crossing: float, context: Context) -> str:
    """Ends a sentence on the transitions, with their source if one finding holds most of them."""
    if first and first.headline and 2 * first.saving_ns > crossing * context.judged_ns:
        return f": {first.headline}"
    return "."


def _advice(finding: Finding, is_first: bool) -> str:
    gain = f": that saves about {units.duration(finding.saving_ns)}" if finding.forecast else ""
    if (stake_ns := finding.stake_ns) and not finding.forecast:
        gain = f": up to {units.duration(stake_ns)} is at stake"
    if finding.forecast and finding.rule.explains_lock_waits:
        gain += " of this run, though contention varies several-fold between runs"
    if finding.advice and (condition := CONDITIONS.get(finding.advice[0].caveat)):
        gain += f", if {condition}"
    return f"{'First,' if is_first else 'Then'} {finding.remedy}{gain}."


def _diagnosis(finding: Finding, context: Context) -> str | None:
    """What opens the verdict. A finding that is known to hold little of the time cannot."""
    is_small = 0 < _stake_ns(finding) < NOTICEABLE_SHARE * context.judged_ns
    if finding.diagnosis and not is_small:
        return finding.diagnosis
    return finding.rule.main_problem and f"The main problem is {finding.rule.main_problem}."


def _take(share: float, context: Context) -> str:
    cost = context.transition
    at_most = "at most " if cost.is_upper_bound and units.is_rounded_percent(share) else ""
    return f"{'would take' if cost.is_projection else 'take'} {at_most}{units.percent(share)}"


def _ocall_ids(finding: Finding | None, analysis: Analysis) -> list[int]:
    calls = map(analysis.calls.by_id.get, finding.function_ids if finding else ())
    return [call.id for call in calls if call and call.kind == "ocall"]


def _origin(finding: Finding, analysis: Analysis) -> list[str]:
    if finding.culprit and finding.culprit.frame.kind == "host":
        return []
    origins = (origin_of(id_, analysis) for id_ in _ocall_ids(finding, analysis))
    return [*filter(None, (lock_taker(finding), *origins))][:1]


def unknown_origin(finding: Finding | None, analysis: Analysis) -> Iterator[str]:
    if (ids := _ocall_ids(finding, analysis)) and could_record_stacks(analysis):
        call = analysis.calls.by_id[ids[0]]
        what = "takes the lock" if call.role in LOCK_ROLES else f"makes {call.name}"
        yield f"{RECORD_STACKS} shows which enclave code {what}."
    elif finding and finding.rule.explains_lock_waits and could_record_stacks(analysis):
        yield f"{RECORD_STACKS} shows which enclave code takes the lock."


def _left_out(analysis: Analysis) -> Iterator[str]:
    if calls := analysis.calls.left_out:
        count = units.counted(sum(calls.values()), "call")
        crossing_ns = sum(n * analysis.calls.transition.of(call.kind) for call, n in calls.items())
        yield (
            f"That leaves out {count} made inside them, with {units.duration(crossing_ns)} of "
            f"transitions: add {units.listed([call.label for call in calls])} to --call."
        )
