"""Compares two profiles under a policy."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean

from sgxperf import units
from sgxperf.diagnosis.ranking import few_of_each_first
from sgxperf.gate import noise
from sgxperf.gate.bench_results import against_native, uncompared_notes
from sgxperf.gate.budgets import judge_budgets
from sgxperf.gate.call_changes import call_changes
from sgxperf.gate.call_trees import tree_difference
from sgxperf.gate.interface_changes import judge_interface, unknown_aspects
from sgxperf.gate.kinship import judge_kinship, renames, without_false_gain
from sgxperf.gate.measures import FAILED_CALL, WIDER_INTERFACE
from sgxperf.gate.metric_changes import judge_metrics, tests_noise
from sgxperf.gate.new_findings import judge_findings
from sgxperf.gate.policy import GATE_RULES, Acceptance, Policy
from sgxperf.gate.profile import DISTORTION, Profile
from sgxperf.gate.result import STATUSES, Check, Comparison, Fact, Side
from sgxperf.gate.sides import FEWEST_IN_A_WINDOW, Scaled, Sides
from sgxperf.gate.subjects import Subject
from sgxperf.rules import RULES

INCOMPLETE = "incomplete"
WINDOW = "window"
_MACHINE = ("mode", "CPU", "CPU count", "microcode", "kernel")


def compare(
    base: Profile,
    new: Profile,
    policy: Policy,
    *,
    labels: tuple[str, str] = ("BASE", "NEW"),
    allow_incomplete: bool = False,
    with_timings: bool = True,
    notes: Sequence[str] = (),
) -> Comparison:
    """Budgets hold even without timings. Raises InputError if the sides cannot be compared."""
    distorted = [DISTORTION in side.environment for side in (base, new)]
    if any(distorted):
        with_timings = False
        notes = [*notes, "A run was recorded with --working-set, which distorts its timings."]
    if any(distorted) and not all(distorted):
        base, new = base.without_performance_findings(), new.without_performance_findings()
    if with_timings:
        sides = Sides(base, new, policy)
    else:
        sides = Sides(base.without_timings(), new.without_timings(), policy)
    renamed = renames(sides)
    found = [
        *(without_false_gain(against_native(c, sides), renamed) for c in judge_metrics(sides)),
        *judge_interface(base.interface, new.interface),
        *judge_findings(sides, renamed),
    ]
    if strangers := list(judge_kinship(sides, renamed)):
        # Between two programs nothing is a gain, and no call takes the place of another.
        found = [check for check in found if check.status not in ("improved", "pass")]
    measured = new.with_scheduled(sides.scheduled) if new.has_timings() else new
    checks = [
        *strangers,
        *(
            Check(INCOMPLETE, (), "warn" if allow_incomplete else "fail", f"{label}: {gap}")
            for label, side in (("BASE", base), ("NEW", new))
            for gap in side.incomplete
        ),
        *_window_checks(sides),
        *judge_budgets(sides, Scaled(measured, policy.per, "NEW")),
        *(_with_acceptance(check, policy) for check in found),
    ]
    checks = few_of_each_first(checks, lambda check: (check.status, check.rule))
    checks.sort(key=lambda check: STATUSES.index(check.status))
    topics = dict.fromkeys(["SDK", *_MACHINE, *sorted({*base.environment, *new.environment})])
    has_timings = with_timings and base.has_timings() and new.has_timings()
    comparison = Comparison(
        base=Side(labels[0], base.runs, base.periods),
        new=Side(labels[1], new.runs, new.periods),
        selection=new.selection,
        per=policy.per,
        timings_tested=has_timings and tests_noise(sides),
        checks=tuple(checks),
        calls=call_changes(sides, checks),
        environment=tuple(Fact(t, base.environment.get(t), new.environment.get(t)) for t in topics),
        notes=(),
        profile=tree_difference(
            sides.base.profile.tree,
            sides.new.profile.tree,
            fmean(sides.base.units),
            fmean(sides.new.units),
        ),
        counts_compared=sides.counts_compared,
    )
    own_notes = (*_timing_notes(comparison, policy, has_timings), *_other_notes(sides, found))
    return replace(comparison, notes=(*own_notes, *notes))


def _window_checks(sides: Sides) -> Iterator[Check]:
    if not sides.counts_compared:
        message = (
            "counts were not compared, as a rolling window holds as many calls as fit: "
            "give --per with a call that counts the work"
        )
        yield Check(WINDOW, (), "warn", message)


def _accepts(acceptance: Acceptance, rule: str, calls: Sequence[Subject]) -> bool:
    """Where the gate compares something else in a rule's place, accepting one accepts the other."""
    if acceptance.rule == WIDER_INTERFACE:
        is_implied = rule in RULES and RULES[rule].gated_as == "interface"
    else:
        accepted = RULES.get(acceptance.rule)
        is_implied = rule == FAILED_CALL and bool(accepted and accepted.gated_as == "failures")
    return acceptance.covers(acceptance.rule if is_implied else rule, calls)


def _with_acceptance(check: Check, policy: Policy) -> Check:
    for acceptance in policy.accepted if check.status in ("fail", "warn") else ():
        if _accepts(acceptance, check.rule, check.calls):
            return replace(check, status="accepted", reason=acceptance.reason)
    return check


def _timing_notes(comparison: Comparison, policy: Policy, has_timings: bool) -> Iterator[str]:
    if not has_timings:
        yield "Timings were left out of the comparison, so they can fail only by budget."
    elif not comparison.timings_tested:
        base, new = comparison.base.runs, comparison.new.runs
        runs = "a single run a side" if base == new == 1 else f"{base} and {new} runs"
        yield (
            f"With {runs}, timings can fail only by budget. "
            f"Testing them against the noise takes {noise.runs_needed(policy.significance)} a side."
        )
    elif any(check.p_value for check in comparison.failures) and any(
        fact.changed and fact.topic in _MACHINE for fact in comparison.environment
    ):
        yield (
            "The machine changed too, which may explain the timings. "
            "--no-timings compares only what is deterministic."
        )


def _other_notes(sides: Sides, found: Sequence[Check]) -> Iterator[str]:
    base, new, policy = sides.base.profile, sides.new.profile, sides.policy
    yield from uncompared_notes(base, new)
    if sides.has_window and sides.counts_compared:
        yield f"Counts under {FEWEST_IN_A_WINDOW} were not compared: in a window they are chance."
    if len({any(s.kind == "function" for s in side.subjects()) for side in (base, new)}) > 1:
        yield "Functions were not compared: only one side was recorded with --methods."
    elif (tree := base.tree or new.tree) and not (base.tree and new.tree):
        yield (
            f"Call paths were not compared: {'NEW' if base.tree else 'BASE'} has none. They need "
            f"`record --{tree.source}` for every run, and a baseline with timings."
        )
    if any(subject.is_unnamed for subject in sides.subjects):
        yield "Calls without a name were matched by their number. Give --edl to name them."
    has_timings = base.has_timings() and new.has_timings()
    if has_timings and ("page_ins" in base.metrics) != ("page_ins" in new.metrics):
        yield "Paging was not compared: it was not measured in every run (record --paging)."
    if unknown := unknown_aspects(base.interface, new.interface):
        yield f"Not compared, for want of an EDL (--edl, --base-edl): {units.listed(unknown)}."
    for pattern in policy.scheduled:
        if not any(call.matches([pattern]) for call in (*base.interface, *new.interface)):
            yield f"{policy.where}: scheduled names {pattern}, which matches no call."
    candidates = [(c.rule, c.calls) for c in found] + [(f.rule, f.calls) for f in new.findings]
    for acceptance in policy.accepted:
        if not any(_accepts(acceptance, *candidate) for candidate in candidates):
            hint = "" if acceptance.rule in GATE_RULES else " It must name all a finding's calls."
            yield f"{policy.where}: the accepted {acceptance} matches nothing.{hint}"
