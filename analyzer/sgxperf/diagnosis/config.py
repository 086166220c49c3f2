"""Reads sgxperf.toml."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sgxperf.diagnosis.weights import DEFAULT_WEIGHTS, checked_weight
from sgxperf.errors import InputError, suggestion
from sgxperf.rulekit.context import Weights
from sgxperf.targets import find_target
from sgxperf.text_files import parse_toml, read_text

DEFAULT_PATH = Path("sgxperf.toml")
_TABLES = {
    "weights": "[weights]",
    "check": "[check]",
    "budgets": "[budgets]",
    "accept": "[[accept]]",
}


@dataclass(frozen=True)
class Config:
    weights: Weights
    # The file and all its tables; gate/policy.py checks those that are not weights.
    where: str
    document: dict[str, Any]


def load_config(
    path: Path | None = None, weight_flags: Iterable[str] = (), target: str | None = None
) -> Config:
    """Without a path, ./sgxperf.toml is read if it exists. The `NAME=VALUE` flags override it."""
    document = _read(path or DEFAULT_PATH) if path or DEFAULT_PATH.exists() else {}
    where = str(path or DEFAULT_PATH)
    for name, table in document.items():
        if name not in _TABLES:
            raise InputError(f"{where}: unknown key {name!r}", suggestion(name, _TABLES.values()))
        if not isinstance(table, dict) and name != "accept":
            raise InputError(f"{where}: {name} must be a table", f"Begin it with [{name}].")
    weights = dict(DEFAULT_WEIGHTS)
    if target and (measured_ns := find_target(target).switchless_ns):
        weights["switchless.call_ns"] = measured_ns
    for name, value in _dotted(document.get("weights", {})):
        weights[name] = checked_weight(name, value, where)
    for flag in weight_flags:
        name, _, text = flag.partition("=")
        weights[name.strip()] = checked_weight(name.strip(), _number(text), f"--weight {flag}")
    return Config(weights, where, document)


def _read(path: Path) -> dict[str, Any]:
    try:
        return parse_toml(read_text(path, "a configuration file", most_mib=1))
    except ValueError as error:
        raise InputError(
            f"{path}: not valid TOML: {error}",
            "Text goes in straight quotes, and a number has a decimal point and no unit.",
        ) from None


def _dotted(table: dict[str, Any]) -> Iterator[tuple[str, object]]:
    """`a.b = 1`, `"a.b" = 1` and `b = 1` under [weights.a] all name the weight a.b."""
    for group, value in table.items():
        if isinstance(value, dict) and value:
            yield from ((f"{group}.{name}", inner) for name, inner in value.items())
        else:
            yield group, value


def _number(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text
