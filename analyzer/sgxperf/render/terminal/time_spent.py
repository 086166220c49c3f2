"""Where the time went: along the critical path and, with --all, on each thread."""

from collections.abc import Sequence

from sgxperf import units
from sgxperf.analysis.threads.result import Breakdown, Part, ThreadSummary
from sgxperf.analysis.topics import Analysis
from sgxperf.diagnosis.result import Report
from sgxperf.render.terminal.detail import Detail
from sgxperf.render.terminal.screen import Screen, Span
from sgxperf.render.text import cost_words, run_words, wait_words

_BAR_WIDTH = 30
_COLUMN_HEADS: dict[Part, str] = {
    "creation": "creation",
    "inside": "inside",
    "transitions": "crossing",
    "ocall-work": "ocalls",
    "lock-waits": "locks",
    "unobserved": "other",
}


def show_time(screen: Screen, report: Report, detail: Detail) -> None:
    analysis, path, note = report.analysis, report.breakdown, wait_words.path_note(report)
    screen.heading("Where the time went", note and f"({note})")
    parts = [part for part in path.parts if path.share(part) >= detail.least_part_share]
    pieces = {part: wait_words.pieces(report, part, detail.is_everything) for part in parts}
    if not detail.has_reasons:
        pieces = {part: _most_telling(rows) for part, rows in pieces.items()}
    names = {part: wait_words.part_name(part, analysis) for part in parts}
    width = max(map(len, names.values()), default=0)
    width = max([width, *(len(row[0]) + 2 for rows in pieces.values() for row in rows)])
    for part in parts:
        time_ns, share = path.parts[part], path.share(part)
        figures = f"{units.duration(time_ns):>9} {units.percent(share):>5}  "
        bar = ("█" * round(share * _BAR_WIDTH), "red" if part == "transitions" else "cyan")
        if part == "creation" and not time_ns and analysis.run.is_creation_untimed:
            figures = f"{'not measured':>15}"
        screen.line(f"{names[part]:<{width}} ", figures, bar, indent=2)
        for words, piece_ns, piece_share in pieces[part]:
            figures = f"{units.duration(piece_ns):>9} {units.percent(piece_share):>5}"
            screen.line(f"{words:<{width - 2}} ", figures, indent=4)
    if report.is_fatal and not detail.is_everything:
        return
    screen.line((run_words.transition_cost(analysis, detail.has_reasons), "dim"), indent=2)
    if analysis.run.environment.was_busy:
        warning = run_words.busy_machine(analysis.run.environment, detail.has_reasons)
        screen.line((warning, "yellow"), indent=2)


def _most_telling(rows: Sequence[tuple[str, int, float]]) -> list[tuple[str, int, float]]:
    telling = (row for row in rows if row[0] not in cost_words.UNREMARKABLE)
    return sorted(telling, key=lambda row: -row[1])[:1]


def show_threads(screen: Screen, analysis: Analysis) -> None:
    if len(threads := analysis.threads.busiest) > 1:
        screen.heading("Threads", f"(added up over {len(threads):,} threads, with idle time)")
        _show_threads(screen, analysis, threads)
    if sleeps := analysis.waits.sleeps:
        screen.heading("What they slept for")
        calls = analysis.calls.by_id
        rows = [
            [
                wait_words.SLEEPS[group.kind],
                calls[group.ecall_id].name if group.ecall_id in calls else "",
                f"{group.count:,}",
                units.duration(group.slept_ns),
            ]
            for group in sleeps
        ]
        screen.table(["", "in", "count", "slept"], rows, left=2)


def _show_threads(screen: Screen, analysis: Analysis, threads: Sequence[ThreadSummary]) -> None:
    parts = [part for part, time_ns in analysis.threads.breakdown.parts.items() if time_ns]

    def shares(name: str, members: Sequence[ThreadSummary], style: str = "") -> list[Span]:
        whole = Breakdown.sum_of(thread.breakdown for thread in members if thread.breakdown)
        cells = (units.percent(whole.share(part)) for part in parts)
        on_path_ns = sum(analysis.waits.time_by_thread.get(thread.row.id, 0) for thread in members)
        times = map(units.duration, (whole.total_ns, on_path_ns))
        return [(cell, style) for cell in (name, *times, *cells)]

    rows = [shares("all", threads, "bold"), *(shares(t.label, [t]) for t in threads)]
    headers = [
        "thread",
        "time",
        "on path",
        *(_COLUMN_HEADS.get(p, run_words.PARTS[p]) for p in parts),
    ]
    names = {thread.row.name for thread in analysis.threads.summaries}
    if not screen.fits(headers, rows) and len(names) == 1:
        # A name that all threads share tells nothing, and would fold every row.
        rows[1:] = [shares(thread.number, [thread]) for thread in threads]
    screen.table(headers, rows)
