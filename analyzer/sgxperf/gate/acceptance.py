"""Judges the findings of a single report: which are accepted, and which fail `--fail-on`."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import get_args

from sgxperf.analysis.result import Analysis
from sgxperf.analysis.roles import LOCK_ROLES
from sgxperf.errors import InputError, suggestion
from sgxperf.gate.policy import Policy
from sgxperf.rules.finding import Category, Finding, Report
from sgxperf.rules.registry import RULES

RULES_NEEDING_EDL = ("user-check", "large-copy", "unbounded-buffer")


def accepter(policy: Policy, analysis: Analysis) -> Callable[[Finding], Finding]:
    """For `build_report`: folds an accepted finding away, with its reason."""
    locks = {call.id for call in analysis.calls if call.role in LOCK_ROLES}
    names = {e.id: f"{image.name}:{e.name}" for image in analysis.images for e in image.entries}

    def accept(finding: Finding) -> Finding:
        calls = [names[id_] for id_ in finding.function_ids if id_ not in locks]
        for acceptance in policy.accepted:
            if acceptance.covers(finding.rule, calls):
                return replace(finding, minor=True, accepted=acceptance.reason)
        return finding

    return accept


def chosen_to_fail(flags: Sequence[str], has_edl: bool) -> set[str]:
    """The rules and categories that the values of --fail-on name."""
    known = ["any", *get_args(Category), *RULES]
    chosen = [word.strip().lower() for flag in flags for word in flag.strip(",").split(",")]
    for word in chosen:
        if word not in known:
            raise InputError(f"--fail-on: no rule or category {word!r}", suggestion(word, known))
        if word in RULES_NEEDING_EDL and not has_edl:
            raise InputError(f"--fail-on {word} could never fail without the EDL", "Give --edl.")
    return set(chosen)


def failing_findings(report: Report, chosen: Collection[str]) -> list[Finding]:
    """A minor finding fails only if its own rule is named."""
    return [
        finding
        for finding in report.findings
        if not finding.accepted
        and (
            finding.rule in chosen
            or (not finding.minor and ("any" in chosen or finding.category in chosen))
        )
    ]
