"""Serves snapshots to Prometheus."""

import itertools
from collections.abc import Iterator
from wsgiref.simple_server import WSGIServer

from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.metrics_core import Metric as Family
from prometheus_client.registry import Collector

from sgxperf.errors import InputError
from sgxperf.monitor.metrics import BUCKET_LIMITS_NS, Metric, Program, Snapshot, Values
from sgxperf.monitor.sources import Sources

_BUCKET_LABELS = [*(repr(limit_ns / 1e9) for limit_ns in BUCKET_LIMITS_NS), "+Inf"]


class _SnapshotCollector(Collector):
    def __init__(self, sources: Sources) -> None:
        self._sources = sources

    def collect(self) -> Iterator[Family]:
        snapshot = self._sources.snapshot()
        yield from _health(snapshot)
        for metric, value in snapshot.host.items():
            yield GaugeMetricFamily(metric.name, metric.help, value)
        families: dict[Metric, Family] = {}
        for program, series in snapshot.programs.items():
            owner = {
                name: value for name, value in zip(Program._fields, program, strict=True) if value
            }
            for (metric, labels), values in series.items():
                if metric not in families:
                    name = metric.name.removesuffix("_total")
                    families[metric] = Family(name, metric.help, metric.kind)
                all_labels = owner | dict(zip(metric.labels, labels, strict=True))
                _add_samples(families[metric], metric, all_labels, values)
        yield from families.values()


def _add_samples(family: Family, metric: Metric, labels: dict[str, str], values: Values) -> None:
    if metric.kind != "histogram":
        family.add_sample(metric.name, labels, values[0] * metric.unit_size)
        return
    for limit, count in zip(_BUCKET_LABELS, itertools.accumulate(values[1:]), strict=True):
        family.add_sample(f"{metric.name}_bucket", {**labels, "le": limit}, count)
    family.add_sample(f"{metric.name}_count", labels, sum(values[1:]))
    family.add_sample(f"{metric.name}_sum", labels, values[0] * metric.unit_size)


def _health(snapshot: Snapshot) -> Iterator[Family]:
    health = GaugeMetricFamily(
        "sgxperf_source_up",
        "Whether a source works. One that does not has a reason, and gives no series.",
        labels=["source", "reason"],
    )
    for source, problem in snapshot.problems.items():
        health.add_metric([source, problem.encode(errors="backslashreplace").decode()], not problem)
    yield health
    yield CounterMetricFamily(
        "sgxperf_folded_updates_total",
        "Updates that went to the label value (other), because --max-series was reached.",
        snapshot.folded_updates,
    )


def serve(sources: Sources, host: str, port: int) -> WSGIServer:
    """Answers on threads of its own."""
    registry = CollectorRegistry()
    registry.register(_SnapshotCollector(sources))
    ProcessCollector(registry=registry)
    try:
        return start_http_server(port, host, registry)[0]
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or "that is no host name"
        raise InputError(
            f"cannot listen on {host}:{port}: {reason}", "Choose another address with --listen."
        ) from error
