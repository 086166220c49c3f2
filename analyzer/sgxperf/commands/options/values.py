"""The kinds of value that flags take. Each kind is spelt the same way in every command."""

import argparse
import re
from collections.abc import Callable, Mapping

_UNITS_NS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9, "min": 60 * 10**9, "h": 3600 * 10**9}
_MAX_TIME_NS = 1 << 61


def is_switched_on(environment: Mapping[str, str], variable: str) -> bool:
    return environment.get(variable, "").lower() in ("1", "true", "yes")


def whole_number(least: int = 0, most: int = 10**9) -> Callable[[str], int]:
    def convert(text: str) -> int:
        try:
            if least <= (number := int(text)) <= most:
                return number
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a whole number from {least:,} to {most:,}"
        )

    return convert


def parse_time_ns(text: str) -> int:
    """`1.5s`, `200ms`, `30us`. A bare number other than 0 is refused: its unit would be a guess."""
    from decimal import Decimal

    words = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?([a-z]*)", re.sub("[µμ]", "u", text.strip().lower()))
    if not words or not (words[2] in _UNITS_NS or (not words[2] and not Decimal(words[1]))):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a time: give a number and a unit ({', '.join(_UNITS_NS)}), as in 1.5s"
        )
    time_ns = int(Decimal(words[1]) * _UNITS_NS.get(words[2], 0))
    if time_ns > _MAX_TIME_NS:
        raise argparse.ArgumentTypeError(f"{text!r} is longer than any trace")
    return time_ns


def seconds(least_s: float | None = None, most_s: float = 1e300) -> Callable[[str], float]:
    """A number of seconds, or a time with its unit. Without `least_s`, anything above 0."""

    def convert(text: str) -> float:
        try:
            value_s = parse_time_ns(text) / 1e9 if text[-1:].isalpha() else float(text)
            if (value_s > 0 if least_s is None else value_s >= least_s) and value_s <= most_s:
                return value_s
        except (ValueError, argparse.ArgumentTypeError):
            pass
        span = "above 0" if least_s is None else f"from {least_s:,} to {most_s:,}"
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a number of seconds {span}, or such a time with its unit (200ms)"
        )

    return convert


def _size_bytes(text: str) -> int:
    """Units are binary however they are spelt, as memory sizes are meant. 0 if it is no size."""
    found = re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]{1,9})?) ?(?:([kmgt])i?)?b?", text.strip().lower())
    return round(float(found[1]) * 1024 ** " kmgt".index(found[2] or " ")) if found else 0


def size_between(least: str, most: str) -> Callable[[str], int]:
    def convert(text: str) -> int:
        if not _size_bytes(least) <= (size_bytes := _size_bytes(text)) <= _size_bytes(most):
            raise argparse.ArgumentTypeError(
                f"{text!r} is not a size from {least} to {most}, such as 8M or 1.5G"
            )
        return size_bytes

    return convert


def epc_size(text: str) -> int:
    if not 1 << 16 <= (size_bytes := _size_bytes(text)) <= 1 << 50:
        raise argparse.ArgumentTypeError(f"{text!r} is not an EPC size, such as 93.5M or 64G")
    return size_bytes
