"""The summary of `sgxperf analyze`: what matters most comes first."""

import functools
from collections.abc import Iterator, Sequence

from sgxperf import units
from sgxperf.analysis.calls.result import CallStats
from sgxperf.analysis.threads.result import Breakdown, Part, ThreadSummary
from sgxperf.analysis.topics import Analysis
from sgxperf.diagnosis.result import Report
from sgxperf.grouping import grouped
from sgxperf.render.terminal.costs import show_costs
from sgxperf.render.terminal.findings import show_findings
from sgxperf.render.terminal.functions import show_methods
from sgxperf.render.terminal.screen import Screen, Span
from sgxperf.render.terminal.working_set import show_working_set
from sgxperf.render.text import cost_words, period_words, run_words

_CALLS_SHOWN = 8
_THREADS_SHOWN = 3
_BAR_WIDTH = 30
_COLUMN_HEADS: dict[Part, str] = {
    "creation": "creation",
    "inside": "inside",
    "ocall-work": "ocalls",
    "lock-waits": "locks",
    "unobserved": "other",
}


def show_report(report: Report, everything: bool = False) -> None:
    screen, analysis = Screen(), report.analysis
    _show_header(screen, analysis)
    screen.line()
    screen.line((report.verdict.headline, "bold"))
    bullet = "" if analysis.calls.functions or analysis.memory.working_set else "  - "
    for sentence in report.verdict.details:
        screen.line(sentence, label=bullet)
    if analysis.memory.working_set:
        show_working_set(screen, analysis.memory.working_set, everything)
    elif analysis.calls.functions:
        _show_time(screen, analysis, everything)
    else:
        show_methods(screen, analysis.profile, everything)
        return
    show_findings(screen, report, everything)
    if everything or not analysis.memory.working_set:
        _show_calls(screen, report.calls, everything)
        show_costs(screen, analysis.costs, report.calls, everything)
        show_methods(screen, analysis.profile, everything)
    if everything:
        _show_events(screen, analysis)
    if analysis.run.not_measured:
        gaps = map(run_words.not_measured, analysis.run.not_measured)
        topics = grouped((reason, topic) for topic, reason in gaps)
        words = "; ".join(f"{units.listed(each)} ({reason})" for reason, each in topics.items())
        screen.line()
        screen.line((f"Not measured: {words}.", "dim"))
    screen.recap((report.verdict.headline, "bold"), *(f" {s}" for s in report.verdict.details[:1]))


def _show_header(screen: Screen, analysis: Analysis) -> None:
    environment = analysis.run.environment
    programs = units.listed(run_words.programs(analysis), 3)
    ecalls = units.counted(analysis.calls.count("ecall"), "ecall")
    ocalls = units.counted(analysis.calls.count("ocall"), "ocall")
    facts = f"{ecalls} and {ocalls} in {units.duration(analysis.run.length_ns)}"
    if analysis.functions and analysis.functions.calls and not analysis.calls.functions:
        calls = units.counted(analysis.functions.calls, "function call")
        facts = f"{calls} in {units.duration(analysis.run.end_ns - analysis.run.start_ns)}"
    if environment.mode:
        facts += f" ({run_words.mode(environment.mode)})"
    style = "" if analysis.run.completeness.is_complete else "yellow"
    state = (run_words.completeness(analysis.run), style)
    screen.line((programs or analysis.run.trace_path, "bold"), f": {facts}. ", state)
    if coverage := period_words.coverage(analysis.run):
        screen.line(coverage)
    if analysis.run.selection:
        screen.line(f"Selected: {analysis.run.selection}.")
    if analysis.calls.transition.is_projection:
        screen.line((run_words.projection(analysis), "yellow"))


def _show_time(screen: Screen, analysis: Analysis, everything: bool) -> None:
    total, threads = analysis.threads.breakdown, analysis.threads.busiest
    splits = {part: cost_words.split_rows(analysis, part, everything) for part in total.parts}
    if len(threads) > 1:
        screen.heading("Where the time went", f"(added up over {len(threads):,} threads)")
        _show_threads(screen, analysis, threads, everything)
        for part, rows in splits.items():
            if pieces := [f"{units.duration(time_ns)} {words}" for words, time_ns, _ in rows]:
                screen.line(f"{run_words.PARTS[part]}: {', '.join(pieces)}.", label="  - ")
    else:
        screen.heading("Where the time went")
        width = max(len(run_words.PARTS[part]) for part in total.parts)
        width = max([width, *(len(row[0]) + 2 for rows in splits.values() for row in rows)])
        for part, time_ns in total.parts.items():
            share = total.share(part)
            figures = f"{units.duration(time_ns):>9} {units.percent(share):>5}  "
            bar = ("█" * round(share * _BAR_WIDTH), "red" if part == "transitions" else "cyan")
            if part == "creation" and not time_ns and analysis.run.is_creation_untimed:
                figures = f"{'not measured':>15}"
            screen.line(f"{run_words.PARTS[part]:<{width}} ", figures, bar, indent=2)
            for words, piece_ns, piece_share in splits[part]:
                figures = f"{units.duration(piece_ns):>9} {units.percent(piece_share):>5}"
                screen.line(f"{words:<{width - 2}} ", figures, indent=4)
    screen.line((run_words.transition_cost(analysis), "dim"), indent=2)
    if analysis.run.environment.was_busy:
        screen.line((run_words.busy_machine(analysis.run.environment), "yellow"), indent=2)


def _show_threads(
    screen: Screen, analysis: Analysis, threads: Sequence[ThreadSummary], everything: bool
) -> None:
    parts = list(analysis.threads.breakdown.parts)
    if not analysis.threads.breakdown.creation_ns and analysis.run.is_creation_untimed:
        parts.remove("creation")  # the summary lists it as not measured

    def shares(name: str, members: Sequence[ThreadSummary], style: str = "") -> list[Span]:
        whole = Breakdown.sum_of(thread.breakdown for thread in members if thread.breakdown)
        cells = (units.percent(whole.share(part)) for part in parts)
        return [(cell, style) for cell in (name, units.duration(whole.total_ns), *cells)]

    shown = len(threads) if everything or len(threads) <= _THREADS_SHOWN + 1 else _THREADS_SHOWN
    rows = [shares("all", threads, "bold"), *(shares(t.label, [t]) for t in threads[:shown])]
    if rest := threads[shown:]:
        rows.append(shares(f"{len(rest):,} others", rest))
    headers = ["thread", "time", *(_COLUMN_HEADS.get(p, run_words.PARTS[p]) for p in parts)]
    names = {thread.row.name for thread in analysis.threads.summaries}
    if not screen.fits(headers, rows) and len(names) == 1:
        # A name that all threads share tells nothing, and would fold every row.
        rows[1 : shown + 1] = [shares(thread.number, [thread]) for thread in threads[:shown]]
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
    has_several = len({call.image_id for call in calls}) > 1
    if has_several and not everything:
        columns = ["median", "p99", "own"]
    rows: list[list[Span]] = []
    for call in shown:
        figures = [
            units.duration(getattr(call.latency, f"{column}_ns")) if call.latency else "-"
            for column in columns
        ]
        name = call.name if call.kind in call.name.lower() else f"{call.name} ({call.kind})"
        rows.append([name, *[call.enclave_file] * has_several, f"{call.count:,}", *figures])
    screen.table(["", *["enclave"] * has_several, "count", *columns], rows, left=1 + has_several)
    remarked = [(call, notes) for call in calls if (notes := list(_remarks(call)))]
    for call, notes in remarked if everything else remarked[:_CALLS_SHOWN]:
        screen.line(f"{call.label}: {'; '.join(notes)}.", label="  - ")


def _remarks(call: CallStats) -> Iterator[str]:
    for status, count in call.failures.items():
        yield f"{count:,} failed with {status.name}"
    if call.unfinished:
        yield f"{call.unfinished:,} never returned"
    if call.running:
        own_time = units.duration(call.running_own_ns)
        yield f"{call.running:,} still running, with {own_time} of own time"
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
    locks = analysis.locks
    if locks.sleeps or locks.wakes:
        screen.heading(
            "Who woke whom",
            f"({units.counted(locks.sleeps, 'sleep')}, {locks.sleeps_without_wake:,} with no wake)",
        )
        rows = [
            [
                analysis.threads.by_id[edge.waker_thread_id].label,
                analysis.threads.by_id[edge.sleeper_thread_id].label,
                f"{edge.count:,}",
                units.duration(edge.slept_ns),
            ]
            for edge in locks.edges
        ]
        screen.table(["waker", "sleeper", "count", "slept"], rows, left=2)
    if paging := analysis.memory.paging:
        ins, outs = units.counted(paging.page_ins, "page-in"), paging.page_outs
        screen.heading("EPC paging", f"({ins}, {units.counted(outs, 'page-out')})")
        rows = [[r.name, r.image, f"{r.page_ins:,}", f"{r.pages:,}"] for r in paging.regions]
        if rows:
            screen.table(["region", "enclave", "page-ins", "pages"], rows, left=2)
    if analysis.run.phases:
        screen.heading("Phases")
        at = functools.partial(period_words.moment, analysis.run)
        rows = [[p.name, at(p.start_ns), at(p.end_ns), f"{p.calls:,}"] for p in analysis.run.phases]
        screen.table(["", "from", "to", "calls"], rows)
    if analysis.run.signals:
        screen.heading("Signals")
        rows = [
            [run_words.signal_name(each.number), str(each.pid), f"{each.count:,}"]
            for each in analysis.run.signals
        ]
        screen.table(["", "pid", "count"], rows)
