"""Finds the significant findings that NEW has and BASE had not."""

from collections import defaultdict
from collections.abc import Iterator

from sgxperf.gate.acceptance import RULES_NEEDING_EDL
from sgxperf.gate.changes import tests_noise
from sgxperf.gate.measures import FAILED_CALL, PAGING
from sgxperf.gate.profile import SCHEDULED_RULES, WHOLE_RUN_RULES, KnownFinding, Profile
from sgxperf.gate.result import Check, Status
from sgxperf.gate.sides import Sides

# The failure counts and the interface are compared directly.
_JUDGED_ELSEWHERE = (FAILED_CALL, "tcs-exhausted", "user-check")
# A call near a threshold moves between these from run to run, though its problem is the same.
_TRANSITION_RULES = ("sisc", "sdsc", "snc", "short-call")
# Those rules skip switchless calls, so they fire once the user makes them ordinary, as advised.
_SWITCHLESS_RULES = ("switchless-wait", "switchless-fallback")


def judge_findings(sides: Sides) -> Iterator[Check]:
    base, new = sides.base.profile, sides.new.profile
    known = _calls_by_problem(base)
    # Calls that take the place of others take over their problem.
    if any(sides.count_change(call) < 0 for call in known["transitions"]):
        known["transitions"] |= sides.replacements
    for finding in _unmatched(new, base, known):
        status: Status = "fail"
        message = f"new finding: {finding.title}"
        if finding.rule == "unused-ecall":
            status = "warn"
        elif finding.rule in SCHEDULED_RULES and not (tests_noise(sides) and base.has_timings()):
            status, message = "warn", f"{message}; too few runs to tell it from noise"
        yield Check(finding.rule, finding.calls, status, message, location=finding.location)
    for finding in _unmatched(base, new, _calls_by_problem(new)):
        if finding.rule not in SCHEDULED_RULES or (tests_noise(sides) and new.has_timings()):
            yield Check(finding.rule, finding.calls, "improved", f"resolved: {finding.title}")


def _problem(finding: KnownFinding) -> str:
    return "transitions" if finding.rule in _TRANSITION_RULES else finding.rule


def _calls_by_problem(profile: Profile) -> dict[str, set[str]]:
    """Minor findings count: their share of the run depends on how busy the machine was."""
    calls: dict[str, set[str]] = defaultdict(set)
    for finding in profile.findings:
        calls[_problem(finding)].update(_affected(finding))
        if finding.rule in _SWITCHLESS_RULES:
            calls["transitions"].update(finding.calls)
    return calls


def _affected(finding: KnownFinding) -> tuple[str, ...]:
    return ("any call",) if finding.rule in WHOLE_RUN_RULES else finding.calls


def _unmatched(own: Profile, other: Profile, known: dict[str, set[str]]) -> Iterator[KnownFinding]:
    seen = set()
    for finding in own.findings:
        key = (finding.rule, _affected(finding))
        if not finding.significant or finding.rule in _JUDGED_ELSEWHERE or key in seen:
            continue
        seen.add(key)
        if not known[_problem(finding)].issuperset(key[1]) and _could_see(other, own, finding):
            yield finding


def _could_see(other: Profile, own: Profile, finding: KnownFinding) -> bool:
    """A side without the EDL or the symbols lacks some findings for that reason alone."""
    if finding.rule == PAGING:
        return "page_ins" in other.metrics
    field = {"private-ecall": "public", "unused-allow": "allow"}.get(finding.rule)
    if finding.rule in RULES_NEEDING_EDL:
        field = "user_check"
    name = next(iter(finding.calls), "")
    if not field or name not in other.interface or name not in own.interface:
        return True
    is_known = [getattr(side.interface[name], field) is not None for side in (other, own)]
    return is_known[0] == is_known[1]
