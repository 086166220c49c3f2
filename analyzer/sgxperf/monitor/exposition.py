"""A snapshot in Prometheus's text format.

prometheus_client escapes every label anew for each of a histogram's 26 lines, which makes a scrape
of thousands of series take a third of a second.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator

from prometheus_client.utils import floatToGoString

from sgxperf.monitor.metrics import BUCKET_LIMITS_NS, Metric, Program, Snapshot, Values

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_BUCKET_LABELS = [*(f'le="{limit_ns / 1e9!r}"' for limit_ns in BUCKET_LIMITS_NS), 'le="+Inf"']
_number: Callable[[float], str] = floatToGoString
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})

_SOURCE_UP = Metric(
    "sgxperf_source_up",
    "Whether a source works. One that does not has a reason, and gives no series.",
    ("source", "reason"),
    "gauge",
)
_FOLDED_UPDATES = Metric(
    "sgxperf_folded_updates_total",
    "Updates that went to the label value (other), because --max-series was reached.",
)


def render_exposition(snapshot: Snapshot) -> bytes:
    lines: dict[Metric, list[str]] = {}
    for metric, labels, values in _series(snapshot):
        if metric not in lines:
            name = metric.name
            lines[metric] = [f"# HELP {name} {metric.help}\n# TYPE {name} {metric.kind}\n"]
        lines[metric] += _samples(metric, labels, values)
    return "".join(itertools.chain.from_iterable(lines.values())).encode()


def _series(snapshot: Snapshot) -> Iterator[tuple[Metric, list[str], Values]]:
    for source, problem in snapshot.problems.items():
        reason = problem.encode(errors="backslashreplace").decode()
        yield _SOURCE_UP, _labels(_SOURCE_UP.labels, (source, reason)), (int(not problem),)
    yield _FOLDED_UPDATES, [], (snapshot.folded_updates,)
    for metric, value in snapshot.host.items():
        yield metric, [], (value,)
    for program, series in snapshot.programs.items():
        owner = list(itertools.compress(_labels(Program._fields, program), program))
        for (metric, labels), values in series.items():
            yield metric, owner + _labels(metric.labels, labels), values


def _labels(names: Iterable[str], values: Iterable[str]) -> list[str]:
    pairs = zip(names, values, strict=True)
    return [f'{name}="{value.translate(_ESCAPES)}"' for name, value in pairs]


def _samples(metric: Metric, labels: list[str], values: Values) -> Iterator[str]:
    """Labels come in the order of their names."""

    def line(suffix: str, value: float) -> str:
        return f"{metric.name}{suffix}{braced} {_number(value)}\n"

    labels = sorted(labels)
    braced = f"{{{','.join(labels)}}}" if labels else ""
    if metric.kind != "histogram":
        yield line("", values[0] * metric.unit_size)
        return
    before = "".join(f"{label}," for label in labels if label < "le=")
    after = "".join(f",{label}" for label in labels if label > "le=")
    for limit, count in zip(_BUCKET_LABELS, itertools.accumulate(values[1:]), strict=True):
        yield f"{metric.name}_bucket{{{before}{limit}{after}}} {_number(count)}\n"
    yield line("_count", sum(values[1:]))
    yield line("_sum", values[0] * metric.unit_size)
