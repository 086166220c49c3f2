"""Adds up what a source counts, in bounded memory, and forgets the programs that have ended."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, field

from sgxperf.monitor.metrics import OTHER, Metric, Program, Series, Snapshot, Values

# These labels have few values, and rules depend on them.
_NEVER_FOLDED = {"kind", "mode", "operation"}


@dataclass
class _Account:
    last_seen_s: float
    series: Series = field(default_factory=dict)
    size: int = 0


class Ledger:
    """Past `most_series`, new series are added up under the label value OTHER, so sums stay true.

    A histogram counts as one series per bucket, as it does for Prometheus.
    """

    def __init__(self, most_series: int, forget_after_s: float) -> None:
        self._room = most_series
        self._forget_after_s = forget_after_s
        self._accounts: dict[Program, _Account] = {}
        self._now_s = 0.0
        self._folded_updates = 0

    def __contains__(self, program: Program) -> bool:
        return program in self._accounts

    def advance(self, now_s: float, is_alive: Callable[[Program], bool]) -> None:
        """Begin a round of additions."""
        self._now_s = now_s
        for program, account in list(self._accounts.items()):
            if is_alive(program):
                account.last_seen_s = now_s
            elif now_s - account.last_seen_s > self._forget_after_s:
                self._room += self._accounts.pop(program).size

    def add(self, program: Program, metric: Metric, labels: tuple[str, ...], *values: int) -> None:
        account = self._accounts.get(program)
        if self._room < len(values) and not (account and (metric, labels) in account.series):
            self._folded_updates += 1
            program = Program(OTHER)
            labels = tuple(
                value if name in _NEVER_FOLDED else OTHER
                for name, value in zip(metric.labels, labels, strict=True)
            )
            account = self._accounts.get(program)
        if account is None:
            account = self._accounts[program] = _Account(self._now_s)
        account.last_seen_s = self._now_s
        before: Values | None = account.series.get((metric, labels))
        if before is None:
            account.size += len(values)
            self._room -= len(values)
        account.series[metric, labels] = (
            tuple(map(operator.add, before, values)) if before else values
        )

    def copy_into(self, snapshot: Snapshot) -> None:
        snapshot.folded_updates += self._folded_updates
        for program, account in self._accounts.items():
            series = snapshot.programs.setdefault(program, {})
            series.update(account.series)
