"""Adds up what a source counts, in bounded memory, and forgets the programs that have ended."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, field

from sgxperf.monitor.metrics import OTHER, Metric, Program, Series, Snapshot

# These labels have few values, and alert rules depend on them.
_NEVER_FOLDED = {"kind", "mode", "operation"}


@dataclass
class _ProgramSeries:
    last_seen_s: float
    series: Series = field(default_factory=dict)
    size: int = 0


class Ledger:
    """Past `most_series`, new series are added up under the label value OTHER, so sums stay true.

    A histogram counts as one series per bucket, as it does for Prometheus.
    """

    def __init__(self, most_series: int, forget_after_s: float) -> None:
        self._free_series = most_series
        self._forget_after_s = forget_after_s
        self._programs: dict[Program, _ProgramSeries] = {}
        self._now_s = 0.0
        self._folded_updates = 0

    def __contains__(self, program: Program) -> bool:
        return program in self._programs

    def advance(self, now_s: float, is_alive: Callable[[Program], bool]) -> None:
        """Call this before each poll's additions. It forgets the programs that ended long ago."""
        self._now_s = now_s
        for program, entry in list(self._programs.items()):
            if is_alive(program):
                entry.last_seen_s = now_s
            elif now_s - entry.last_seen_s > self._forget_after_s:
                self._free_series += self._programs.pop(program).size

    def add(self, program: Program, metric: Metric, labels: tuple[str, ...], *values: int) -> None:
        entry = self._programs.get(program)
        if self._free_series < len(values) and not (entry and (metric, labels) in entry.series):
            self._folded_updates += 1
            program = Program(OTHER)
            labels = tuple(
                value if name in _NEVER_FOLDED else OTHER
                for name, value in zip(metric.labels, labels, strict=True)
            )
            entry = self._programs.get(program)
        if entry is None:
            entry = self._programs[program] = _ProgramSeries(self._now_s)
        entry.last_seen_s = self._now_s
        if before := entry.series.get((metric, labels)):
            values = tuple(map(operator.add, before, values))
        else:
            entry.size += len(values)
            self._free_series -= len(values)
        entry.series[metric, labels] = values

    def copy_into(self, snapshot: Snapshot) -> None:
        snapshot.folded_updates += self._folded_updates
        for program, entry in self._programs.items():
            snapshot.programs.setdefault(program, {}).update(entry.series)
