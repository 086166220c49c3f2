"""Reduces the report of one run to its profile."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean

from sgxperf.analysis.costs.delays import Delay, DelayTotals
from sgxperf.analysis.interface.result import InterfaceEntry
from sgxperf.analysis.topics import Analysis
from sgxperf.diagnosis.result import Report
from sgxperf.gate.call_trees import summarise_tree
from sgxperf.gate.measures import (
    BLOCKED,
    CPU_WAIT,
    MEASURES,
    NATIVE_OPERATION,
    NET_MEAN,
    OPERATION,
    TRANSITION,
)
from sgxperf.gate.profile import DISTORTION, Entry, KnownFinding, Metrics, Profile
from sgxperf.gate.subjects import CREATION, RUN, WORKERS, Subject, function_subject
from sgxperf.grouping import grouped
from sgxperf.rulekit import Finding
from sgxperf.runtimes.runtime import LOCK_ROLES

_LATENCIES = ("median_ns", "mean_ns", "p90_ns", "p95_ns", "p99_ns")

_Names = dict[int, Subject]  # by function id
_Metric = tuple[str, Subject, float]  # measure, subject, value


def summarise(
    report: Report, finding_share: float, incomplete: str | None, period: str | None = None
) -> Profile:
    """`incomplete` says what the trace lacks, and `period` what part of the run it covers.

    The trace must still be open.
    """
    analysis = report.analysis
    names = _subject_names(analysis)
    metrics: Metrics = {measure: {} for measure in MEASURES}
    del metrics[OPERATION], metrics[NATIVE_OPERATION]
    if not (analysis.memory.paging and analysis.memory.paging.has_page_ins):
        del metrics["page_ins"]
    for measure, subject, value in (
        *_of_calls(analysis, names),
        *_of_delays(analysis, names),
        *_of_run(analysis),
        *_of_functions(analysis),
        *_of_paging(analysis, names),
    ):
        if MEASURES[measure].kind == "timing":
            # More digits would be noise, and a baseline must judge as its traces do.
            metrics[measure][subject] = (round(float(f"{value:.4g}")),)
        elif value:
            metrics[measure][subject] = (value,)
    if analysis.memory.working_set:
        metrics = {m: values for m, values in metrics.items() if MEASURES[m].kind != "timing"}
    locks = {call.id for call in analysis.calls.functions if call.role in LOCK_ROLES}
    return Profile(
        runs=1,
        selection=analysis.run.selection,
        environment=_environment(analysis),
        incomplete=(incomplete,) if incomplete else (),
        interface={names[e.id]: _entry(e) for _, e in analysis.interface.selected_entries},
        findings=tuple(
            KnownFinding(
                finding.rule.name,
                finding.rule.category,
                tuple(names[id_] for id_ in finding.function_ids if id_ not in locks),
                finding.title,
                _is_significant(finding, finding_share),
                finding.remark,
                finding.location,
            )
            for finding in report.findings
        ),
        metrics=metrics,
        tree=None if analysis.memory.working_set else summarise_tree(analysis.profile),
        periods=(period,) if period else (),
        is_window=analysis.run.is_window,
        was_busy=analysis.run.environment.was_busy,
    )


def _subject_names(analysis: Analysis) -> _Names:
    entries, files = analysis.interface.selected_entries, defaultdict(set)
    for image, entry in entries:
        files[entry.name].add(image.label)
    return {
        e.id: Subject(f"{image.label}:{e.name}" if len(files[e.name]) > 1 else e.name)
        for image, e in entries
    }


def _of_calls(analysis: Analysis, names: _Names) -> Iterator[_Metric]:
    # Two builds of one enclave file are two images, but one subject.
    by_subject = grouped((names[call.id], call) for call in analysis.calls.functions)
    steady = {call.id for call in analysis.calls.functions if not call.is_scheduled}
    nested: dict[Subject, int] = defaultdict(int)
    graph = analysis.calls.graph
    for edge in graph.direct:
        if edge.child_id in steady:
            nested[names[edge.parent_id]] += edge.count
    for subject, calls in by_subject.items():
        measure = "scheduled_count" if any(call.is_scheduled for call in calls) else "count"
        yield measure, subject, sum(call.count for call in calls)
        yield "failed", subject, sum(call.failed for call in calls)
        unlisted = sum(graph.unlisted_steady_calls_in(call.id) for call in calls)
        yield "nested", subject, nested[subject] + unlisted
        yield "fallbacks", subject, sum(c.switchless.fallback for c in calls if c.switchless)
        # How long a thread sleeps says nothing about the ocall.
        if timed := [c.latency for c in calls if c.latency and c.role not in LOCK_ROLES]:
            for name in _LATENCIES:
                total = sum(getattr(latency, name) * latency.count for latency in timed)
                yield name, subject, total / sum(latency.count for latency in timed)


def _of_delays(analysis: Analysis, names: _Names) -> Iterator[_Metric]:
    delays, crossing_ns = analysis.results.of(DelayTotals), analysis.calls.transition.recorded
    timed = (c for c in analysis.calls.functions if c.latency and c.role not in LOCK_ROLES)
    for subject, calls in grouped((names[call.id], call) for call in timed).items():
        count = sum(call.latency.count for call in calls if call.latency)
        if calls[0].kind == "ocall":
            crossed = sum(call.transitions for call in calls) / sum(call.count for call in calls)
            yield TRANSITION, subject, crossed * crossing_ns("ocall")
        if all(call.id in delays for call in calls):
            delay = Delay(*map(sum, zip(*(delays[call.id] for call in calls), strict=True)))
            total_ns = sum(call.latency.total_ns for call in calls if call.latency)
            yield NET_MEAN, subject, max(total_ns - delay.cpu_wait_ns - delay.lock_ns, 0) / count
            yield CPU_WAIT, subject, max(delay.cpu_wait_ns, 0) / count
            yield BLOCKED, subject, max(delay.blocked_ns, 0) / count


def _of_run(analysis: Analysis) -> Iterator[_Metric]:
    if not analysis.run.is_window:  # whose length only tells how many records were kept
        yield "duration_ns", RUN, analysis.run.length_ns - analysis.run.completeness.paused_ns
    yield "scheduled_count", WORKERS, analysis.calls.runtime_count
    enclaves = analysis.run.created_enclaves
    yield "count", CREATION, len(enclaves)
    yield "failed", CREATION, sum(enclave.failure is not None for enclave in enclaves)
    times_ns = [enclave.row.create_duration_ns for enclave in enclaves if not enclave.failure]
    if timed_ns := [time_ns for time_ns in times_ns if time_ns]:
        yield "duration_ns", CREATION, fmean(timed_ns)


def _of_functions(analysis: Analysis) -> Iterator[_Metric]:
    # By name alone, as lines and addresses move from one build to the next.
    methods = analysis.functions.methods if analysis.functions else ()
    named = [method for method in methods if method.frame.is_named]
    by_subject = grouped((function_subject(m.frame.name), m.figures) for m in named)
    for subject, each in by_subject.items():
        if calls := sum(figures.calls or 0 for figures in each):
            yield "count", subject, calls
            yield "own_ns", subject, sum(figures.own_ns for figures in each) / calls
            yield "total_ns", subject, sum(figures.total_ns for figures in each) / calls


def _of_paging(analysis: Analysis, names: _Names) -> Iterator[_Metric]:
    if analysis.memory.paging and analysis.memory.paging.has_page_ins:
        page_ins = defaultdict(int, {RUN: analysis.memory.paging.page_ins})
        for call in analysis.memory.paging.calls:
            page_ins[names[call.function_id]] += call.page_ins
        yield from (("page_ins", subject, count) for subject, count in page_ins.items())


def _environment(analysis: Analysis) -> dict[str, str]:
    machine, cost = analysis.run.environment, analysis.calls.transition
    facts = {
        "runtime": machine.runtime,
        "SDK": machine.runtime_version,
        "mode": machine.mode,
        "CPU": machine.cpu,
        "CPU count": machine.cpu_count,
        "microcode": machine.microcode,
        "kernel": machine.kernel,
        "recorder": machine.recorder_version,
        "projected transition": f"{cost.ecall_ns} ns" if cost.is_projection else None,
        DISTORTION: "the working-set estimator" if analysis.memory.working_set else None,
    }
    return {topic: str(fact) for topic, fact in facts.items() if fact is not None}


def _entry(entry: InterfaceEntry) -> Entry:
    user_check = None
    if entry.declaration:
        parameters = entry.declaration.parameters
        user_check = tuple(p.name for p in parameters if p.attributes.user_check)
    if entry.kind == "ecall":
        return Entry("ecall", public=entry.is_public, user_check=user_check)
    allow = None if entry.allowed is None else tuple(sorted(entry.allowed))
    return Entry("ocall", allow=allow, user_check=user_check)


def _is_significant(finding: Finding, finding_share: float) -> bool:
    if finding.forecast:
        return not finding.covered_by and finding.forecast.spread_share >= finding_share
    return not finding.minor
