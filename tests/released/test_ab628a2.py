"""Whatever commit ab628a2 stored still opens whole, and whatever it offered is still there.

These tests use public names and commands only, so that no change of the internals touches them.
"""

import functools
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.bench import bench, measured
from support.methods import flags
from support.monitoring import counting_in, exporter
from support.paths import BIN, sgxperf
from support.programs import compile_c
from support.recording import counts, rows, run_scenario, run_traced, started_scenario, usual_calls
from support.released import columns_of, figures_in, flags_in, typed_keys, unpack

STORED = Path(__file__).parent / "ab628a2"


def lines_of(name):
    return (STORED / name).read_text("utf-8").splitlines()


def stored_json(name):
    return json.loads((STORED / name).read_text("utf-8"))


def missing(released, present):
    released = set(released)
    assert released
    return sorted(released - set(present))


COMMANDS = [shlex.split(line) for line in lines_of("commands.txt")]
FIGURES = stored_json("figures.json")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ab628a2")
    unpack(STORED, folder)
    return folder


@pytest.fixture(scope="module")
def documents(folder):
    """The outputs of one kind of run in commands.txt, by the words of each run."""

    def run(command):
        kind, status, *words = command
        words += ["--format", "sarif" if kind == "sarif" else "json"]
        return tuple(words), json.loads(sgxperf(*words, cwd=folder, status=int(status)).stdout)

    @functools.cache
    def of_kind(kind):
        with ThreadPoolExecutor(4) as pool:
            return dict(pool.map(run, [command for command in COMMANDS if command[0] == kind]))

    return of_kind


def test_every_trace_gives_the_same_figures(documents):
    assert {f"{dump.stem}.db" for dump in (STORED / "traces").iterdir()} == set(FIGURES)
    assert {words[1]: figures_in(each) for words, each in documents("analyze").items()} == FIGURES


@pytest.mark.parametrize("kind", sorted({command[0] for command in COMMANDS}))
def test_json_keeps_its_keys_and_their_types(documents, kind):
    present = [key for document in documents(kind).values() for key in typed_keys(document)]
    assert missing(lines_of(f"json-keys/{kind}.txt"), present) == []


def test_the_python_script_prints_the_same(folder):
    script = [sys.executable, STORED / "script.py"]
    result = subprocess.run(script, cwd=folder, capture_output=True, text=True, timeout=300)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.splitlines() == lines_of("script-output.txt")


def test_csv_keeps_its_columns(folder):
    header, *calls = sgxperf("export", "plain.db", "--format=csv", cwd=folder).stdout.splitlines()
    assert header.startswith(*lines_of("csv-header.txt"))
    assert len(calls) == 174


def test_a_new_baseline_has_the_same_keys(folder):
    sgxperf("check", "--write-baseline", "new.json", "plain.db", "--edl", "store.edl", cwd=folder)
    written = json.loads((folder / "new.json").read_text("utf-8"))
    assert missing(typed_keys(stored_json("files/baseline.json")), typed_keys(written)) == []


def test_its_baseline_still_fails_a_regression(folder):
    result = sgxperf("check", "baseline.json", "killed.db", "--format=json", cwd=folder, status=1)
    assert "incomplete" in {check["rule"] for check in json.loads(result.stdout)["checks"]}


def test_its_bench_result_and_machine_profile_are_read(documents):
    [case] = stored_json("files/bench.json")["results"]
    compared = documents("check")["check", "bench.json", "bench.json", "--format", "json"]
    assert case["name"] in [call["name"] for call in compared["calls"]]
    [projected] = [each for words, each in documents("analyze").items() if "machine.json" in words]
    assert projected["transition"]["ecall_ns"] == stored_json("files/machine.json")["ecall_ns"]


def test_bench_writes_the_same_keys():
    written = {
        "bench.json": measured("copy", "-p", "size=64", "-p", "direction=in"),
        "machine.json": json.loads(bench("--calibrate", "--format=json").stdout),
    }
    for name, document in written.items():
        # Which values are null depends on the machine, so the types are left out.
        keys = [key for key in typed_keys(stored_json(f"files/{name}")) if " " not in key]
        assert missing(keys, typed_keys(document)) == []


def test_commands_keep_their_flags_and_choices():
    released = lines_of("flags.txt")
    present = [
        f"{command} {flag}"
        for command in {line.split()[0] for line in released}
        for flag in flags_in(sgxperf(command, "--help").stdout)
    ]
    assert missing(released, present) == []
    alias = subprocess.check_output([BIN / "sgxperf-analyze", "--help"], text=True)
    assert list(flags_in(alias)) == list(flags_in(sgxperf("analyze", "--help").stdout))
    assert sgxperf("--version").stdout.startswith("sgxperf ")


@pytest.mark.parametrize(
    ("names", "words"),
    [("rules", "explain"), ("weights", "explain weights"), ("modules", "bench --list")],
)
def test_listed_names_remain(names, words):
    listed = [line.partition(" ")[0] for line in sgxperf(*words.split()).stdout.splitlines()]
    assert missing(lines_of(f"{names}.txt"), listed) == []


def test_a_new_recording_has_the_same_tables_views_and_facts(folder, tmp_path):
    run_scenario(tmp_path, "usual", env={"SGXPERF_OUTPUT": "chosen.db"})
    assert counts(tmp_path / "chosen.db") == usual_calls()
    assert missing(lines_of("columns.txt"), columns_of(tmp_path / "chosen.db")) == []
    topics = "SELECT topic FROM measurements"
    assert missing(rows(folder / "plain.db", topics), rows(tmp_path / "chosen.db", topics)) == []


@pytest.mark.parametrize("line", lines_of("variables.txt"))
def test_the_logger_reads_its_variables(tmp_path, line):
    """It names the values that it takes when it is given another."""
    name, *values = line.split()
    warning = run_scenario(tmp_path, "usual", env={name: "other"}).stderr
    taken = warning.partition(f"ignoring {name}=other: use ")[2].splitlines()[0]
    if " to " in taken:
        least, most = map(int, taken.split(" to "))
        assert [value for value in values if not least <= int(value) <= most] == []
    else:
        assert missing(values, taken.split("|")) == []


def test_the_commands_read_their_variables(folder, tmp_path):
    def run(*words, status=0, **variables):
        return sgxperf(*words, cwd=folder, status=status, env={**os.environ, **variables})

    (tmp_path / "liblogger.so").touch()
    found = run("record", "--print-path", "logger", SGXPERF_NATIVE_DIR=str(tmp_path))
    assert found.stdout == f"{tmp_path}/liblogger.so\n"
    refused = run("bench", "sha256", "--cache", tmp_path, status=2, SGXPERF_BEARSSL=str(tmp_path))
    assert "BearSSL was not found" in refused.stderr
    (tmp_path / "include").symlink_to(folder / "lib")
    assert "ocall_read" in run("edl", "every-feature.edl", SGX_SDK=str(tmp_path)).stdout


def test_a_program_on_the_c_headers_builds_and_steers(tmp_path):
    app, trace = tmp_path / "app", tmp_path / "trace.db"
    include = sgxperf("record", "--print-path", "include").stdout.strip()
    compile_c("-I", include, *flags("compile"), STORED / "headers.c", *flags("link"), "-o", app)
    run_traced([app], tmp_path, env={"SGXPERF_METHODS": 1})
    marks = rows(trace, "SELECT kind, name FROM marks ORDER BY time_ns")
    assert marks == [("phase", "steady"), ("pause", None), ("resume", None), ("phase", "peak")]
    called = {name for (name,) in rows(trace, "SELECT name FROM method_totals WHERE calls")}
    assert called & {"profiled", "in_a_pause", "left_out"} == {"profiled"}


def test_top_keeps_its_json_keys(tmp_path):
    words = ["--format=json", "--sources=calls", "--metrics-dir", tmp_path, "--interval=0.05"]
    with started_scenario(tmp_path, "three_rounds", env=counting_in(tmp_path)):
        shown = json.loads(sgxperf("top", *words).stdout)
    assert missing(lines_of("json-keys/top.txt"), typed_keys(shown)) == []


def test_served_metrics_keep_their_types_and_labels(tmp_path):
    """Metrics that need the kernel's probes are held to the same list in tests/monitor."""
    with exporter(tmp_path) as served:
        for scenario in ("failures", "broadcast"):
            run_scenario(tmp_path, scenario, env=counting_in(tmp_path))
        scraped = served.scrape()
    of_calls = ("sgxperf_call", "sgxperf_lock", "sgxperf_source", "sgxperf_folded")
    released = [line.split() for line in lines_of("metrics.txt") if line.startswith(of_calls)]
    assert len(released) == 7
    for name, kind, *labels in released:
        assert f"# TYPE {name} {kind}\n" in scraped.text
        sample = next(each for each in scraped.samples if each.name in (name, f"{name}_count"))
        owner = ["command"] if name.startswith(of_calls[:2]) else []
        assert set(sample.labels) - {"container"} == {*labels, *owner}
