"""The findings in the terminal: the best in full, the rest in a line each, the minor counted."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from sgxperf import units
from sgxperf.diagnosis.result import Report
from sgxperf.render.terminal.screen import Screen, Span
from sgxperf.render.text import run_words
from sgxperf.rulekit import Finding
from sgxperf.rulekit.finding import Forecast

_IN_FULL = 2
_LISTED = 6
_INDENT = 5


def show_findings(screen: Screen, report: Report, everything: bool) -> None:
    main, minor = report.to_fix, report.minor
    note = ""
    if report.combined and sum(finding.forecast is not None for finding in main) > 1:
        note = f"(together they save {_gain(report.combined)})"
    is_timed = not report.analysis.memory.working_set
    if main or is_timed:
        screen.heading("What to fix", note)
    for number, finding in enumerate(main if everything else main[:_LISTED], 1):
        _show(screen, finding, f"{number:>3}. ", everything or number <= _IN_FULL)
    has_accepted_gain = any(finding.accepted and finding.saving_ns for finding in minor)
    if is_timed and not main and not has_accepted_gain:
        screen.line("No single change to the calls would gain much.", indent=2)
    if not everything and (folded := _folded(len(main) - _LISTED, minor)):
        screen.line((f"{folded}: see --all.", "dim"), indent=2)

    if report.security:
        screen.heading("Interface")
        _show_interface(screen, report.security, everything)
    if everything and minor:
        screen.heading("Minor findings")
        for finding in minor:
            _show(screen, finding, "   - ", not finding.covered_by)


def _folded(further: int, minor: Sequence[Finding]) -> str:
    parts = [units.counted(further, "more finding")] if further > 0 else []
    for noun, is_accepted in (("minor finding", False), ("accepted finding", True)):
        if count := sum(bool(finding.accepted) == is_accepted for finding in minor):
            parts.append(units.counted(count, noun))
    return units.listed(parts)


def _show_interface(screen: Screen, findings: Sequence[Finding], everything: bool) -> None:
    totals = Counter(finding.rule for finding in findings)
    for rule, total in totals.items():
        own = [finding for finding in findings if finding.rule == rule]
        if everything or len(findings) <= _LISTED - 2:
            for finding in own:
                _show(screen, finding, "   - ", in_full=True)
            continue
        more = f", and {total - 1:,} more like it" if total > 1 else ""
        screen.line(own[0].title, more, " ", (f"[{rule.name}]", "dim"), label="   - ")
    if any(finding.rule.has_edl_patch for finding in findings):
        hint = "--fix-edl prints a patch that narrows the EDL to what this workload needs."
        screen.line((hint, "dim"), indent=2)


def _show(screen: Screen, finding: Finding, label: str, in_full: bool) -> None:
    screen.line((finding.title, "bold"), " ", (f"[{finding.rule.name}]", "dim"), label=label)
    if finding.accepted:
        screen.line((f"Accepted: {finding.accepted}", "dim"), indent=_INDENT)
    if finding.covered_by:
        screen.line((f"Part of: {finding.covered_by}.", "dim"), indent=_INDENT)
    elif finding.forecast and finding.forecast.saving_ns:
        removed = finding.forecast.transitions_removed
        fewer = f", with {removed:,} fewer transitions" if removed else ""
        screen.line((f"Saves {_gain(finding.forecast)}", "green"), f"{fewer}.", indent=_INDENT)
    if not in_full:
        return
    # The last sentences are one for each ocall whose origin is known.
    end = len(finding.evidence) - len({origin.path.function_id for origin in finding.origins})
    for paragraph in (" ".join(finding.evidence[:end]), *finding.evidence[end:]):
        screen.line(paragraph, indent=_INDENT)
    for index, advice in enumerate(finding.advice):
        caveat: Span = (f" {advice.caveat}" if advice.caveat else "", "dim")
        screen.line(
            advice.text, caveat, indent=_INDENT, label=("Or:  " if index else "Fix: ", "cyan")
        )
    if finding.site:
        site = run_words.site(finding.site).removeprefix(f"{Path.cwd()}/")
        screen.place(f"{finding.site_ecall} is called at {site}", _INDENT)
    if finding.location:
        screen.place(str(finding.location), _INDENT)
    if finding.change:
        for sign, style, lines in (
            ("- ", "red", finding.change.before),
            ("+ ", "green", finding.change.after),
        ):
            for line in lines.split("\n"):
                screen.line((line, style), indent=_INDENT, label=(sign, style))


def _gain(forecast: Forecast) -> str:
    return (
        f"{units.duration(forecast.saving_ns)}, {units.percent(forecast.share)} of the run: "
        f"{run_words.speedup(forecast.speedup)} as fast"
    )
