"""What the verdict says of the profile: which code has the time, inside and on the host."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from sgxperf import units
from sgxperf.analysis.functions.result import (
    Drowning,
    FunctionProfile,
    HotSpot,
    Line,
    Portion,
)
from sgxperf.analysis.topics import Analysis
from sgxperf.analysis.work.names import activity_of
from sgxperf.diagnosis.causes import located
from sgxperf.rulekit import Context, work
from sgxperf.rulekit.library_work import LIBRARY_WORK

# With less of the host's time in its samples, the host mainly waits.
_COMPUTING_SHARE = 0.25
_OUTSTANDING_SHARE = 0.05
_RUNNER_UP_SHARE = 0.1
_FLAT_SHARE = 0.2
_FEWEST_SAMPLES = 10
_PIECES_NAMED = 3


def costliest_function(profile: FunctionProfile | None) -> str | None:
    if not profile or not profile.methods or not profile.total_ns:
        return None
    method = profile.methods[0]
    share = profile.share(method.figures.own_ns)
    if share < _OUTSTANDING_SHARE:
        limit = units.percent(_OUTSTANDING_SHARE)
        return f"No function stands out: the own time of each is under {limit} of the profile."
    frame = method.frame
    name = located(frame, [Line(frame.file, frame.line)] if frame.file else [])
    return f"{name} has the most own time: {units.percent(share)} of the profile."


def drowned(drowning: Drowning) -> str:
    names = units.listed([frame.brief_name for frame in drowning.culprits])
    is_inside = any(frame.kind == "enclave" for frame in drowning.culprits)
    instead = ", or record a plain build with --stacks" if is_inside else ""
    return (
        f"The hooks' own cost drowns the functions' times: leave out {names} as shown under "
        f"Functions{instead}."
    )


def is_flat(spot: HotSpot) -> bool:
    """Whether its hottest function is small, and may well be another in the next run."""
    first, second = spot.hottest, spot.runner_up
    is_tie = bool(second and first.share - second.share <= first.share_margin)
    return first.share < (_FLAT_SHARE if is_tie else _FLAT_SHARE / 2)


def hot_functions(spot: HotSpot, place: str) -> Iterator[str]:
    if spot.samples < _FEWEST_SAMPLES:
        samples, hottest = units.counted(spot.samples, "sample"), spot.hottest
        most = f" Most are in {_portion(hottest)[0]}." if 2 * hottest.share > 1 else ""
        yield f"Only {samples} fell {place}, too few to go by: record a longer run.{most}"
        return
    if spot.culprit.spins and not (spot.waits_for_worker or is_flat(spot)):
        name, share = _portion(spot.culprit)
        yield f"{name} has {share} of the samples {place}, and mainly spins in a busy wait."
        return
    if spot.hottest.share < _OUTSTANDING_SHARE:
        limit = units.percent(_OUTSTANDING_SHARE)
        yield f"No function stands out: each has under {limit} of the samples {place}."
    elif is_flat(spot):
        name, share = _portion(spot.hottest)
        yield f"No function stands out: {name} leads with only {share} of the samples {place}."
    else:
        name, share = _portion(spot.hottest)
        yield f"{name} is the hottest function, with {share} of the samples {place}."
    yield from work.operation_of(spot, place)
    user, entry = spot.library_user, spot.library_entry
    if user and entry and user.share >= (_FLAT_SHARE if is_flat(spot) else _OUTSTANDING_SHARE):
        name, share = _portion(user)
        how = f"through library code, mainly {entry.brief_name}"
        if entry.is_call:
            doing = (
                "waiting for a worker to serve"
                if spot.waits_for_worker
                else "passing the arguments of"
            )
            how = f"mainly in {doing} {entry.name}"
        guessed = " That goes by guessed stacks." if user.is_mostly_guessed else ""
        yield f"{name} is behind {share} of them, {how}.{guessed}"


def _portion(portion: Portion) -> tuple[str, str]:
    name = located(portion.frame, [portion.line] if portion.line else [])
    return name, units.percent_within(portion.share, portion.share_margin)


def hot_inside(spot: HotSpot, context: Context) -> Iterator[str]:
    yield from (said := list(hot_functions(spot, "inside")))
    if is_flat(spot):
        yield from other_work_inside(said, context)
    second = spot.runner_up
    if not second or spot.library_user or second.share < _RUNNER_UP_SHARE:
        return
    name, share = _portion(second)
    if activity_of(second.frame.name, context.runtime) == "bytewise-copying":
        yield (
            f"Next is {second.frame.brief_name}, with {share}: the SDK's slow copy to the host of "
            "what is not aligned to 8 bytes."
        )
    elif second.share >= _FLAT_SHARE and _is_own_work(second) and not is_flat(spot):
        yield f"Next is {name}, with {share}."


def speed_up(spot: HotSpot, part_ns: float, context: Context) -> Iterator[str]:
    """The advice for a program whose time is simply its job, of which no rule complains."""
    culprit = spot.culprit
    stake_ns = culprit.share * part_ns
    is_clear = spot.samples >= 2 * _FEWEST_SAMPLES and not is_flat(spot)
    is_large = stake_ns >= context.weights["work.share"] * context.judged_ns
    if is_clear and is_large and _is_own_work(culprit) and not spot.is_in_a_bridge:
        stake = units.duration(stake_ns)
        yield f"To gain time, speed up {culprit.frame.brief_name}: up to {stake} is at stake."


def _is_own_work(portion: Portion) -> bool:
    return portion.frame.owner == "user" and not portion.spins


def other_work_inside(said: Sequence[str], context: Context) -> Iterator[str]:
    """The large pieces that no sentence has named. Many small functions can be one kind of work."""
    activities = work.activities(context)
    if not activities.is_sampled:
        return
    kinds = ((kind.noun, work.uses_of(each, context)) for each, kind in LIBRARY_WORK.items())
    pieces = {noun: uses for noun, uses in kinds if uses}
    pieces["passing the arguments"] = activities.of("passing", "bytewise-passing")
    if own := work.hottest_own(activities.of("computing")):
        pieces[own[0].brief_name] = own[1]
    times_ns = Counter({name: sum(use.own_ns for use in uses) for name, uses in pieces.items()})
    parts = [
        f"{units.percent(time_ns / activities.work_ns)} to {name}"
        for name, time_ns in times_ns.most_common()
        if work.matters(work.time_of(pieces[name], context), context)
        if not any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", each) for each in said)
    ]
    if parts:
        first = parts[0].replace(" to ", " goes to ", 1)
        yield f"Of the work inside, {units.listed([first, *parts[1:_PIECES_NAMED]])}."


def computing_host(analysis: Analysis) -> HotSpot | None:
    spot = analysis.hot_spot("host")
    computes = spot and spot.time_ns >= _COMPUTING_SHARE * analysis.waits.breakdown.outside_ns
    return spot if computes else None
