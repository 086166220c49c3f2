"""The flags that make `analyze` a gate, and what it shares with `check`."""

from __future__ import annotations

import argparse
from collections.abc import Collection
from typing import TYPE_CHECKING

from sgxperf.commands.support.messages import say

if TYPE_CHECKING:
    from sgxperf.diagnosis.result import Report

_LISTED = 20


def add_fail_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("gate")
    group.add_argument(
        "--fail-on",
        action="append",
        default=[],
        metavar="WHAT[,WHAT]",
        help="exit with 1 on such a finding: any, performance, reliability, security, or a rule",
    )
    add_incomplete_flag(group)


def add_incomplete_flag(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--allow-incomplete", action="store_true", help="do not fail on an incomplete trace"
    )


def chosen_from(arguments: argparse.Namespace) -> set[str]:
    from sgxperf.gate.acceptance import chosen_to_fail

    return chosen_to_fail(arguments.fail_on, has_edl=bool(arguments.edl))


def warn_of_missing_edl(chosen: Collection[str]) -> None:
    """A category passes without these rules. Naming one of them is refused instead."""
    from sgxperf.rules import RULES

    for name, rule in RULES.items():
        if rule.needs_edl and {rule.category, "any"} & set(chosen):
            say(f"warning: {name} was not checked: it needs the EDL")


def exit_status(report: Report, chosen: Collection[str], allow_incomplete: bool) -> int:
    """Says on stderr what failed, since stdout may be JSON."""
    from sgxperf.gate.acceptance import failing_findings
    from sgxperf.render.text import run_words
    from sgxperf.rules import RULES

    if not chosen:
        return 0
    lines = [
        f"{finding.title} [{finding.rule.name}]" for finding in failing_findings(report, chosen)
    ]
    if len(lines) > _LISTED:
        lines[_LISTED:] = [f"and {len(lines) - _LISTED:,} more"]
    run = report.analysis.run
    if not run.completeness.is_complete and not allow_incomplete:
        lines.append(f"{run_words.completeness(run)} --allow-incomplete lets that pass.")
    if not report.analysis.calls.functions:
        lines.append("The trace holds no calls, so nothing was checked.")
    for gap in report.analysis.run.not_measured:
        topic, reason = run_words.not_measured(gap)
        needed = "paging" if gap.measurement == "page_ins" else gap.measurement
        for name in sorted(RULES.keys() & chosen):
            if needed and RULES[name].needs_measurement == needed:
                say(f"warning: --fail-on {name} cannot see {topic}: not measured ({reason})")
    for name, rule in RULES.items() if run.is_window else ():
        if rule.needs_whole_run and {name, rule.category, "any"} & set(chosen):
            say(f"warning: {name} was not checked: it needs a whole run, not a rolling window")
    for line in lines:
        say(f"failed: {line}")
    return 1 if lines else 0
