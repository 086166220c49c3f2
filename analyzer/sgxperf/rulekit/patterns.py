"""Joins a pattern that one of the paper's rules found with its remedy, and prices both."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from sgxperf.analysis.calls.result import CallStats, DirectEdge
from sgxperf.rulekit.context import Context, Proposal
from sgxperf.rulekit.finding import Advice, Change
from sgxperf.rulekit.rule import Rule
from sgxperf.rulekit.switchless import switchless_advice

# A pattern that holds less of the time does not explain the run.
_LEADING_SHARE = 0.25


@dataclass(frozen=True)
class Pattern:
    calls: Sequence[CallStats]
    counts: Mapping[int, int]  # by function id: the calls that take part
    headline: str
    evidence: Sequence[str]
    parent: CallStats | None = None  # under which most of the evidence lies


@dataclass(frozen=True)
class Remedy:
    title: str
    advice: tuple[Advice, ...]
    reason: str | None = None  # a sentence of evidence on why the advice is this one
    change: Change | None = None
    saves_each_ns: float = 0  # of its own work, with each call that goes
    diagnosis: str | None = None  # a headline that knows more than the pattern's
    is_sure: bool = True  # whether the trace tells how many calls go; if not, there is no forecast
    is_idle: bool = False  # nothing can be done, so the finding is minor


def proposal(
    rule: Rule,
    pattern: Pattern,
    remedy: Remedy,
    removes: Mapping[int, int],
    precedence: int,
    context: Context,
) -> Proposal:
    """`removes` is what the remedy would remove if it were sure."""
    calls, cost = pattern.calls, context.transition
    removes = removes if remedy.is_sure and not remedy.is_idle else {}
    stake_ns = {id_: time_ns(context.calls[id_], n, context) for id_, n in pattern.counts.items()}
    leads = context.waited_for_ns(stake_ns) >= _LEADING_SHARE * context.judged_ns
    diagnosis = remedy.diagnosis if leads else None
    for id_, count in removes.items():  # the ranking adds these again
        stake_ns[id_] = max(stake_ns[id_] - count * cost.of(context.calls[id_].kind), 0)
    advice = remedy.advice
    if advice[0].word != "switchless" and (switchless := switchless_advice(calls, context)):
        advice += (switchless,)
    finding = context.about_calls(
        rule,
        calls,
        pattern.parent,
        title=remedy.title,
        headline=diagnosis or pattern.headline,
        is_evidence=not diagnosis,
        evidence=tuple(filter(None, (*pattern.evidence, remedy.reason))),
        advice=advice,
        change=None if any(call.id in context.sdk_ids for call in calls) else remedy.change,
        minor=remedy.is_idle,
    )
    saves_ns = {id_: n * remedy.saves_each_ns for id_, n in removes.items() if remedy.saves_each_ns}
    return Proposal(
        finding, removes, pattern.counts, precedence, stake_ns=stake_ns, saves_ns=saves_ns
    )


def time_ns(call: CallStats, count: int, context: Context) -> float:
    """The own time of so many calls, with their transitions."""
    cost = context.transition
    own_ns = call.own_ns * min(count / call.count, 1)
    if call.kind == "ecall":
        own_ns = max(own_ns - count * cost.recorded_ecall_ns, 0)
    return own_ns + count * cost.of(call.kind)


def main_edge(
    call: CallStats, evidence_in: Callable[[DirectEdge], int], context: Context
) -> DirectEdge | None:
    """To the parent under which most of the evidence lies."""
    edge = max(context.parents[call.id], key=evidence_in, default=None)
    return edge if edge and evidence_in(edge) and 2 * call.nested >= call.count else None


def inside(parent: CallStats | None, part: int, whole: int) -> str:
    """A clause that names the parent of `part` of the calls."""
    if not parent:
        return ""
    return f" inside {parent.name}" if part >= whole else f", {part:,} of them inside {parent.name}"
