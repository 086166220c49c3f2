"""The gate's part of sgxperf.toml: [check], [budgets] and [[accept]]."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from sgxperf.diagnosis.config import Config
from sgxperf.errors import InputError, checked_number, printable, suggestion
from sgxperf.gate.measures import MEASURES, MORE_CALLS, SLOWER_CALLS, TRANSITION, WIDER_INTERFACE
from sgxperf.gate.subjects import Subject
from sgxperf.rules import RULES

GATE_RULES = (MORE_CALLS, SLOWER_CALLS, WIDER_INTERFACE)

# The smallest and largest value of each number in [check].
_RANGES = {
    "count_increase": (0, 1000),
    "timing_increase": (0, 1000),
    "timing_floor_ns": (0, 10**12),
    "significance": (0.001, 0.5),
    "finding_share": (0, 1),
}
_BUDGET_KEYS = [name for name in MEASURES if name not in ("scheduled_count", TRANSITION)]


@dataclass(frozen=True)
class Budget:
    subject: str
    measure: str
    limit: float


@dataclass(frozen=True)
class Acceptance:
    rule: str
    calls: tuple[str, ...]  # globs; none means any call
    reason: str

    def covers(self, rule: str, calls: Iterable[Subject]) -> bool:
        """All the calls must be named, so that one more joining a finding is noticed."""
        return rule == self.rule and all(call.matches(self.calls or ["*"]) for call in calls)

    def __str__(self) -> str:
        return f"{self.rule} of {', '.join(self.calls)}" if self.calls else self.rule


@dataclass(frozen=True)
class Policy:
    where: str = "sgxperf.toml"
    per: str | None = None
    count_increase: float = 0.10
    timing_increase: float = 0.50
    # Another program on the same core's other thread slows a transition by about this much.
    timing_floor_ns: float = 1000
    significance: float = 0.01
    finding_share: float = 0.05
    scheduled: tuple[str, ...] = ()
    budgets: tuple[Budget, ...] = ()
    accepted: tuple[Acceptance, ...] = ()


def policy_from(config: Config) -> Policy:
    where, document = config.where, config.document
    return Policy(
        where=where,
        budgets=tuple(_budgets(document.get("budgets", {}), where)),
        accepted=tuple(_acceptances(document.get("accept", []), where)),
        **_settings(document.get("check", {}), f"{where}: [check]"),
    )


def _settings(table: dict[str, Any], where: str) -> dict[str, Any]:
    _check_keys(table, [*_RANGES, "per", "scheduled"], where)
    settings = dict(table)
    for key in table.keys() & _RANGES.keys():
        default = f"Its default is {getattr(Policy, key)}."
        checked_number(table[key], *_RANGES[key], f"{where} {key}", default)
    if "per" in table and not (isinstance(table["per"], str) and table["per"]):
        raise InputError(f"{where} per must name a call", 'For example: per = "ecall_request"')
    if "scheduled" in table:
        settings["scheduled"] = _names(table["scheduled"], f"{where} scheduled")
    return settings


def _budgets(tables: dict[str, Any], file: str) -> Iterator[Budget]:
    example = "For example, under [budgets.ecall_get]: p99_ns = 20_000"
    for subject, table in tables.items():
        where = printable(f"{file}: [budgets.{subject}]")
        if not isinstance(table, dict) or not table:
            raise InputError(f"{where} must be a table of limits", example)
        _check_keys(table, _BUDGET_KEYS, where)
        for measure, limit in table.items():
            checked_number(limit, 0, 10**18, f"{where} {measure}", example)
            yield Budget(subject, measure, limit)


def _acceptances(tables: object, file: str) -> Iterator[Acceptance]:
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise InputError(f"{file}: accept must be a list of tables", "Begin each with [[accept]].")
    rules = [*RULES, *GATE_RULES]
    for number, table in enumerate(tables, 1):
        where = f"{file}: [[accept]] number {number}"
        _check_keys(table, ["rule", "calls", "reason"], where)
        rule, reason = table.get("rule"), table.get("reason")
        if rule not in rules:
            fault = "names no rule" if rule is None else f"has the unknown rule {rule!r}"
            raise InputError(f"{where} {fault}", suggestion(str(rule), rules))
        if not isinstance(reason, str) or not reason.strip():
            raise InputError(f"{where} gives no reason", 'Add: reason = "why this is acceptable"')
        calls = _names(table["calls"], f"{where}: calls") if "calls" in table else ()
        if "calls" in table and not calls:
            raise InputError(f"{where}: calls is empty", "Leave it out to accept the whole rule.")
        yield Acceptance(rule, calls, " ".join(reason.split()))


def _check_keys(table: dict[str, Any], known: Collection[str], where: str) -> None:
    for key in table:
        if key not in known:
            raise InputError(f"{where} has the unknown key {key!r}", suggestion(key, known))


def _names(value: object, what: str) -> tuple[str, ...]:
    names = [value] if isinstance(value, str) else value
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise InputError(f"{what} must be a list of names", 'For example: ["ocall_log"]')
    return tuple(names)
