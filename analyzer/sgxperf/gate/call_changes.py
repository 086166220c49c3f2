"""The rows of a comparison's table: each call's figures on both sides, and what changed."""

from collections.abc import Sequence

from sgxperf.gate.attribution import Attribution
from sgxperf.gate.measures import MEASURES, OPERATION
from sgxperf.gate.result import STATUSES, CallChange, Check, Figure
from sgxperf.gate.sides import Sides
from sgxperf.gate.subjects import Subject
from sgxperf.grouping import grouped


def call_changes(sides: Sides, checks: Sequence[Check]) -> tuple[CallChange, ...]:
    by_subject = grouped((subject, check) for check in checks for subject in check.calls)
    # A program has thousands of functions, so only those with a check are listed.
    listed = [s for s in sides.subjects if by_subject[s] or s.kind != "function"]
    attribution = Attribution(sides)
    rows = [_call_change(subject, sides, attribution, by_subject[subject]) for subject in listed]

    def urgency(row: CallChange) -> tuple[int, bool, float]:
        effect_ns = (row.count_effect_ns or 0) + (row.duration_effect_ns or 0)
        return STATUSES.index(row.status), row.subject.kind == "run", -abs(effect_ns)

    return tuple(sorted(rows, key=urgency))


def _call_change(
    subject: Subject, sides: Sides, attribution: Attribution, checks: Sequence[Check]
) -> CallChange:
    def both(*measures: str) -> list[float | None]:
        found = ([side.typical(m, subject) for m in measures] for side in (sides.base, sides.new))
        return [next((value for value in values if value is not None), None) for values in found]

    base_count, new_count = attribution.counts(subject)
    base_median_ns, new_median_ns = both("median_ns", "duration_ns", "own_ns", OPERATION)
    effects = attribution.of(subject)
    return CallChange(
        subject=subject,
        base_count=base_count,
        new_count=new_count,
        base_median_ns=base_median_ns,
        new_median_ns=new_median_ns,
        count_effect_ns=effects.count_ns,
        duration_effect_ns=effects.duration_ns,
        changes=tuple(dict.fromkeys(filter(None, map(_change_words, checks)))),
        status=min((check.status for check in checks), key=STATUSES.index, default="pass"),
        figure=next(filter(None, map(_figure, checks)), None),
    )


def _figure(check: Check) -> Figure | None:
    if check.measure is None or check.base is None or check.new is None:
        return None
    is_marked = check.limit is None or check.status == "fail"
    is_timing = MEASURES[check.measure].kind == "timing"
    return Figure(check.measure, check.base, check.new) if is_marked and is_timing else None


def _change_words(check: Check) -> str | None:
    if check.limit is not None:
        return "over budget" if check.status == "fail" else None
    if check.measure is None or check.base is None or check.new is None:
        return None if check.status == "improved" else check.rule
    if check.measure == "count" and check.status == "pass" and not check.new:
        return "renamed"
    measure, is_rise = MEASURES[check.measure], check.new > check.base
    if measure.kind == "timing":
        words = "slower" if is_rise else "faster"
        if check.measure not in ("duration_ns", OPERATION):
            words += " calls"
    else:
        words = f"{'more' if is_rise else 'fewer'} {measure.words}"
    return f"{words}?" if check.status == "warn" else words
