"""What the commands make of a profile, on the example after TEE-Perf's SPDK case."""

import contextlib
import json
import shutil
import sqlite3
from dataclasses import replace

import pytest

from sgxperf.diagnosis.hot_code import costliest_function
from support.analysis import Result
from support.methods import profile, record
from support.paths import sgxperf
from support.programs import build_example
from support.recording import counts, run_traced

REQUESTS = 6000
DEEP_PATH = (
    "ecall_run_requests [ecall];ecall_run_requests;submit;allocate_request;current_process;"
    "ocall_getpid [ocall]"
)


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    path = tmp_path_factory.mktemp("driver") / "trace.db"
    sgxperf("record", "--methods", "-o", path, "--", build_example("block_driver").app, REQUESTS)
    return path


def test_the_finding_names_the_function_behind_the_ocall(trace):
    edl = build_example("block_driver").edl
    text = sgxperf("analyze", trace, "--edl", edl, "--format", "json").stdout
    result = Result(text)
    finding = next(f for f in result["findings"] if f["rule"] == "snc")
    assert (finding["calls"], finding["caused_by"]) == (["ocall_getpid"], ["current_process"])
    assert "is made by current_process (enclave.c:2" in finding["evidence"][-1]
    assert "ask once" in finding["advice_details"][0]["text"]
    functions = {each["name"]: each for each in result["methods"]["functions"]}
    assert functions["current_process"]["calls"] == 2 * REQUESTS
    assert functions["read_block"]["threads"][0]["calls"] == 0.8 * REQUESTS
    assert (
        sum(path["own_ns"] for path in result["methods"]["paths"]) == result["methods"]["total_ns"]
    )
    # Our own ocall is nobody's concern.
    assert "sgxperf_methods" not in text
    assert (result["runtime_calls"], result["breakdown"]["unobserved_ns"]) == (0, 0)


def test_the_fix_gives_the_same_result_with_one_ocall(tmp_path):
    expected = build_example("block_driver").run(REQUESTS).stdout
    trace, output = record([build_example("block_driver", "fixed").app, REQUESTS], tmp_path)
    assert (output, counts(trace)["ocall_getpid"]) == (expected, 1)


def test_summary_and_report(trace, tmp_path):
    summary = sgxperf("analyze", trace, "--to", "100s", "--all", cwd=tmp_path).stdout
    words = " ".join(summary.split())
    assert "current_process spends" in words and "cover the whole run" in words
    assert 'id="flames"' in (tmp_path / "report.html").read_text()


def test_folded_stacks_add_up(trace):
    lines = sgxperf("export", trace, "--format", "folded").stdout.splitlines()
    stacks = {stack: int(own_ns) for stack, _, own_ns in (line.rpartition(" ") for line in lines)}
    assert (DEEP_PATH in stacks, sum(stacks.values())) == (True, profile(trace).total_ns)


def test_query(trace):
    sql = "SELECT calls FROM method_totals WHERE name = 'write_block'"
    assert json.loads(sgxperf("query", trace, sql, "--format", "json").stdout) == [{"calls": 1200}]


def test_a_program_without_the_flags_is_told_so(tmp_path):
    trace, _ = record([build_example("well_designed").app, 100], tmp_path)
    assert "sgxperf flags" in profile(trace).notes[0]


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE method_paths SET parent_id = id",
        "UPDATE method_paths SET own_ns = 'long'",
        "DELETE FROM methods",
        "UPDATE method_trees SET thread_id = 99",
        "DROP TABLE method_paths",
    ],
)
def test_a_damaged_profile_is_refused(trace, tmp_path, damage):
    copy = shutil.copy(trace, tmp_path)
    with contextlib.closing(sqlite3.connect(copy)) as database:
        database.executescript(damage)
    assert "corrupt" in sgxperf("export", copy, "--format", "folded", status=2).stderr


def test_check_compares_functions(app, tmp_path):
    for name, words in {"base": "fibonacci 10", "new": "fibonacci 12", "other": "deep 3"}.items():
        env = {"SGXPERF_METHODS": 1, "SGXPERF_OUTPUT": f"{name}.db"}
        run_traced([app, *words.split()], tmp_path, env=env)

    def check(*words, status):
        return " ".join(sgxperf("check", *words, cwd=tmp_path, status=status).stdout.split())

    check("--write-baseline", "base.json", "base.db", status=0)
    assert "fib(): more calls, 177 -> 465" in check("base.json", "new.db", status=1)
    # Functions that only one side has are no regression.
    check("base.db", "other.db", status=0)
    (tmp_path / "sgxperf.toml").write_text('[budgets."descend()"]\ncount = 2\n')
    assert "descend(): calls 3, over its budget of 2" in check("base.db", "other.db", status=1)


@pytest.mark.parametrize(("own_ns", "is_named"), [(50, True), (49, False)])
def test_a_function_is_pointed_to_only_if_it_stands_out(trace, own_ns, is_named):
    found = profile(trace)
    first = replace(found.methods[0], figures=replace(found.methods[0].figures, own_ns=own_ns))
    sentence = costliest_function(replace(found, methods=(first,), total_ns=1_000))
    assert (first.frame.name in sentence) == is_named
