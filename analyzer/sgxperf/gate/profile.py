"""One side of a comparison: all that the gate needs from one or more runs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sgxperf.analysis.interface.result import SourceLine
from sgxperf.gate.call_trees import TreeSummary, joined_trees
from sgxperf.gate.measures import MEASURES
from sgxperf.gate.subjects import RUN, Subject
from sgxperf.grouping import grouped
from sgxperf.rulekit import Rule
from sgxperf.rulekit.rule import InterfaceAspect
from sgxperf.rules import RULES

Values = tuple[float | None, ...]  # one for each run; None only for a timing
Metrics = dict[str, dict[Subject, Values]]  # by measure, then by subject

# A baseline of a later version can name a rule that this one lacks.
_UNKNOWN_RULE = Rule("", order=0, depends_on_scheduling=False, needs_true_timings=False)
# Sides with different selections are never compared, which keeps benchmarks apart from traces.
BENCHMARK_SELECTION = "the enclave times of sgxperf bench"
# The topic of the environment that marks runs whose timings mean nothing.
DISTORTION = "timings distorted by"


@dataclass(frozen=True)
class Entry:
    """An ecall or ocall of the interface. None is "unknown", or does not apply to its kind."""

    kind: str
    public: bool | None = None
    allow: tuple[str, ...] | None = None
    user_check: tuple[str, ...] | None = None

    def knows(self, aspect: InterfaceAspect) -> bool:
        facts = {"public": self.public, "allow": self.allow, "parameters": self.user_check}
        return facts[aspect] is not None


@dataclass(frozen=True)
class KnownFinding:
    rule: str
    category: str
    calls: tuple[Subject, ...]
    title: str
    significant: bool
    remark: str | None = None  # the finding's
    location: SourceLine | None = None  # not kept in a baseline, where it would churn

    @property
    def traits(self) -> Rule:
        return RULES.get(self.rule, _UNKNOWN_RULE)

    @property
    def affected(self) -> tuple[Subject, ...]:
        """What makes it the same finding as one of another run, besides its rule."""
        return (RUN,) if self.traits.is_one_per_run else self.calls


@dataclass(frozen=True)
class Profile:
    runs: int
    selection: str | None
    environment: dict[str, str]
    incomplete: tuple[str, ...]  # a sentence for each incomplete run
    interface: dict[Subject, Entry]
    findings: tuple[KnownFinding, ...]  # those of any run
    metrics: Metrics  # a measure that is absent was not measured
    tree: TreeSummary | None = None  # where every run has a profile of its functions
    periods: tuple[str, ...] = ()  # a sentence for each run of which the trace covers a part
    is_window: bool = False  # earlier calls of a run were dropped
    was_busy: bool = False  # other programs wanted every CPU when most of its runs began

    @property
    def is_benchmark(self) -> bool:
        return self.selection == BENCHMARK_SELECTION

    def values(self, measure: str, subject: Subject) -> Values:
        is_zero = measure in self.metrics and MEASURES[measure].kind != "timing"
        return self.metrics.get(measure, {}).get(subject, (0 if is_zero else None,) * self.runs)

    def counts(self, subject: Subject) -> Values:
        """How often it was called, whether or not that depends on scheduling."""
        is_scheduled = subject in self.metrics.get("scheduled_count", {})
        return self.values("scheduled_count" if is_scheduled else "count", subject)

    def subjects(self) -> set[Subject]:
        return {subject for values in self.metrics.values() for subject in values}

    def has_timings(self) -> bool:
        return any(MEASURES[measure].kind == "timing" for measure in self.metrics)

    def without_timings(self) -> "Profile":
        """What is the same in every run of a deterministic workload."""
        metrics = {m: values for m, values in self.metrics.items() if MEASURES[m].kind == "count"}
        findings = tuple(f for f in self.findings if not f.traits.depends_on_scheduling)
        return replace(self, metrics=metrics, findings=findings, tree=None, was_busy=False)

    def without_performance_findings(self) -> "Profile":
        findings = tuple(f for f in self.findings if f.category != "performance")
        return replace(self, findings=findings)

    def with_scheduled(self, subjects: set[Subject]) -> "Profile":
        """Takes these subjects' counts as depending on scheduling."""
        counts = self.metrics["count"]
        metrics = {**self.metrics, "count": {s: v for s, v in counts.items() if s not in subjects}}
        if "scheduled_count" in metrics:
            moved = {subject: counts[subject] for subject in subjects & counts.keys()}
            metrics["scheduled_count"] = {**metrics["scheduled_count"], **moved}
        return replace(self, metrics=metrics)


def joined(runs: Sequence[Profile]) -> Profile:
    """Repeated runs, each a profile of its own, as one side."""
    scheduled = {subject for run in runs for subject in run.metrics["scheduled_count"]}
    runs = [run.with_scheduled(scheduled) for run in runs]
    metrics = {
        measure: {
            subject: tuple(run.values(measure, subject)[0] for run in runs)
            for subject in sorted({s for run in runs for s in run.metrics.get(measure, {})})
        }
        for measure in MEASURES
        if all(measure in run.metrics for run in runs)
    }
    facts = grouped(fact for run in runs for fact in run.environment.items())
    return Profile(
        runs=len(runs),
        selection=runs[0].selection,
        environment={topic: " / ".join(sorted(set(each))) for topic, each in facts.items()},
        incomplete=tuple(gap for run in runs for gap in run.incomplete),
        interface={name: entry for run in runs for name, entry in run.interface.items()},
        findings=_joined_findings(runs),
        metrics=metrics,
        tree=joined_trees([run.tree for run in runs]),
        periods=tuple(period for run in runs for period in run.periods),
        is_window=any(run.is_window for run in runs),
        was_busy=2 * sum(run.was_busy for run in runs) > len(runs),
    )


def _joined_findings(runs: Sequence[Profile]) -> tuple[KnownFinding, ...]:
    """Significant in most runs; in all of them, if the scheduler has a say."""
    found = {(f.rule, f.calls): f for run in runs for f in run.findings}
    votes = Counter(
        vote
        for run in runs
        for vote in {(f.rule, f.affected) for f in run.findings if f.significant}
    )

    def is_significant(finding: KnownFinding) -> bool:
        needed = len(runs) if finding.traits.depends_on_scheduling else len(runs) // 2 + 1
        return votes[finding.rule, finding.affected] >= needed

    return tuple(
        replace(found[key], significant=is_significant(found[key])) for key in sorted(found)
    )
