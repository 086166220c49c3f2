"""Every released metric is still declared, including those that only root or SGX can produce."""

from sgxperf.monitor import exposition, metrics
from support.paths import ROOT


def test_released_metrics_keep_their_types_and_labels():
    declared = {
        " ".join([each.name, each.kind, *each.labels])
        for each in (*vars(metrics).values(), *vars(exposition).values())
        if isinstance(each, metrics.Metric)
    }
    released = (ROOT / "tests/released/ab628a2/metrics.txt").read_text("utf-8").splitlines()
    assert len(released) == 22
    assert set(released) - declared == set()
    assert {"command", "container", "pid"} <= set(metrics.Program._fields)
