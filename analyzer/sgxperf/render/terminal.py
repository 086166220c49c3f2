"""The summary of `sgxperf analyze`: what matters most comes first."""

from collections.abc import Iterator, Sequence

from sgxperf.analysis import units
from sgxperf.analysis.result import Analysis, Breakdown, CallStats
from sgxperf.render import wording
from sgxperf.render.console import Screen, Span
from sgxperf.render.terminal_findings import show_findings
from sgxperf.render.terminal_methods import show_methods
from sgxperf.render.terminal_working_set import show_working_set
from sgxperf.rules.finding import Report

_CALLS_SHOWN = 8
_THREADS_SHOWN = 3
_BAR_WIDTH = 30
_SHORT_LABELS = {
    "enclave creation": "creation",
    "work inside": "inside",
    "ocall work": "ocalls",
    "lock waits": "locks",
    "paused or not selected": "other",
}


def show_report(report: Report, everything: bool = False) -> None:
    screen, analysis = Screen(), report.analysis
    _show_header(screen, analysis)
    screen.line()
    screen.line((report.verdict.headline, "bold"))
    for sentence in report.verdict.details:
        screen.line(sentence, label="" if analysis.calls or analysis.working_set else "  - ")
    if analysis.working_set:
        show_working_set(screen, analysis.working_set, everything)
    elif analysis.calls:
        _show_time(screen, analysis, everything)
    else:
        show_methods(screen, analysis.methods, everything)
        return
    show_findings(screen, report, everything)
    if everything or not analysis.working_set:
        _show_calls(screen, report.calls, everything)
        show_methods(screen, analysis.methods, everything)
    if everything:
        _show_events(screen, analysis)
    if analysis.not_measured:
        topics: dict[str, list[str]] = {}
        for gap in analysis.not_measured:
            topics.setdefault(gap.reason, []).append(gap.topic)
        gaps = "; ".join(f"{units.listed(each)} ({reason})" for reason, each in topics.items())
        screen.line()
        screen.line((f"Not measured: {gaps}.", "dim"))
    screen.recap((report.verdict.headline, "bold"), *(f" {s}" for s in report.verdict.details[:1]))


def _show_header(screen: Screen, analysis: Analysis) -> None:
    environment = analysis.environment
    programs = units.listed(wording.programs(analysis), 3)
    ecalls, ocalls = (
        units.counted(sum(call.count for call in analysis.calls if call.kind == kind), kind)
        for kind in ("ecall", "ocall")
    )
    facts = f"{ecalls} and {ocalls} in {units.duration(analysis.length_ns)}"
    if analysis.methods and analysis.methods.calls and not analysis.calls:
        calls = units.counted(analysis.methods.calls, "function call")
        facts = f"{calls} in {units.duration(analysis.end_ns - analysis.start_ns)}"
    if environment.mode:
        facts += f" ({wording.mode(environment.mode)})"
    style = "" if analysis.completeness.is_complete else "yellow"
    state = (wording.completeness(analysis.completeness), style)
    screen.line((programs or analysis.trace_path, "bold"), f": {facts}. ", state)
    if analysis.selection:
        screen.line(f"Selected: {analysis.selection}.")
    if analysis.transition.is_projection:
        screen.line((wording.projection(analysis), "yellow"))


def _show_time(screen: Screen, analysis: Analysis, everything: bool) -> None:
    total = analysis.breakdown
    threads = [(t.label, t.breakdown) for t in analysis.threads if t.breakdown]
    if len(threads) > 1:
        screen.heading("Where the time went", f"(added up over {len(threads):,} threads)")
        _show_threads(screen, analysis, threads, everything)
    else:
        screen.heading("Where the time went")
        for label, time_ns in total.parts():
            share = time_ns / max(total.total_ns, 1)
            figures = f"{units.duration(time_ns):>9} {units.percent(share):>5}  "
            bar = ("█" * round(share * _BAR_WIDTH), "red" if label == "transitions" else "cyan")
            if (
                label == "enclave creation"
                and not time_ns
                and wording.is_creation_untimed(analysis)
            ):
                figures = f"{'not measured':>15}"
            screen.line(
                f"{label:<{max(len(name) for name, _ in total.parts())}} ", figures, bar, indent=2
            )
    screen.line((wording.transition_cost(analysis), "dim"), indent=2)
    if analysis.environment.was_busy:
        screen.line((wording.busy_machine(analysis.environment), "yellow"), indent=2)


def _show_threads(
    screen: Screen, analysis: Analysis, threads: list[tuple[str, Breakdown]], everything: bool
) -> None:
    total = analysis.breakdown
    labels = [label for label, _ in total.parts()]
    if not total.creation_ns and wording.is_creation_untimed(analysis):
        labels.remove("enclave creation")  # the summary lists it as not measured

    def shares(name: str, parts: Sequence[Breakdown], style: str = "") -> list[Span]:
        whole_ns = sum(part.total_ns for part in parts)
        times = [dict(part.parts()) for part in parts]
        cells = [sum(each.get(label, 0) for each in times) / max(whole_ns, 1) for label in labels]
        row = (name, units.duration(whole_ns), *map(units.percent, cells))
        return [(cell, style) for cell in row]

    threads.sort(key=lambda thread: thread[1].outside_ns - thread[1].total_ns)
    shown = len(threads) if everything or len(threads) <= _THREADS_SHOWN + 1 else _THREADS_SHOWN
    rows = [shares("all", [total], "bold")]
    rows += [shares(name, [breakdown]) for name, breakdown in threads[:shown]]
    if rest := [breakdown for _, breakdown in threads[shown:]]:
        rows.append(shares(f"{len(rest):,} others", rest))
    headers = ["thread", "time", *(_SHORT_LABELS.get(label, label) for label in labels)]
    if not screen.fits(headers, rows) and len({thread.name for thread in analysis.threads}) == 1:
        # A name that all threads share tells nothing, and would fold every row.
        tids = {thread.label: str(thread.tid) for thread in analysis.threads}
        rows[1 : shown + 1] = [shares(tids[name], [parts]) for name, parts in threads[:shown]]
    screen.table(headers, rows)


def _show_calls(screen: Screen, calls: Sequence[CallStats], everything: bool) -> None:
    shown = calls if everything else calls[:_CALLS_SHOWN]
    if not shown:
        return
    note = "" if len(shown) == len(calls) else f"{len(shown)} of {len(calls):,}, "
    screen.heading("Calls", f"({note}by own time, as recorded)")
    columns = ["median", "p99", "own"]
    if screen.width >= 100:
        columns = ["mean", "median", "p99", "total", "own"]
    if everything and screen.width >= 100:
        columns = ["mean", "stddev", "median", "p90", "p95", "p99", "total", "own"]
    rows: list[list[Span]] = []
    for call in shown:
        figures = [
            units.duration(getattr(call.latency, f"{column}_ns")) if call.latency else "-"
            for column in columns
        ]
        name = call.name if call.kind in call.name.lower() else f"{call.name} ({call.kind})"
        rows.append([name, f"{call.count:,}", *figures])
    screen.table(["", "count", *columns], rows)
    remarked = [(call, notes) for call in calls if (notes := list(_remarks(call)))]
    for call, notes in remarked if everything else remarked[:_CALLS_SHOWN]:
        screen.line(f"{call.name}: {'; '.join(notes)}.", label="  - ")


def _remarks(call: CallStats) -> Iterator[str]:
    for status, count in call.failures.items():
        yield f"{count:,} failed with {status}"
    if call.unfinished:
        yield f"{call.unfinished:,} never returned"
    if outcome := call.switchless:
        for count, what, median_ns in (
            (outcome.served, "served", outcome.served_median_ns),
            (outcome.fallback, "fell back", outcome.fallback_median_ns),
            (outcome.unknown, "switchless with an unknown outcome", None),
        ):
            median = f" (median {units.duration(median_ns)})" if median_ns is not None else ""
            if count:
                yield f"{count:,} {what}{median}"
    if call.aex and call.aex.total:
        yield f"{call.aex.total:,} AEX, at most {call.aex.most_in_one_call:,} in one call"


def _show_events(screen: Screen, analysis: Analysis) -> None:
    locks = analysis.synchronisation
    if locks.sleeps or locks.wakes:
        screen.heading(
            "Who woke whom",
            f"({units.counted(locks.sleeps, 'sleep')}, {locks.sleeps_without_wake:,} with no wake)",
        )
        labels = {thread.id: thread.label for thread in analysis.threads}
        rows = [
            [
                labels[edge.waker_thread_id],
                labels[edge.sleeper_thread_id],
                f"{edge.count:,}",
                units.duration(edge.slept_ns),
            ]
            for edge in locks.edges
        ]
        screen.table(["waker", "sleeper", "count", "slept"], rows, left=2)
    if paging := analysis.paging:
        ins, outs = units.counted(paging.page_ins, "page-in"), paging.page_outs
        screen.heading("EPC paging", f"({ins}, {units.counted(outs, 'page-out')})")
        rows = [[r.name, r.image, f"{r.page_ins:,}", f"{r.pages:,}"] for r in paging.regions]
        if rows:
            screen.table(["region", "enclave", "page-ins", "pages"], rows, left=2)
    if analysis.phases:
        screen.heading("Phases")
        rows = [
            [p.name, units.duration(p.start_ns), units.duration(p.end_ns), f"{p.calls:,}"]
            for p in analysis.phases
        ]
        screen.table(["", "from", "to", "calls"], rows)
    if analysis.signals:
        screen.heading("Signals")
        rows = [[each.name, str(each.pid), f"{each.count:,}"] for each in analysis.signals]
        screen.table(["", "pid", "count"], rows)
