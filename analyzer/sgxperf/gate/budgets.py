"""Holds NEW to the limits in sgxperf.toml."""

from collections.abc import Iterator

from sgxperf.errors import InputError, printable, suggestion
from sgxperf.gate.measures import MEASURES
from sgxperf.gate.policy import Budget
from sgxperf.gate.result import Check
from sgxperf.gate.sides import Scaled, Sides, middle
from sgxperf.gate.subjects import OF_THE_RUN, RUN, Subject

BUDGET = "budget"


def judge_budgets(sides: Sides, measured: Scaled) -> Iterator[Check]:
    """`measured` is NEW with all its metrics, even those left out of the comparison."""
    known = {*measured.profile.interface, *measured.profile.subjects(), *OF_THE_RUN}
    for budget in sides.policy.budgets:
        subjects = sorted(s for s in known if s.is_called(budget.subject))
        if not subjects:
            raise InputError(
                printable(
                    f"{sides.policy.where}: there is a budget for {budget.subject}, "
                    "but NEW has no such call"
                ),
                suggestion(budget.subject, list(map(str, known))),
            )
        for subject in subjects:
            yield _judge(budget, subject, sides, measured)


def _judge(budget: Budget, subject: Subject, sides: Sides, new: Scaled) -> Check:
    name = budget.measure
    if name == "count" and subject in new.profile.metrics.get("scheduled_count", {}):
        name = "scheduled_count"
    measure, values = MEASURES[name], new.series(name, subject)
    is_idle = subject != RUN and not any(new.profile.counts(subject))
    if name not in new.profile.metrics or not (values or is_idle):
        others = [m for m, subjects in new.profile.metrics.items() if subject in subjects]
        raise InputError(
            printable(f"{sides.policy.where}: NEW has no {budget.measure} for {subject}"),
            f"It has: {', '.join(others).replace('scheduled_', '') or 'no measure at all'}.",
        )
    value = max(values) if measure.kind == "count" else middle(values)
    per = f" per {sides.policy.per}" if sides.policy.per and measure.kind != "timing" else ""
    figure, limit = f"{measure.words} {measure.show(value)}{per}", measure.show(budget.limit)
    facts = (name, sides.base.typical(name, subject), value, budget.limit)
    if value is None:
        message = f"{subject}: {figure}, as it was never called; its budget is {limit}"
        return Check(BUDGET, (subject,), "warn", message, *facts)
    if value > budget.limit:
        message = f"{subject}: {figure}, over its budget of {limit}"
        return Check(BUDGET, (subject,), "fail", message, *facts)
    if new.profile.is_window and measure.kind != "timing" and not per:
        message = f"{subject}: {figure} in a rolling window; the whole run may be over {limit}"
        return Check(BUDGET, (subject,), "warn", message, *facts)
    return Check(BUDGET, (subject,), "pass", f"{subject}: {figure}, within {limit}", *facts)
