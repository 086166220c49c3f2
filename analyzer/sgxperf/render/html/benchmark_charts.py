"""Where the marks of a module's plots go. The page draws them as SVG, in its theme's colours."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sgxperf.bench.estimates import Estimate
from sgxperf.bench.result import CaseResult
from sgxperf.bench.values import Value, show_value
from sgxperf.render.text import bench_words

# The plot's area within the 520 by 260 picture of bench.html.j2.
_LEFT, _RIGHT, _TOP, _BOTTOM = 70, 510, 12, 220
_MOST_TICKS = 8
# An interval may stretch the axis only this far beyond the points.
_STRETCH = 3

_FIRST_HUE = 260  # blue
# A circle, a square, a triangle and a diamond, each drawn from its centre.
_MARKS = (
    "m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0",
    "m-3-3h6v6h-6z",
    "m0-4l4 7h-8z",
    "m0-4l4 4l-4 4l-4-4z",
)

_Table = dict[str, dict[Value, CaseResult]]  # by series, then by the swept value


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    y_low: float
    y_high: float
    title: str


@dataclass(frozen=True)
class Line:
    series: int
    is_native: bool
    points: list[Point]


@dataclass(frozen=True)
class Chart:
    title: str
    lines: list[Line]
    y_ticks: list[tuple[float, str]]
    y_of_parity: float | None


@dataclass(frozen=True)
class Look:
    hue: float  # in degrees
    mark: str


@dataclass(frozen=True)
class Sweep:
    """One parameter runs along the x axis. Each combination of the others is a series."""

    parameter: str
    is_numeric: bool
    x_ticks: list[tuple[float, str]]
    series: list[str]
    looks: list[Look]  # of each series
    charts: list[Chart]


def sweep_of(results: Sequence[CaseResult]) -> Sweep | None:
    rows = [(r.parameters | {"threads": r.threads}, r) for r in results if r.ratio]
    names = dict.fromkeys(name for values, _ in rows for name in values)
    varied = [name for name in names if len({values.get(name) for values, _ in rows}) > 1]
    # A phase is no axis: the whole operation has none.
    axes = [name for name in varied if name != "phase"]
    if not axes:
        return None
    numeric = [name for name in axes if all(isinstance(v[name], int) for v, _ in rows)]
    parameter = max(numeric or axes, key=lambda name: len({values[name] for values, _ in rows}))
    table: _Table = {}
    for values, result in rows:
        others = [
            f"{n}={show_value(n, values[n])}" for n in varied if n != parameter and n in values
        ]
        table.setdefault(" ".join(others) or result.module, {})[values[parameter]] = result
    steps = list(dict.fromkeys(values[parameter] for values, _ in rows))
    if numeric:
        steps.sort(key=int)
    x_of = {
        v: round(_LEFT + (_RIGHT - _LEFT) * (i + 0.5) / len(steps), 1) for i, v in enumerate(steps)
    }
    labelled = steps[:: math.ceil(len(steps) / _MOST_TICKS)]
    return Sweep(
        parameter=parameter,
        is_numeric=bool(numeric),
        x_ticks=[(x_of[value], show_value(parameter, value)) for value in labelled],
        series=list(table),
        looks=[
            Look(round((_FIRST_HUE + 360 * i / len(table)) % 360, 1), _MARKS[i % len(_MARKS)])
            for i in range(len(table))
        ],
        charts=[_chart(table, x_of, of_ratio=False), _chart(table, x_of, of_ratio=True)],
    )


def _estimate(result: CaseResult, of_ratio: bool, is_native: bool) -> Estimate:
    assert result.native and result.enclave and result.ratio
    return (
        result.ratio if of_ratio else (result.native if is_native else result.enclave).operation_ns
    )


def _chart(table: _Table, x_of: dict[Value, float], of_ratio: bool) -> Chart:
    show: Callable[[float], str] = bench_words.ratio if of_ratio else bench_words.time
    sides = [False] if of_ratio else [True, False]
    estimates = [
        _estimate(r, of_ratio, s) for row in table.values() for r in row.values() for s in sides
    ]
    values = [estimate.value for estimate in estimates] + ([1.0] if of_ratio else [])
    ends = values + [end for e in estimates for end in (e.low, e.high) if end]
    low = max(min(ends), min(values) / _STRETCH) / 1.1
    high = min(max(ends), max(values) * _STRETCH) * 1.1

    def y_of(value: float) -> float:
        share = math.log(min(max(value, low), high) / low) / math.log(high / low)
        return round(_BOTTOM - (_BOTTOM - _TOP) * share, 1)

    def point(step: Value, result: CaseResult, is_native: bool) -> Point:
        found = _estimate(result, of_ratio, is_native)
        title = f"{result.name}{', native' if is_native else ''}: {show(found.value)}"
        heights = (y_of(value or found.value) for value in (found.value, found.low, found.high))
        return Point(x_of[step], next(heights), next(heights), next(heights), title)

    lines = [
        Line(series, is_native, [point(step, row[step], is_native) for step in x_of if step in row])
        for series, row in enumerate(table.values())
        for is_native in sides
    ]
    return Chart(
        title="Enclave to native" if of_ratio else "Time of one operation",
        lines=lines,
        y_ticks=[(y_of(value), show(value)) for value in _round_values(low, high)],
        y_of_parity=y_of(1) if of_ratio else None,
    )


def _round_values(low: float, high: float) -> list[float]:
    """The finest steps that leave room for their labels."""
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for factors in (
        (1, 1.1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9),
        (1, 1.5, 2, 3, 5, 7),
        (1, 2, 5),
        (1,),
    ):
        values = [v for power in powers for f in factors if low <= (v := f * 10.0**power) <= high]
        if len(values) <= _MOST_TICKS:
            return values
    return values[::2]
