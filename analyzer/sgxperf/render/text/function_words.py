"""The words for the profile of the program's own functions."""

from collections.abc import Iterator

from sgxperf import units
from sgxperf.analysis.functions.against_calls import Difference
from sgxperf.analysis.functions.result import (
    Drowning,
    Figures,
    FunctionProfile,
    HookedProfile,
    MethodStats,
    SampledProfile,
)

_NOTABLE_STALL_SHARE = 0.1
_NOTABLE_SHARE = 0.01  # of the samples
_NOTABLE_UNSAMPLED_SHARE = 0.1
_FEW_SAMPLES = 100
_GAPS_SHOWN = 5
_CLOCKS = {"tsc": "TSC", "counter": "counter thread"}


def basis(profile: FunctionProfile) -> str:
    """How its figures were measured."""
    if isinstance(profile, HookedProfile):
        return _hook_cost(profile)
    assert isinstance(profile, SampledProfile)
    return " ".join(_sampling(profile))


def notes(profile: FunctionProfile) -> Iterator[str]:
    if isinstance(profile, HookedProfile) and profile.drowning:
        yield " ".join(filter(None, drowning(profile.drowning)))
    yield from caveats(profile)


def caveats(profile: FunctionProfile) -> Iterator[str]:
    """The notes, apart from that on drowning."""
    if isinstance(profile, HookedProfile):
        yield from _of_hooks(profile)
    elif isinstance(profile, SampledProfile):
        yield from _of_samples(profile)
    if profile.has_unnamed:
        yield "Functions without a symbol, as in a stripped file, are shown by their addresses."


def against_calls(profile: FunctionProfile, difference: Difference) -> str:
    """Why a call has another time in the profile than in the table of calls."""
    call, profile_ns, recorded_ns = difference
    is_more = profile_ns > recorded_ns
    if call.kind == "ocall" and is_more:
        crossing = "" if profile.is_sampled else " and its transition"
        why = f"here it includes copying its arguments{crossing}, which Calls counts in the ecall"
    elif not profile.is_sampled:
        why = "here the hooks' own clock times it, and their cost is taken out"
    elif is_more:
        why = "here it is an estimate from samples"
    else:
        why = "here time in the enclave is sampled processor time, without waits for a CPU"
    here, there = units.duration(profile_ns), units.duration(recorded_ns)
    return f"{call.label} has {here} here and {there} under Calls: {why}."


def drowning(found: Drowning) -> tuple[str, str]:
    """What is wrong, and the command that prints better flags, if there is one."""
    names = units.listed([frame.brief_name for frame in found.culprits])
    sentences = [
        f"The hooks' own cost drowns these times, so do not trust them: {found.calls:,} calls of "
        f"{names} do little beside the {units.duration(found.hooks_ns)} of their hooks.",
    ]
    if found.to_mark:
        names = units.listed([frame.brief_name for frame in found.to_mark], 8)
        sentences.append(f"Put SGXPERF_NOT_PROFILED before {names}.")
    flags = [f"--exclude-file {text}" for text in found.excluded_files]
    flags += [f"--exclude-function {text}" for text in found.excluded_functions]
    if flags:
        lead = "For the others," if found.to_mark else "To leave them out,"
        sentences.append(
            f"{lead} compile with what this prints (with clang, use "
            "-finstrument-functions-after-inlining):"
        )
    return " ".join(sentences), " ".join(["sgxperf flags compile", *flags]) if flags else ""


def marks(method: MethodStats) -> list[str]:
    facts = {"inlined": method.is_inlined, "guessed callers": method.figures.is_mostly_guessed}
    return [word for word, holds in facts.items() if holds]


def own_cells(profile: FunctionProfile, figures: Figures) -> tuple[str, str]:
    """A function's own time, and its share. Without a sample they are unknown, and not 0."""
    if profile.is_sampled and not figures.samples:
        return "no sample", "-"
    own = figures.own_ns, figures.own_margin_ns
    return units.duration_within(*own), share(profile, *own)


def share(profile: FunctionProfile, time_ns: int, margin_ns: int) -> str:
    return units.percent_within(profile.share(time_ns), profile.share(margin_ns))


def _hook_cost(profile: HookedProfile) -> str:
    clock = " and ".join(_CLOCKS.get(name, name) for name in profile.clocks)
    each = units.duration(profile.hook_cost_ns or 0)
    is_inside = any(method.frame.kind == "enclave" for method in profile.methods)
    remains = ", but not out of the ecalls' durations" if is_inside else ""
    return (
        f"{units.counted(profile.calls, 'function call')}, timed by the {clock}. The hooks' cost, "
        f"{each} a call and {units.duration(profile.hooks_ns)} in all, "
        f"is taken out of these times{remains}."
    )


def _of_hooks(profile: HookedProfile) -> Iterator[str]:
    if not profile.has_functions:
        yield (
            "No function was recorded: build with the flags that `sgxperf flags` prints, or "
            "record with --stacks, which needs none."
        )
    if profile.lost_calls:
        yield (
            f"{units.counted(profile.lost_calls, 'function call')} found no room among a thread's "
            f"{profile.path_limit:,} call paths, and count as their callers' own time; "
            "raise --method-paths."
        )
    if lost := profile.lost_events:
        yield f"{units.counted(lost, 'single event')} found no room; raise --method-events."
    if profile.ignores_time_selection:
        yield "Functions are added up while recording, so their figures cover the whole run."
    if (stalled := profile.counter_stalled_share) > _NOTABLE_STALL_SHARE:
        yield (
            f"The counter thread had no core for {units.percent(stalled)} of the time, "
            "so the times of short functions are coarse."
        )


def _sampling(profile: SampledProfile) -> Iterator[str]:
    samples, time = units.counted(profile.samples, "sample"), units.duration(profile.sampled_ns)
    yield f"From {samples} of {time} of processor time; ± is for 95% confidence."
    if profile.ocalls:
        taken = profile.ocall_stacks - profile.unmeasured_ocall_stacks
        yield (
            f"Ocalls count with their whole duration; {taken:,} of {profile.ocalls:,} have a stack."
        )
    if profile.unsampled_ns == 0:
        yield "No processor time of the threads went unsampled."
    elif profile.cpu_ns and profile.unsampled_ns:
        part = units.percent(profile.unsampled_ns / profile.cpu_ns)
        yield (
            f"{units.duration(profile.unsampled_ns)} of the threads' processor time, {part}, "
            "was not sampled."
        )


def _lacks_much(profile: SampledProfile) -> bool:
    """Nearly every long run has a stray sample without a whole stack, and so a reason for one."""
    return bool(
        profile.unmeasured_samples + profile.cut_samples >= _NOTABLE_SHARE * profile.samples
        or profile.unmeasured_ocall_stacks + profile.cut_ocall_stacks
        or (profile.unsampled_ns or 0) > _NOTABLE_UNSAMPLED_SHARE * (profile.cpu_ns or 0)
        or profile.has_unnamed
    )


def _of_samples(profile: SampledProfile) -> Iterator[str]:
    gaps = profile.gaps if _lacks_much(profile) else ()
    for gap in gaps[:_GAPS_SHOWN]:
        yield f"Not measured{f' in {gap.image}' if gap.image else ''}: {gap.reason}."
    if len(gaps) > _GAPS_SHOWN:
        yield f"The table stack_gaps has {len(gaps) - _GAPS_SHOWN:,} more such reasons."
    for count, what in (
        (profile.unmeasured_samples, "have no stack, and are shown as [not-measured]"),
        (profile.cut_samples, "lack their outer frames, and are shown under [missing-callers]"),
        (profile.guessed_samples, "have a caller that was guessed by searching the stack"),
    ):
        if count and count >= _NOTABLE_SHARE * profile.samples:
            yield f"{units.percent(count / profile.samples)} of the samples {what}."
    if count := profile.unmeasured_ocall_stacks:
        yield f"The stack was not measured at {units.counted(count, 'ocall')} where it was tried."
    unsampled_ns, cpu_ns = profile.unsampled_ns or 0, profile.cpu_ns or 0
    if profile.samples < _FEW_SAMPLES:
        yield "With so few samples the functions' times are rough: record a longer run."
    elif unsampled_ns > _NOTABLE_UNSAMPLED_SHARE * cpu_ns:
        yield (
            f"{units.percent(unsampled_ns / cpu_ns)} of the processor time is missing from these "
            "figures, as happens when threads end before their next sample."
        )
    if profile.path_limit:
        yield (
            f"There are over {profile.path_limit:,} call paths. The rest are shown under "
            "[rare-paths], and are missing from their callers' totals."
        )
