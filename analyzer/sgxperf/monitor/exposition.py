"""A snapshot in Prometheus's text format, or as metric families for prometheus_client to write.

The library escapes every label anew for each of a histogram's 26 lines, so it takes a third of a
second for thousands of series. That is why the usual scrape is written here.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator

from prometheus_client.metrics_core import Metric as Family
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from sgxperf.monitor.metrics import BUCKET_LIMITS_NS, Metric, Snapshot, Values

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_BUCKET_LIMITS = [*(repr(limit_ns / 1e9) for limit_ns in BUCKET_LIMITS_NS), "+Inf"]
_number: Callable[[float], str] = floatToGoString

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
        name = metric.name
        if metric not in lines:
            lines[metric] = [f"# HELP {name} {metric.help}\n# TYPE {name} {metric.kind}\n"]
        # Labels come in the order of their names, and a bucket's `le` takes its place among them.
        pairs = sorted(map(_pair, labels, labels.values()))
        braced = f"{{{','.join(pairs)}}}" if pairs else ""
        if metric.kind == "histogram":
            before = "".join(f"{pair}," for pair in pairs if pair < "le=")
            after = "".join(f",{pair}" for pair in pairs if pair > "le=")
            start, end = f'{name}_bucket{{{before}le="', f'"{after}}} '
            lines[metric] += [f"{start}{le}{end}{_number(n)}\n" for le, n in _buckets(values)]
        for suffix, value in _totals(metric, values):
            lines[metric].append(f"{name}{suffix}{braced} {_number(value)}\n")
    return "".join(itertools.chain.from_iterable(lines.values())).encode()


class SnapshotCollector(Collector):
    """Gives the library our series for the requests that it answers, such as for OpenMetrics."""

    def __init__(self, take_snapshot: Callable[[], Snapshot]) -> None:
        self._take_snapshot = take_snapshot

    def collect(self) -> Iterable[Family]:
        families: dict[Metric, Family] = {}
        for metric, labels, values in _series(self._take_snapshot()):
            name = metric.name
            if metric not in families:
                families[metric] = Family(name.removesuffix("_total"), metric.help, metric.kind)
            if metric.kind == "histogram":
                for limit, count in _buckets(values):
                    families[metric].add_sample(f"{name}_bucket", {**labels, "le": limit}, count)
            for suffix, value in _totals(metric, values):
                families[metric].add_sample(name + suffix, labels, value)
        return families.values()


def _series(snapshot: Snapshot) -> Iterator[tuple[Metric, dict[str, str], Values]]:
    for source, problem in snapshot.problems.items():
        reason = problem.encode(errors="backslashreplace").decode()
        yield _SOURCE_UP, {"source": source, "reason": reason}, (int(not problem),)
    yield _FOLDED_UPDATES, {}, (snapshot.folded_updates,)
    for metric, value in snapshot.host.items():
        yield metric, {}, (value,)
    for program, series in snapshot.programs.items():
        owner = {label: value for label, value in program._asdict().items() if value}
        for (metric, labels), values in series.items():
            yield metric, dict(zip(metric.labels, labels, strict=True), **owner), values


def _pair(label: str, value: str) -> str:
    return label + '="' + value.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n") + '"'


def _buckets(values: Values) -> Iterator[tuple[str, int]]:
    return zip(_BUCKET_LIMITS, itertools.accumulate(values[1:]), strict=True)


def _totals(metric: Metric, values: Values) -> list[tuple[str, float]]:
    """The samples other than buckets, each with the suffix of its name."""
    if metric.kind != "histogram":
        return [("", values[0] * metric.unit_size)]
    return [("_count", sum(values[1:])), ("_sum", values[0] * metric.unit_size)]
