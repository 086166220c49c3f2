"""The flags that make `analyze` a gate, and what it shares with `check`."""

from __future__ import annotations

import argparse
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from sgxperf.commands.messages import Word, say, typed
from sgxperf.commands.selection_flags import edl_flags_of
from sgxperf.errors import InputError

if TYPE_CHECKING:
    from sgxperf.rules.finding import Report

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


def baseline_step(traces: Sequence[Word], arguments: argparse.Namespace) -> str:
    words = ("--write-baseline", "baseline.json", *traces, *edl_flags_of(arguments))
    return f"{typed('sgxperf', 'check', *words)}  # to hold this state in CI"


def chosen_from(arguments: argparse.Namespace) -> set[str]:
    from sgxperf.gate.acceptance import chosen_to_fail

    if arguments.fail_on and arguments.fix_edl:
        raise InputError("--fix-edl prints a diff, and judges nothing", "Leave --fail-on out.")
    return chosen_to_fail(arguments.fail_on, has_edl=bool(arguments.edl))


def exit_status(report: Report, chosen: Collection[str], allow_incomplete: bool) -> int:
    """Says on stderr what failed, since stdout may be JSON."""
    from sgxperf.gate.acceptance import failing_findings
    from sgxperf.render import wording

    if not chosen:
        return 0
    lines = [f"{finding.title} [{finding.rule}]" for finding in failing_findings(report, chosen)]
    if len(lines) > _LISTED:
        lines[_LISTED:] = [f"and {len(lines) - _LISTED:,} more"]
    state = report.analysis.completeness
    if not state.is_complete and not allow_incomplete:
        lines.append(f"{wording.completeness(state)} --allow-incomplete lets that pass.")
    if not report.analysis.calls:
        lines.append("The trace holds no calls, so nothing was checked.")
    for line in lines:
        say(f"failed: {line}")
    return 1 if lines else 0
