"""The first thing to say about a run."""

from collections.abc import Iterator, Sequence

from sgxperf.analysis import units
from sgxperf.analysis.result import Analysis, CallStats, Kind
from sgxperf.analysis.roles import LOCK_ROLES
from sgxperf.rules.causes import costliest_function
from sgxperf.rules.context import Context
from sgxperf.rules.distortion import judge_working_set
from sgxperf.rules.finding import Finding, Verdict
from sgxperf.rules.ranking import transitions_ns
from sgxperf.rules.unbounded_buffer import variable_length

_NOTICEABLE_SHARE = 0.05
_LARGE_ENCLAVE_BYTES = 32 << 20
_PLACES = {
    "creation_ns": "creating and destroying enclaves",
    "inside_ns": "work inside the enclave",
    "ocall_work_ns": "work in ocalls",
    "lock_waits_ns": "waiting on locks and condition variables",
    "outside_ns": "the host, outside any call",
}


def judge(findings: Sequence[Finding], context: Context) -> Verdict:
    analysis = context.analysis
    if analysis.working_set:
        return judge_working_set(analysis.working_set)
    if not analysis.calls:
        return _without_calls(analysis)
    crossing_ns = transitions_ns({call.id: call.transitions for call in analysis.calls}, context)
    major = [f for f in findings if f.category == "performance" and not f.minor]
    top = next((f for f in major if f.forecast), None)
    problem = _other_problem(major, top, analysis)
    is_noticeable = crossing_ns >= _NOTICEABLE_SHARE * context.judged_ns
    failures = list(_failures(findings, context))
    sentences = [
        *failures,
        problem or _transitions(crossing_ns, is_noticeable or top is not None, context),
        *(f"{'Then' if failures else 'First,'} {fix}." for fix in _best_fix(major, top, analysis)),
        *_left_out(analysis),
        *_late_start(context),
    ]
    if not (problem or context.starts_late or analysis.left_out):
        sentences += _largest_part(analysis, has_fix=top is not None)
    if not major and (best := next((f for f in findings if f.saving_ns and not f.accepted), None)):
        saving = units.duration(best.saving_ns)
        sentences.append(f"The best of the minor findings saves {saving}: {_remedy(best)}.")
    sentences += _many_small_savings(findings, context)
    return Verdict(sentences[0], (*sentences[1:], *_switchless(analysis)))


def _many_small_savings(findings: Sequence[Finding], context: Context) -> Iterator[str]:
    """In a wide interface no one call matters, and all of them together can."""
    small = [f for f in findings if f.minor and f.saving_ns and not f.accepted]
    saving_ns = sum(finding.saving_ns for finding in small)
    if len(small) > 1 and saving_ns >= _NOTICEABLE_SHARE * context.judged_ns:
        share = units.percent(saving_ns / max(context.analysis.run_ns, 1))
        yield (
            f"Together, {len(small):,} minor findings would save {units.duration(saving_ns)}, "
            f"{share} of the run: look for one change that serves them all, such as a queue."
        )


def _remedy(finding: Finding) -> str:
    return finding.title[0].lower() + finding.title[1:]


def _best_fix(major: Sequence[Finding], top: Finding | None, analysis: Analysis) -> Iterator[str]:
    if held := _long_lock(major, top, analysis):
        yield _remedy(held)
    elif top:
        yield f"{_remedy(top)}: that saves about {units.duration(top.saving_ns)}"


def _long_lock(major: Sequence[Finding], top: Finding | None, analysis: Analysis) -> Finding | None:
    """It has no forecast to rank it by, so its waits stand for one."""
    if analysis.breakdown.lock_waits_ns <= analysis.breakdown.transitions_ns:
        return None
    # A lock that is nearly always held briefly is held for long whenever its owner is preempted.
    contended = top.function_ids if top and top.rule == "ssc" else ()
    held = (f for f in major if f.rule == "long-lock" and f.function_ids[0] not in contended)
    return next(held, None)


def _failures(findings: Sequence[Finding], context: Context) -> Iterator[str]:
    if urgent := [finding for finding in findings if finding.urgent and not finding.minor]:
        calls = [context.calls[id_] for id_ in {i for f in urgent for i in f.function_ids}]
        failed = sum(sum(call.failures.values()) for call in calls)
        made = units.counted(sum(call.count for call in calls), "call")
        yield f"{failed:,} of {made} failed: {units.listed([f.title for f in urgent], 2)}."


def _other_problem(major: Sequence[Finding], top: Finding | None, analysis: Analysis) -> str | None:
    """The main problem, unless it is transitions."""
    parts = analysis.breakdown
    waits = f"{units.percent(parts.lock_waits_ns / max(parts.total_ns, 1))} of thread time"
    if _long_lock(major, top, analysis):
        return f"The main problem is locks that are held for long: {waits} is lock waits."
    if top and top.rule == "ssc":
        return f"The main problem is lock contention: {waits} is lock waits."
    if top and top.rule == "switchless-wait":
        return "The main problem is waiting for switchless workers, which counts as work inside."
    if top and top.rule == "paging":
        return "The main problem is EPC paging during ecalls."
    if top and top.rule == "aex-burst":
        return "The main problem is bursts of interrupts during ecalls."
    return None


def _transitions(crossing_ns: float, matter: bool, context: Context) -> str:
    analysis, cost = context.analysis, context.analysis.transition
    share = units.percent(min(crossing_ns / context.judged_ns, 0.995))
    whole = "the time after the first ecall" if context.starts_late else "the run"
    at_most = "" if share[0] in "<>" else cost.qualifier
    take = f"{'would take' if cost.is_projection else 'take'} {at_most}{share} of {whole}."
    if analysis.selection:
        return f"The transitions of the selected calls {take}"
    return f"Transitions {take}" if matter else f"Transitions are not the problem: they {take}"


def _left_out(analysis: Analysis) -> Iterator[str]:
    if calls := analysis.left_out:
        count = units.counted(sum(call.transitions for call in calls), "call")
        crossing_ns = sum(call.transitions * analysis.transition.of(call.kind) for call in calls)
        yield (
            f"That leaves out {count} made inside them, with {units.duration(crossing_ns)} of "
            f"transitions: add {units.listed([call.name for call in calls])} to --call."
        )


def _largest_part(analysis: Analysis, has_fix: bool) -> Iterator[str]:
    parts = vars(analysis.breakdown)
    name = max(_PLACES, key=parts.__getitem__)
    if parts[name] <= analysis.breakdown.transitions_ns:
        return
    share = units.percent(parts[name] / max(analysis.breakdown.total_ns, 1))
    yield f"The largest part of the time, {share}, goes to {_PLACES[name]}."
    if name == "creation_ns":
        yield from _cheaper_creation(analysis)
    elif name == "inside_ns" and (sentence := costliest_function(analysis.methods)):
        yield sentence
    elif name in ("inside_ns", "ocall_work_ns"):
        kind: Kind = "ecall" if name == "inside_ns" else "ocall"
        if call := _most_work(kind, analysis):
            lead = f"{call.name} has the most of it" if has_fix else f"Look at {call.name} first"
            is_opaque = kind == "ecall" and not analysis.methods
            yield lead + "; `sgxperf record --methods` shows which functions" * is_opaque + "."
            yield from _copies(call)
    elif name == "lock_waits_ns":
        names = {call.id: call.name for call in analysis.calls}
        waiting = (names.get(id_) for id_ in analysis.synchronisation.long_slept_ns_by_ecall)
        if ecall := next(filter(None, waiting), None):
            yield f"{ecall} waits most: unless it is idle, shorten or split the critical section."


def _most_work(kind: Kind, analysis: Analysis) -> CallStats | None:
    """An ecall's own time also holds its transition, and those of its ocalls."""
    cost = analysis.transition
    calls = [c for c in analysis.calls if c.kind == kind and c.role not in LOCK_ROLES]
    work_ns = {call.id: call.latency.own_ns for call in calls if call.latency}
    timed = [call for call in calls if call.id in work_ns]
    if kind == "ecall":
        for call in timed:
            work_ns[call.id] -= call.transitions * cost.recorded_ecall_ns
        for edge in analysis.direct_edges:
            if edge.parent_id in work_ns:
                work_ns[edge.parent_id] -= edge.count * cost.recorded_ocall_ns
    return max(timed, key=lambda call: work_ns[call.id], default=None)


def _cheaper_creation(analysis: Analysis) -> Iterator[str]:
    instances = max((image.instances for image in analysis.images), default=0)
    if instances > 1:
        yield f"The same enclave was created {instances:,} times: keep one and reuse it."
    elif any((enclave.size_bytes or 0) >= _LARGE_ENCLAVE_BYTES for enclave in analysis.enclaves):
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
        share = units.percent(min(analysis.setup_ns / max(analysis.run_ns, 1), 1))
        creating = 2 * analysis.breakdown.creation_ns > analysis.setup_ns
        cause = ", mainly in creating the enclave" if creating else ""
        yield f"Most of the run, {share}, passes before the first ecall{cause}."
        if creating:
            yield from _cheaper_creation(analysis)


def _switchless(analysis: Analysis) -> Iterator[str]:
    for kind in ("ecall", "ocall"):
        outcomes = [c.switchless for c in analysis.calls if c.switchless and c.kind == kind]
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
    if sentence := costliest_function(analysis.methods):
        return Verdict(sentence)
    if analysis.runtime_calls:
        return Verdict("The only calls are the SDK's own switchless set-up and worker ecalls.")
    return Verdict("The trace holds no calls.", tuple(_likely_reasons(analysis)))


def _likely_reasons(analysis: Analysis) -> Iterator[str]:
    completeness = analysis.completeness
    failures = sorted({enclave.failure for enclave in analysis.enclaves if enclave.failure})
    if failures:
        yield f"Creating the enclave failed with {units.listed(failures)}."
        if "SGX_ERROR_NO_DEVICE" in failures:
            yield "This machine offers no SGX device: build with SGX_MODE=SIM to simulate one."
    if completeness.paused_ns:
        yield "Recording was paused; calls made during a pause are not recorded."
    if completeness.lost_events:
        yield f"{units.counted(completeness.lost_events, 'event')} could not be written."
    if completeness.live:
        yield "The program is still running, and may not have made an ecall yet."
    if any(enclave.failure is None for enclave in analysis.enclaves):
        yield "An enclave was created, but the program may have ended before its first ecall."
    elif not failures:
        yield "No enclave was created: the program may have ended early, or not use one here."
    if not failures:
        yield (
            "The preload sees only programs that load the Intel SDK's runtime as a shared library: "
            "not static or set-uid ones, nor Gramine, Occlum or Open Enclave."
        )
