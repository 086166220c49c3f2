"""The commands on real programs of ten times the usual sizes. benchmarks/stress.py times them."""

import json
import shutil

import pytest

from sgxperf.analysis.calls.indirect_edges import MOST_INDIRECT_EDGES
from sgxperf.analysis.calls.stacks import DEEPEST_STACK
from support import stress
from support.analysis import RARE_PAIRS
from support.monitoring import Metrics, counting_in, exporter, fetch
from support.paths import sgxperf
from support.recording import assert_whole, run_traced

OCALLS = 3_500


def recorded(workload, folder):
    run_traced(workload.command, folder)
    assert_whole(folder / "trace.db", workload.counts)
    return folder / "trace.db"


def test_3500_ocalls_make_one_short_summary_and_a_small_report(tmp_path):
    workload = stress.ocalls(OCALLS, 30, "ordered")
    trace, report = recorded(workload, tmp_path), tmp_path / "report.html"
    summary = sgxperf("analyze", trace, "--edl", workload.program.edl, "-o", report).stdout
    assert "and 3,499 more like it" in " ".join(summary.split())
    assert len(summary.splitlines()) <= 100
    assert report.stat().st_size <= 5_000_000


def test_3500_ocalls_in_random_order_say_that_rare_pairs_are_left_out(tmp_path):
    workload = stress.ocalls(OCALLS, 20, "shuffled")
    trace = recorded(workload, tmp_path)
    result = json.loads(sgxperf("analyze", trace, "--format", "json").stdout)
    assert {call["name"]: call["count"] for call in result["calls"]} == workload.counts
    assert [edge["count"] for edge in result["direct_edges"]] == [20] * OCALLS
    assert OCALLS <= len(result["indirect_edges"]) <= MOST_INDIRECT_EDGES
    assert RARE_PAIRS in [gap["topic"] for gap in result["not_measured"]]
    assert RARE_PAIRS in sgxperf("export", trace, "--format", "dot").stdout


def test_deep_nesting_is_exported_and_reported(tmp_path):
    trace, report = recorded(stress.nesting(5_000, 1), tmp_path), tmp_path / "report.html"
    lines = sgxperf("export", trace, "--format", "folded").stdout.splitlines()
    stacks = [line.rpartition(" ")[0].split(";") for line in lines]
    assert max(map(len, stacks)) == DEEPEST_STACK + 2
    assert ["[deeper calls]", "ecall_nest"] in [stack[-2:] for stack in stacks]
    sgxperf("analyze", trace, "-o", report)
    assert "Calls nest at least 10,000 deep" in report.read_text()


@pytest.mark.parametrize(
    "workload_of",
    [
        pytest.param(lambda: stress.threads(64, 300), id="threads"),
        pytest.param(lambda: stress.ocalls(OCALLS, 9, "threaded"), id="ocalls"),
        pytest.param(lambda: stress.nesting(5_000, 2), id="nesting"),
        pytest.param(lambda: stress.enclaves(1_000, 3, "together"), id="enclaves"),
    ],
)
def test_counting_mode_counts_every_call_by_name(tmp_path, workload_of):
    workload = workload_of()
    with exporter(tmp_path) as served:
        run_traced(workload.command, tmp_path, env=counting_in(tmp_path))
        metrics = served.scrape()
    assert metrics.total("uncounted_calls_total") == 0
    counted = metrics.by("name", "calls_total")
    assert sum(counted.values()) == sum(workload.counts.values())
    assert counted.items() - workload.counts.items() <= {("(other)", counted.get("(other)"))}


def test_counting_mode_names_1000_enclave_files(tmp_path):
    workload, files = stress.enclaves(1_000, 3, "files"), [f"{n}.so" for n in range(1_000)]
    for name in files:
        shutil.copy(workload.program.enclave, tmp_path / name)
    with exporter(tmp_path, "--max-series", 100_000) as served:
        run_traced(workload.command, tmp_path, env=counting_in(tmp_path))
        text = fetch(served.url)
    counts = Metrics("\n".join(line for line in text.splitlines() if "_calls_total" in line))
    assert counts.by("enclave", "calls_total", name="ocall_empty") == dict.fromkeys(files, 3)
    for name in files:
        (tmp_path / name).unlink()
