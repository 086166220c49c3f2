"""Figures as people read them."""

from collections.abc import Sequence


def duration(ns: float) -> str:
    """Three significant digits: 812 ns, 4.21 µs, 1.50 s."""
    for unit, size in (("s", 1e9), ("ms", 1e6), ("µs", 1e3)):
        if abs(ns) >= 0.9995 * size:
            value = ns / size
            return f"{value:,.{2 if value < 9.995 else 1 if value < 99.95 else 0}f} {unit}"
    return f"{ns:.0f} ns"


def moment(ns: int, span_ns: int) -> str:
    """A time into the run, with the digits that place it within a span of this length."""
    if ns <= 10 * span_ns:
        return duration(ns)
    return f"{ns / 1e9:.{min(max(12 - len(str(span_ns)), 0), 9)}f} s"


def percent(share: float) -> str:
    """Never 0% or 100% unless that is exact."""
    if is_rounded_percent(share):
        return f"{share:.0%}"
    return "<1%" if share < 0.01 else ">99%"


def is_rounded_percent(share: float) -> bool:
    """Otherwise `percent` gives a bound."""
    return not (0 < share < 0.01 or 0.99 < share < 1)


def percent_within(share: float, margin: float | None) -> str:
    """`61% ±3%` for an estimate, and `61%` for what is exact."""
    if not margin:
        return percent(share)
    return f"{percent(share)} ±{max(margin, 0.001):.{1 if margin < 0.0095 else 0}%}"


def duration_within(ns: float, margin_ns: float | None) -> str:
    """`1.20 s ±85 ms`. Two digits of a margin are all that mean anything."""
    if not margin_ns:
        return duration(ns)
    figure, unit = duration(float(f"{margin_ns:.2g}")).split()
    return f"{duration(ns)} ±{float(figure.replace(',', '')):g} {unit}"


def size(byte_count: int) -> str:
    for unit, step in (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if byte_count >= step:
            return f"{byte_count / step:,.1f}".removesuffix(".0") + f" {unit}"
    return f"{byte_count} bytes"


def counted(count: int, noun: str) -> str:
    ending = "" if count == 1 else "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{ending}"


def pages(count: int) -> str:
    """`1,024 pages (4 MiB)`."""
    return f"{counted(count, 'page')} ({size(count << 12)})"


def listed(names: Sequence[str], limit: int = 4) -> str:
    """`a, b and c`, or `a, b, c and 7 more`."""
    if len(names) > limit:
        names = [*names[: limit - 1], f"{len(names) - limit + 1:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
