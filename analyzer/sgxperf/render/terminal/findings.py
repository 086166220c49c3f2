"""The findings in the terminal: the best in full, the rest in a line each, the minor counted."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from sgxperf import units
from sgxperf.analysis.topics import Analysis
from sgxperf.diagnosis.result import Report
from sgxperf.render.terminal.detail import Detail
from sgxperf.render.terminal.screen import Screen, Span
from sgxperf.render.text import interface_words, run_words, wait_words
from sgxperf.rulekit import Finding

_INDENT = 5


def show_findings(screen: Screen, report: Report, detail: Detail) -> None:
    main, minor, analysis = report.to_fix, report.minor, report.analysis
    note = ""
    if report.combined and sum(finding.saving_ns > 0 for finding in main) > 1:
        which = "they" if main[0].forecast else "those with a forecast"
        note = f"(together {which} save {wait_words.gain(report.combined, analysis)})"
    is_timed = not analysis.memory.working_set
    if main or is_timed:
        screen.heading("What to fix", note)
    listed, in_full = main[: detail.findings_listed], len(main[: detail.findings_in_full])
    for number, finding in enumerate(listed, 1):
        _show_title(screen, finding, f"{number:>3}. ", analysis)
        if number <= in_full:
            _show_body(screen, finding, detail)
    has_accepted_gain = any(finding.accepted and finding.saving_ns for finding in minor)
    if is_timed and not main and not has_accepted_gain:
        spots = analysis.stacks.hot_spots.values() if analysis.stacks else ()
        computes = bool(spots) and not any(spot.culprit.spins for spot in spots)
        instead = " To gain time, speed up the code that has the most of it." * computes
        screen.line(f"Fewer or cheaper calls would not gain much.{instead}", indent=2)
    if not detail.is_everything and (folded := _folded(len(main) - len(listed), minor)):
        screen.line((f"{folded}: see --all.", "dim"), indent=2)

    if detail.is_everything and minor:
        screen.heading("Minor findings")
        for finding in sorted(minor, key=lambda finding: bool(finding.covered_by)):
            _show_title(screen, finding, "   - ", analysis)
            if not finding.covered_by:
                _show_body(screen, finding, detail)


def _folded(further: int, minor: Sequence[Finding]) -> str:
    parts = [units.counted(further, "more finding")] if further > 0 else []
    for noun, is_accepted in (("minor finding", False), ("accepted finding", True)):
        if count := sum(bool(finding.accepted) == is_accepted for finding in minor):
            parts.append(units.counted(count, noun))
    return units.listed(parts)


def show_interface(screen: Screen, report: Report, detail: Detail) -> None:
    findings, review = report.interface, report.review
    if review and not findings and detail.has_clean_interface:
        screen.heading("Interface")
        rules = interface_words.rules(review) if detail.is_everything else ()
        screen.line(" ".join([interface_words.outcome(review, 0), *rules]), indent=2)
    totals = Counter(finding.rule for finding in findings)
    if totals and not detail.has_interface_titles:
        counts = ", ".join(f"{total:,} {rule.name}" for rule, total in totals.items())
        screen.line((f"Findings on the interface: {counts}.", "dim"), indent=2)
        return
    if findings:
        screen.heading("Interface")
    for rule, total in totals.items():
        own = [finding for finding in findings if finding.rule == rule]
        if findings[: detail.interface_in_full] == findings:
            for finding in own:
                _show_title(screen, finding, "   - ", report.analysis)
                _show_body(screen, finding, detail)
            continue
        more = f", and {total - 1:,} more like it" if total > 1 else ""
        screen.line(own[0].title, more, " ", (f"[{rule.name}]", "dim"), label="   - ")
    if any(finding.rule.has_edl_patch for finding in findings):
        hint = "--fix-edl prints a patch that narrows the EDL to what this workload needs."
        screen.line((hint, "dim"), indent=2)


def _show_title(screen: Screen, finding: Finding, label: str, analysis: Analysis) -> None:
    screen.line((finding.title, "bold"), " ", (f"[{finding.rule.name}]", "dim"), label=label)
    if finding.accepted:
        screen.line((f"Accepted: {finding.accepted}", "dim"), indent=_INDENT)
    if finding.covered_by:
        is_twin = finding.covered_by == finding.title
        whole = "another rule's finding with the same fix" if is_twin else finding.covered_by
        screen.line((f"Part of: {whole}.", "dim"), indent=_INDENT)
    saving, stake = wait_words.saving(finding, analysis), wait_words.stake(finding)
    removed = finding.forecast.transitions_removed if finding.forecast else 0
    worth: list[Span] = (
        [(saving, "green"), f", with {removed:,} fewer transitions" * bool(removed), ". "]
        if saving
        else []
    )
    if worth := [*worth, f"{stake}."] if stake else worth:
        screen.line(*worth, indent=_INDENT)


def _show_body(screen: Screen, finding: Finding, detail: Detail) -> None:
    # The last sentences are one for each ocall whose origin is known.
    end = len(finding.evidence) - len({origin.path.function_id for origin in finding.origins})
    paragraphs = (" ".join(finding.evidence[:end]), *finding.evidence[end:])
    for paragraph in paragraphs if detail.has_evidence else ():
        screen.line(paragraph, indent=_INDENT)
    for index, advice in enumerate(finding.advice[: None if detail.has_other_advice else 1]):
        caveat: Span = (f" {advice.caveat}" if advice.caveat else "", "dim")
        screen.line(
            advice.text, caveat, indent=_INDENT, label=("Or:  " if index else "Fix: ", "cyan")
        )
    if not detail.has_evidence:
        return
    if finding.site:
        site = run_words.site(finding.site).removeprefix(f"{Path.cwd()}/")
        screen.place(f"{finding.site_ecall} is called at {site}", _INDENT)
    if finding.location:
        screen.place(f"Declared at {finding.location}", _INDENT)
    if finding.change and detail.has_change:
        for sign, style, lines in (
            ("- ", "red", finding.change.before),
            ("+ ", "green", finding.change.after),
        ):
            for line in lines.split("\n"):
                screen.line((line, style), indent=_INDENT, label=(sign, style))
