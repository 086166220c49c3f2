"""What the summary keeps when not everything fits."""

import os

import pytest

from support.paths import sgxperf
from support.traces import TraceBuilder

# Such names fill the screen with few findings.
LONG = "_of_the_storage_engine"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    with TraceBuilder(tmp_path_factory.mktemp("crowded") / "trace.db") as trace:
        for number in range(100):
            trace.ecall("ecall_get" + LONG, 9_000_000 if number % 20 == 7 else 30_000)
            for name in ("add", "count", "drop"):
                for _ in range(30):
                    trace.ecall(f"ecall_{name}{LONG}", 4_000, gap_ns=100)
    return trace.path


def summary(path, *flags):
    done = sgxperf("analyze", path, "--no-report", *flags, env={**os.environ, "COLUMNS": "60"})
    assert len(done.stdout.splitlines()) <= 40
    return done


def test_the_first_fix_outlasts_its_evidence(path):
    assert "Fix: " in summary(path).stdout


def test_per_always_shows_the_requests(path):
    assert "\nRequests (100, one for each" in summary(path, "--per", "ecall_get" + LONG).stdout


def test_the_next_step_explains_the_first_finding_and_not_the_largest_forecast(path):
    done = summary(path)
    assert "[slow-requests]" in done.stdout.partition("  1. ")[2].partition("  2. ")[0]
    assert "explain slow-requests" in done.stderr
