"""The first thing to say about a run."""

from collections import Counter
from collections.abc import Iterator, Sequence

from sgxperf import units
from sgxperf.analysis.calls.result import CallStats
from sgxperf.analysis.threads.result import Part
from sgxperf.analysis.topics import Analysis
from sgxperf.diagnosis.causes import costliest_function, drowned, hot_functions, origin_of
from sgxperf.diagnosis.forecasts import transitions_ns
from sgxperf.diagnosis.outcome import urgent_sentences
from sgxperf.diagnosis.result import Verdict
from sgxperf.diagnosis.trigger import trigger_sentences
from sgxperf.diagnosis.working_set import judge_working_set
from sgxperf.rulekit import Context, Finding
from sgxperf.rulekit.code_changes import variable_length
from sgxperf.runtimes.runtime import LOCK_ROLES, Kind
from sgxperf.trace.stacks import MEASUREMENT

_NOTICEABLE_SHARE = 0.05
_RECORD_STACKS = "`sgxperf record --stacks`"
# With less of the host's time in its samples, the host mainly waits.
_COMPUTING_SHARE = 0.25
_LARGE_ENCLAVE_BYTES = 32 << 20
_PLACES: dict[Part, str] = {
    "creation": "creating and destroying enclaves",
    "inside": "work inside the enclave",
    "ocall-work": "work in ocalls",
    "lock-waits": "waiting on locks and condition variables",
    "outside": "the host, outside any call",
}


def judge(findings: Sequence[Finding], context: Context) -> Verdict:
    verdict = _judge_figures(findings, context)
    sentences = (*trigger_sentences(context.run), verdict.headline, *verdict.details)
    return Verdict(sentences[0], sentences[1:])


def _judge_figures(findings: Sequence[Finding], context: Context) -> Verdict:
    analysis = context.analysis
    if analysis.memory.working_set:
        return judge_working_set(analysis.memory.working_set)
    if not analysis.calls.functions:
        return _without_calls(analysis)
    transitions = {call.id: call.transitions for call in analysis.calls.functions}
    crossing_ns = transitions_ns(transitions, context)
    major = [f for f in findings if f.rule.category == "performance" and not f.minor]
    top = next((f for f in major if f.forecast), None)
    first = _unforecast_waits(major, top, analysis) or top
    problem = _main_problem(first, analysis)
    is_noticeable = crossing_ns >= _NOTICEABLE_SHARE * context.judged_ns
    urgent = list(urgent_sentences(findings, context))
    matter = is_noticeable or top is not None
    sentences = [*urgent, problem or _transitions(crossing_ns, matter, context)]
    if first:
        gain = f": that saves about {units.duration(first.saving_ns)}" if first.forecast else ""
        sentences.append(f"{'Then' if urgent else 'First,'} {_remedy(first)}{gain}.")
        sentences += _origin(first, analysis)
    sentences += [*_left_out(analysis), *_late_start(context)]
    if not (problem or context.starts_late or analysis.calls.left_out):
        sentences += _largest_part(analysis, has_fix=top is not None)
    if not major and (best := next((f for f in findings if f.saving_ns and not f.accepted), None)):
        saving = units.duration(best.saving_ns)
        sentences.append(f"The best of the minor findings saves {saving}: {_remedy(best)}.")
    sentences += _many_small_savings(findings, context)
    sentences += _switchless(context)
    if analysis.functions and analysis.functions.drowning:
        sentences.append(drowned(analysis.functions.drowning))
    if not any(_RECORD_STACKS in sentence for sentence in sentences):
        sentences += _unknown_origin(first, analysis)
    return Verdict(sentences[0], tuple(dict.fromkeys(sentences[1:])))


def _ocall_ids(finding: Finding | None, analysis: Analysis) -> list[int]:
    calls = map(analysis.calls.by_id.get, finding.function_ids if finding else ())
    return [call.id for call in calls if call and call.kind == "ocall"]


def _origin(finding: Finding, analysis: Analysis) -> list[str]:
    origins = (origin_of(id_, analysis) for id_ in _ocall_ids(finding, analysis))
    return [*filter(None, origins)][:1]


def _unknown_origin(finding: Finding | None, analysis: Analysis) -> Iterator[str]:
    if (ids := _ocall_ids(finding, analysis)) and _could_record_stacks(analysis):
        name = analysis.calls.by_id[ids[0]].name
        yield f"{_RECORD_STACKS} shows which enclave code makes {name}."


def _could_record_stacks(analysis: Analysis) -> bool:
    """If they were asked for and failed, the summary says why."""
    stacks = analysis.results.scope.trace.measurements.get(MEASUREMENT)
    has_functions = analysis.functions and analysis.functions.has_functions
    return not (has_functions or (stacks and stacks.was_requested))


def _many_small_savings(findings: Sequence[Finding], context: Context) -> Iterator[str]:
    """In a wide interface no one call matters, and all of them together can."""
    small = [f for f in findings if f.minor and f.saving_ns and not f.accepted]
    saving_ns = sum(finding.saving_ns for finding in small)
    if len(small) > 1 and saving_ns >= _NOTICEABLE_SHARE * context.judged_ns:
        share = units.percent(saving_ns / max(context.run.run_ns, 1))
        yield (
            f"Together, {len(small):,} minor findings would save {units.duration(saving_ns)}, "
            f"{share} of the run: look for one change that serves them all, such as a queue."
        )


def _remedy(finding: Finding) -> str:
    return finding.title[0].lower() + finding.title[1:]


def _unforecast_waits(
    major: Sequence[Finding], top: Finding | None, analysis: Analysis
) -> Finding | None:
    """A finding about lock waits that has no forecast leads if they outweigh the transitions."""
    if analysis.threads.breakdown.lock_waits_ns <= analysis.threads.breakdown.transitions_ns:
        return None
    # A lock that is nearly always held briefly is held for long whenever its owner is preempted.
    explained = top.function_ids if top and top.rule.explains_lock_waits else ()
    waits = (f for f in major if f.rule.explains_lock_waits and not f.forecast)
    return next(
        (f for f in waits if not f.function_ids or f.function_ids[0] not in explained), None
    )


def _main_problem(first: Finding | None, analysis: Analysis) -> str | None:
    """None if it is transitions."""
    if first and first.headline:
        return first.headline
    if not (first and first.rule.main_problem):
        return None
    share = units.percent(analysis.threads.breakdown.share("lock-waits"))
    waits = f": {share} of thread time is lock waits" if first.rule.explains_lock_waits else ""
    return f"The main problem is {first.rule.main_problem}{waits}."


def _transitions(crossing_ns: float, matter: bool, context: Context) -> str:
    analysis, cost = context.analysis, context.transition
    fraction = min(crossing_ns / context.judged_ns, 0.995)
    share = units.percent(fraction)
    whole = "the time after the first ecall" if context.starts_late else "the run"
    whole = "this period" if analysis.run.is_window else whole
    at_most = "at most " if cost.is_upper_bound and units.is_rounded_percent(fraction) else ""
    take = f"{'would take' if cost.is_projection else 'take'} {at_most}{share} of {whole}."
    if analysis.run.selection:
        return f"The transitions of the selected calls {take}"
    return f"Transitions {take}" if matter else f"Transitions are not the problem: they {take}"


def _left_out(analysis: Analysis) -> Iterator[str]:
    if calls := analysis.calls.left_out:
        count = units.counted(sum(calls.values()), "call")
        crossing_ns = sum(n * analysis.calls.transition.of(call.kind) for call, n in calls.items())
        yield (
            f"That leaves out {count} made inside them, with {units.duration(crossing_ns)} of "
            f"transitions: add {units.listed([call.label for call in calls])} to --call."
        )


def _largest_part(analysis: Analysis, has_fix: bool) -> Iterator[str]:
    parts = analysis.threads.breakdown.parts
    name = max(_PLACES, key=parts.__getitem__)
    if parts[name] <= analysis.threads.breakdown.transitions_ns:
        return
    share = units.percent(analysis.threads.breakdown.share(name))
    yield f"The largest part of the time, {share}, goes to {_PLACES[name]}."
    if name == "creation":
        yield from _cheaper_creation(analysis)
    elif name == "inside":
        yield from _work_inside(analysis, has_fix)
    elif name == "ocall-work" and (ocall := _most_work("ocall", analysis)):
        yield _look_at(ocall, has_fix, "which enclave code makes it", analysis)
        yield from filter(None, [origin_of(ocall.id, analysis)])
    elif name == "lock-waits":
        yield from _lock_waits(analysis)
    elif name == "outside":
        yield from _host_work(analysis)


def _look_at(call: CallStats, has_fix: bool, stacks_show: str, analysis: Analysis) -> str:
    lead = f"{call.name} has the most of it" if has_fix else f"Look at {call.name} first"
    hint = f"; {_RECORD_STACKS} shows {stacks_show}" if _could_record_stacks(analysis) else ""
    return f"{lead}{hint}."


def _work_inside(analysis: Analysis, has_fix: bool) -> Iterator[str]:
    hooked = analysis.functions
    if hooked and not hooked.drowning and (sentence := costliest_function(hooked)):
        yield sentence
        return
    if ecall := _most_work("ecall", analysis):
        yield _look_at(ecall, has_fix, "which functions", analysis)
    if analysis.stacks and analysis.profile is analysis.stacks:
        if spot := analysis.stacks.hot_spots.get("enclave"):
            yield from hot_functions(spot, "inside")
            return
        if gap := next((gap for gap in analysis.stacks.gaps if gap.image), None):
            yield f"Its functions were not measured: {gap.reason}."
    if ecall:
        yield from _copies(ecall)


def _lock_waits(analysis: Analysis) -> Iterator[str]:
    waiting = map(analysis.calls.by_id.get, analysis.locks.long_slept_ns_by_ecall)
    if ecall := next(filter(None, waiting), None):
        yield f"{ecall.name} waits most: unless it is idle, shorten or split the critical section."
    # The calls are in the order of their own time.
    if sleep := next((call for call in analysis.calls.functions if call.role == "sleep"), None):
        yield from filter(None, [origin_of(sleep.id, analysis)])
        if _could_record_stacks(analysis):
            yield f"{_RECORD_STACKS} shows where it waits."


def _host_work(analysis: Analysis) -> Iterator[str]:
    spot = analysis.stacks.hot_spots.get("host") if analysis.stacks else None
    if spot and spot.time_ns >= _COMPUTING_SHARE * analysis.threads.breakdown.parts["outside"]:
        yield from hot_functions(spot, "on the host")
    elif _could_record_stacks(analysis):
        yield f"If the host computes then, {_RECORD_STACKS} shows in which functions."


def _most_work(kind: Kind, analysis: Analysis) -> CallStats | None:
    """An ecall's own time also holds its transition, and those of its ocalls."""
    cost = analysis.calls.transition
    calls = [c for c in analysis.calls.functions if c.kind == kind and c.role not in LOCK_ROLES]
    work_ns = {call.id: call.own_ns for call in calls if call.latency or call.running}
    timed = [call for call in calls if call.id in work_ns]
    if kind == "ecall":
        for call in timed:
            work_ns[call.id] -= call.transitions * cost.recorded_ecall_ns
        for edge in analysis.calls.graph.direct:
            if edge.parent_id in work_ns:
                work_ns[edge.parent_id] -= edge.count * cost.recorded_ocall_ns
    return max(timed, key=lambda call: work_ns[call.id], default=None)


def _cheaper_creation(analysis: Analysis) -> Iterator[str]:
    by_image = Counter(enclave.row.image_id for enclave in analysis.run.created_enclaves)
    instances = max(by_image.values(), default=0)
    if instances > 1:
        yield f"The same enclave was created {instances:,} times: keep one and reuse it."
    elif any((e.row.size_bytes or 0) >= _LARGE_ENCLAVE_BYTES for e in analysis.run.enclaves):
        yield (
            "A smaller enclave is created sooner: "
            "`sgxperf record --working-set` shows how much heap and stack it needs."
        )


def _copies(call: CallStats) -> Iterator[str]:
    parameters = call.declaration.parameters if call.declaration else ()
    if call.kind == "ecall" and (names := [p.name for p in parameters if variable_length(p)]):
        yield f"Its time includes copying {units.listed(names)}, whose size is not recorded."


def _late_start(context: Context) -> Iterator[str]:
    if context.starts_late:
        analysis = context.analysis
        share = units.percent(min(analysis.run.setup_ns / max(analysis.run.run_ns, 1), 1))
        creating = 2 * analysis.threads.breakdown.creation_ns > analysis.run.setup_ns
        cause = ", mainly in creating the enclave" if creating else ""
        yield f"Most of the run, {share}, passes before the first ecall{cause}."
        if creating:
            yield from _cheaper_creation(analysis)


def _switchless(context: Context) -> Iterator[str]:
    for kind in ("ecall", "ocall"):
        outcomes = [c.switchless for c in context.switchless if c.switchless and c.kind == kind]
        served = sum(outcome.served for outcome in outcomes)
        fallback = sum(outcome.fallback for outcome in outcomes)
        unknown = sum(outcome.unknown for outcome in outcomes)
        if fallback and unknown and not served:
            yield (
                f"Switchless {kind}s: {fallback:,} fell back; this runtime does not tell which of "
                f"the other {unknown:,} were served."
            )
        elif served or fallback:
            rest = f", {unknown:,} unknown" if unknown else ""
            yield f"Switchless {kind}s: {served:,} served, {fallback:,} fell back{rest}."
        elif unknown:
            yield f"Switchless {kind}s: {unknown:,}; this runtime does not tell which were served."


def _without_calls(analysis: Analysis) -> Verdict:
    if analysis.functions and analysis.functions.drowning:
        return Verdict(drowned(analysis.functions.drowning))
    if sentence := costliest_function(analysis.functions):
        return Verdict(sentence)
    if analysis.calls.runtime_count:
        return Verdict("The only calls are the SDK's own switchless set-up and worker ecalls.")
    if analysis.run.is_window:
        return Verdict("No call lies in the period that the trace covers.")
    return Verdict("The trace holds no calls.", tuple(_likely_reasons(analysis)))


def _likely_reasons(analysis: Analysis) -> Iterator[str]:
    completeness = analysis.run.completeness
    failures = {enclave.failure for enclave in analysis.run.enclaves if enclave.failure}
    if failures:
        yield f"Creating the enclave failed with {units.listed(sorted(f.name for f in failures))}."
        # The other remedies are for calls, and would mislead here.
        yield from {f.remedy for f in failures if f.remedy and f.meaning == "no-device"}
    if completeness.paused_ns:
        yield "Recording was paused; calls made during a pause are not recorded."
    if completeness.lost_events:
        yield f"{units.counted(completeness.lost_events, 'event')} could not be written."
    if completeness.live or (analysis.run.period and analysis.run.period.snapshot_ns):
        yield "The program is still running, and may not have made an ecall yet."
    if any(enclave.failure is None for enclave in analysis.run.enclaves):
        yield "An enclave was created, but the program may have ended before its first ecall."
    elif not failures:
        yield "No enclave was created: the program may have ended early, or not use one here."
    if not failures:
        yield (
            "The preload sees only programs that load the Intel SDK's runtime as a shared library: "
            "not static or set-uid ones, nor Gramine, Occlum or Open Enclave."
        )
