"""Judges each metric: deterministic counts by a threshold, the rest against their noise too."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import median

import numpy as np

from sgxperf.gate import noise
from sgxperf.gate.measures import BLOCKED, FAILED_CALL, MEASURES, NET_MEAN, OPERATION, Measure
from sgxperf.gate.result import Check, Status
from sgxperf.gate.sides import GAINED_CPUS, Sides
from sgxperf.gate.subjects import RUN, Subject

# A median of fewer calls than this is as exposed to preemption as a mean is.
_FEW_CALLS = 10
_EXPOSED_FACTOR = 2
_BATCH = 2  # items in the smallest batch
# A rise of no more than this many calls a run is not large, for a count that depends on scheduling.
_SCHEDULED_FLOOR = 100
# A whole loop is timed, so small differences show: down to the cost of the loop itself.
_OPERATION_FLOOR_NS = 2
# A net mean counts only if it moves the time of all ecalls by this share.
_WEIGHTY_SHARE = 0.15
_ROUNDING = 1e-9


@dataclass(frozen=True)
class _Metric:
    name: str
    subject: Subject
    base: list[float]
    new: list[float]
    # A change is large if it exceeds both.
    factor: float
    floor: float
    is_noisy: bool

    @property
    def measure(self) -> Measure:
        return MEASURES[self.name]

    def exceeds(self, higher: float, lower: float) -> bool:
        return higher > lower * self.factor * (1 + _ROUNDING) and higher - lower > self.floor


def tests_noise(sides: Sides) -> bool:
    base, new = sides.base.profile, sides.new.profile
    return noise.can_reach(sides.policy.significance, base.runs, new.runs)


def judge_metrics(sides: Sides) -> Iterator[Check]:
    metrics = list(_metrics(sides))
    noisy = [metric for metric in metrics if metric.is_noisy]
    p_values: dict[tuple[str, Subject], tuple[float, float]] = {}
    if noisy and tests_noise(sides):
        # The floor keeps zeros and the clock's last digit from looking like large factors.
        offsets = np.array([metric.floor or 1 / max(sides.new.units) for metric in noisy])
        base, new = np.array([m.base for m in noisy]).T, np.array([m.new for m in noisy]).T
        rises, falls = noise.p_values(base + offsets, new + offsets)
        for metric, rise, fall in zip(noisy, rises.tolist(), falls.tolist(), strict=True):
            p_values[metric.name, metric.subject] = rise, fall
    judged = set()
    all_ecalls_ns = _all_ecalls_ns(sides)
    for metric in metrics:
        if metric.name == NET_MEAN and not _is_weighty(metric, all_ecalls_ns, sides):
            continue
        check = _judge(metric, p_values.get((metric.name, metric.subject)), sides)
        # The mean adds nothing to a median that says the same, or more.
        if check and (key := (check.rule, check.calls, check.status)) not in judged:
            judged.add(key)
            if check.status == "fail":
                judged.add((check.rule, check.calls, "warn"))
            yield check


def _all_ecalls_ns(sides: Sides) -> float:
    """In a run of BASE, with NEW's numbers of calls."""
    return sum(
        (sides.new.typical(sides.count_measure(subject), subject) or 0)
        * (sides.base.typical(NET_MEAN, subject) or sides.base.typical("mean_ns", subject) or 0)
        for subject in sides.subjects
        if sides.kind_of(subject) == "ecall"
    )


def _is_weighty(metric: _Metric, all_ecalls_ns: float, sides: Sides) -> bool:
    """The mean of a call that holds little time moves with a few page faults, or a spinlock."""
    count = sides.new.typical(sides.count_measure(metric.subject), metric.subject) or 0
    return count * abs(median(metric.new) - median(metric.base)) >= _WEIGHTY_SHARE * all_ecalls_ns


def _metrics(sides: Sides) -> Iterator[_Metric]:
    policy = sides.policy
    for name, measure in MEASURES.items():
        for subject in sides.subjects if measure.rule else ():
            base, new = sides.base.series(name, subject), sides.new.series(name, subject)
            if name == NET_MEAN and not base:
                # An earlier baseline has only the plain mean. That is no lower, so a rise is sure.
                base = sides.base.series("mean_ns", subject)
                if not (base and new) or median(new) < median(base):
                    continue
            is_whole = (len(base), len(new)) == (sides.base.profile.runs, sides.new.profile.runs)
            if not (is_whole and any(base + new) and sides.is_comparable(name, subject)):
                continue
            factor, floor, is_noisy = 1 + policy.timing_increase, policy.timing_floor_ns, True
            if name == OPERATION:
                floor = _OPERATION_FLOOR_NS
            elif measure.kind == "timing":
                counts = (*sides.base.profile.counts(subject), *sides.new.profile.counts(subject))
                if measure.is_exposed or min(count or 0 for count in counts) < _FEW_CALLS:
                    factor *= _EXPOSED_FACTOR
                elif name == NET_MEAN:
                    factor *= 1 + (_EXPOSED_FACTOR - 1) * _exposed_share(subject, sides)
            elif measure.kind == "scheduled" or (subject in sides.scheduled and any(base)):
                floor = _SCHEDULED_FLOOR / max(sides.new.units)
            else:
                factor, floor = 1 + policy.count_increase, 0
                is_noisy = len(set(base)) > 1 or len(set(new)) > 1
            yield _Metric(name, subject, base, new, factor, floor, is_noisy)


def _exposed_share(subject: Subject, sides: Sides) -> float:
    """Of a net mean. Blocked time lasts until the thread runs again, so it grows with the load."""
    if sides.base.profile.was_busy == sides.new.profile.was_busy:
        return 0
    side = sides.base if sides.base.series(NET_MEAN, subject) else sides.new
    blocked_ns, net_ns = (side.typical(measure, subject) or 0 for measure in (BLOCKED, NET_MEAN))
    return min(blocked_ns / max(net_ns, 1), 1)


def _judge(metric: _Metric, p_values: tuple[float, float] | None, sides: Sides) -> Check | None:
    base, new = metric.base, metric.new
    if metric.measure.rule == FAILED_CALL and not any(base):
        return _check(metric, "fail", sides)
    is_rise = metric.exceeds(median(new), median(base))
    if not is_rise and not metric.exceeds(median(base), median(new)):
        return None
    lower, higher = (base, new) if is_rise else (new, base)
    confirmed: Status = "fail" if is_rise else "improved"
    if metric.name == "count" and metric.subject in sides.replacements:
        return _check(metric, "pass", sides, "it takes the place of other calls")
    is_deterministic = metric.measure.kind == "count" and not metric.floor
    if is_deterministic and metric.exceeds(min(higher), max(lower)):
        return _check(metric, confirmed, sides)
    if is_rise and _is_batched(metric, sides):
        return _check(metric, "pass", sides, "there are fewer, which take about as long in all")
    # Disturbances only ever add, so even the best of the higher runs must be far above the others.
    is_large = metric.exceeds(min(higher), median(lower))
    p_value = p_values and p_values[0 if is_rise else 1]
    if is_rise and is_large and _only_waited_for_a_cpu(metric, sides):
        why = "but it only waited longer for a CPU"
        return None if _is_trifling(metric, sides) else _check(metric, "warn", sides, why)
    if is_rise and is_large and sides.gained_cpus and _follows_contention(metric, sides):
        return _check(metric, "warn", sides, GAINED_CPUS)
    if p_value is not None and is_large and p_value <= sides.policy.significance + _ROUNDING:
        return replace(_check(metric, confirmed, sides), p_value=p_value)
    if is_rise and (is_large or is_deterministic) and not _is_trifling(metric, sides):
        why = "too few runs to tell it from noise" if p_value is None else "within the noise"
        return replace(_check(metric, "warn", sides, why), p_value=p_value)
    return None


def _only_waited_for_a_cpu(metric: _Metric, sides: Sides) -> bool:
    base_ns, new_ns = sides.without_cpu_waits_ns(metric.subject)
    if metric.name not in ("median_ns", "mean_ns") or base_ns is None or new_ns is None:
        return False
    base_wall_ns, new_wall_ns = sides.typical("mean_ns", metric.subject)
    added_wait_ns = (new_wall_ns or 0) - new_ns - ((base_wall_ns or 0) - base_ns)
    added_ns = median(metric.new) - median(metric.base)
    return new_ns - base_ns < added_ns / 2 < added_wait_ns


def _follows_contention(metric: _Metric, sides: Sides) -> bool:
    """The count of the SDK's lock ocalls, or a mean that rose mostly by the time in them."""
    if metric.name != "mean_ns":
        return metric.name == "scheduled_count"
    base_ns, new_ns = sides.typical(NET_MEAN, metric.subject)
    added_ns = median(metric.new) - median(metric.base)
    return base_ns is not None and new_ns is not None and new_ns - base_ns < added_ns / 2


def _is_batched(metric: _Metric, sides: Sides) -> bool:
    """Fewer calls each carry more. In a shorter workload, the other calls would be fewer too."""
    if metric.name not in ("median_ns", NET_MEAN, "mean_ns") or not sides.counts_compared:
        return False
    base, new = (side.typical("count", metric.subject) or 0 for side in (sides.base, sides.new))
    if not 0 < _BATCH * new <= base:
        return False
    if metric.exceeds(new * median(metric.new), base * median(metric.base)):
        return False
    others = [s for s in sides.subjects if s != metric.subject and s.kind != "function"]
    base, new = (
        sum(side.typical("count", s) or 0 for s in others) for side in (sides.base, sides.new)
    )
    return new * (1 + sides.policy.count_increase) >= base


def _is_trifling(metric: _Metric, sides: Sides) -> bool:
    """A call that is made once takes many times longer whenever a cache is cold."""
    run_ns = sides.base.typical("duration_ns", RUN)
    count = max(count or 0 for count in sides.new.profile.counts(metric.subject))
    if metric.measure.kind != "timing" or not run_ns or not 0 < count < _FEW_CALLS:
        return False
    added_ns = count * (median(metric.new) - median(metric.base))
    return added_ns < sides.policy.finding_share * run_ns


def _check(metric: _Metric, status: Status, sides: Sides, remark: str | None = None) -> Check:
    measure, base, new = metric.measure, median(metric.base), median(metric.new)
    if measure.rule == FAILED_CALL and not any(metric.base):
        new = max(metric.new)
    figures = f"{measure.show(base)} -> {measure.show(new)}"
    if measure.kind == "timing":
        lead = "slower" if new > base else "faster"
        figures = f"{measure.words} {figures}"
    else:
        lead = f"{'more' if new > base else 'fewer'} {measure.words}"
        if not base:
            lead = "newly failing" if measure.rule == FAILED_CALL else lead
        if sides.policy.per:
            figures += f" per {sides.policy.per}"
    if base and new:
        figures += f" ({relative_change(base, new)})"
    remarks = [remark, *_causes(metric, sides)] if new > base else []
    message = "; ".join([f"{metric.subject}: {lead}, {figures}", *filter(None, remarks)])
    return Check(measure.rule or "", (metric.subject,), status, message, metric.name, base, new)


def _causes(metric: _Metric, sides: Sides) -> Iterator[str]:
    subject = metric.subject
    if metric.measure.rule == FAILED_CALL:
        for finding in sides.new.profile.findings:
            if finding.traits.gated_as == "failures" and subject in finding.calls:
                yield finding.remark or finding.title
    elif metric.measure.kind == "timing":
        if metric.name in (NET_MEAN, "mean_ns"):
            yield from _tail(metric, sides)
        base, new = sides.nested_per_call(subject)
        if new > base * (1 + sides.policy.count_increase):
            show = MEASURES["nested"].show
            yield f"each makes more calls inside it, {show(base)} -> {show(new)}"


def _tail(metric: _Metric, sides: Sides) -> Iterator[str]:
    """Says so where the slowest calls moved much more than the typical one."""
    pairs = [sides.typical(name, metric.subject) for name in ("median_ns", "p99_ns")]
    (base_ns, new_ns), (base_p99_ns, new_p99_ns) = pairs
    if base_ns and new_ns and base_p99_ns and new_p99_ns and not metric.exceeds(new_ns, base_ns):
        show = metric.measure.show
        p99 = f"p99 {show(base_p99_ns)} -> {show(new_p99_ns)}, "
        shown = p99 if metric.exceeds(new_p99_ns, base_p99_ns) else ""
        yield f"a few calls hold it: {shown}median {show(base_ns)} -> {show(new_ns)}"


def relative_change(base: float, new: float) -> str:
    if new >= 2 * base:
        return f"{new / base:,.1f}×"
    change = new / base - 1
    if new and change < -0.99:  # not to be rounded to -100%
        return f"1/{base / new:,.0f}"
    return f"{change:+.0%}" if abs(change) >= 0.11 or not change else f"{change:+.1%}"
