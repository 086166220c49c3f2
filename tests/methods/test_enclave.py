"""Functions inside an enclave, and the one tree that crosses its boundary."""

import shlex
import signal

import pytest

from support.methods import by_name, calls_by_path, enclave_program, flags, profile, record
from support.paths import ROOT
from support.programs import build_program
from support.recording import rows, run_traced

NESTED = {
    "[ecall_outer]": 1,
    "[ecall_outer] ecall_outer": 1,
    "[ecall_outer] ecall_outer go_outside": 1,
    "[ecall_outer] ecall_outer go_outside [ocall_visit]": 1,
    "[ecall_outer] ecall_outer go_outside [ocall_visit] [ecall_inner]": 1,
    "[ecall_outer] ecall_outer go_outside [ocall_visit] [ecall_inner] ecall_inner": 1,
    "[ecall_outer] ecall_outer go_outside [ocall_visit] [ecall_inner] ecall_inner leaf": 1,
    "[ecall_outer] ecall_outer leaf": 1,
}


@pytest.mark.parametrize("clock", ["auto", "counter"])
def test_fib_20_is_21891_calls(tmp_path, clock):
    trace, output = record([enclave_program().app, "fib"], tmp_path, clock=clock)
    fib = by_name(profile(trace))["fib"]
    assert (output, fib.figures.calls, fib.frame.kind) == ("6765\n", 21891, "enclave")
    assert fib.frame.short_source in ("enclave.c:7", "enclave.c:8")


def test_it_records_nothing_unless_asked(tmp_path):
    assert enclave_program().run("fib", "nested", "pauses", cwd=tmp_path).stdout == "6765\n"
    assert not list(tmp_path.iterdir())
    run_traced([enclave_program().app, "fib", "nested"], tmp_path)
    assert profile(tmp_path / "trace.db") is None


def test_one_tree_crosses_the_boundary(tmp_path):
    trace, _ = record([enclave_program().app, "nested", "again", "nested"], tmp_path)
    assert calls_by_path(profile(trace)) == dict.fromkeys(NESTED, 2)
    inner = calls_by_path(profile(trace, calls=["ecall_inner"]))
    assert {path for path, count in inner.items() if count} == {p for p in NESTED if "inner" in p}


def test_the_hosts_functions_join_it(tmp_path):
    program = enclave_program(APP_CFLAGS=shlex.join(flags("compile")))
    calls = calls_by_path(profile(record([program.app, "nested"], tmp_path)[0]))
    path = "main [ecall_outer] ecall_outer go_outside [ocall_visit] ocall_visit [ecall_inner]"
    assert calls[f"{path} ecall_inner leaf"] == 1
    assert not [path for path in calls if "sgxperf" in path or "sgx_" in path]


def test_threads_that_trade_slots_keep_their_own_calls(tmp_path):
    trace, _ = record([enclave_program().app, "threads"], tmp_path)
    query = """SELECT calls, (SELECT count(*) FROM calls c WHERE c.tid = m.tid AND kind = 'ecall')
               FROM method_totals m WHERE name = 'fib' ORDER BY 1"""
    assert rows(trace, query) == [(3 * ecalls, ecalls) for ecalls in (1000, 2000, 3000, 4000)]
    assert rows(trace, "SELECT count(*) <= 4 FROM calls WHERE kind = 'ocall'") == [(1,)]


def test_pauses_and_longjmp(tmp_path):
    trace, _ = record([enclave_program().app, "pauses", "jumps"], tmp_path)
    calls = {path.partition(" ")[2]: n for path, n in calls_by_path(profile(trace)).items()}
    assert calls == {
        "": 1,
        "ecall_pauses": 1,
        "ecall_pauses leaf": 1,
        "ecall_jumps": 1,
        "ecall_jumps jump": 10,
        "ecall_jumps leaf": 10,
    }


def test_a_switchless_worker_shows_what_it_serves_but_not_its_waiting(tmp_path):
    folder = ROOT / "tests" / "methods" / "programs" / "switchless"
    program = build_program(folder, METHODS=1, SWITCHLESS=1)
    functions = by_name(profile(record([program.app], tmp_path)[0]))
    assert functions["ecall_quick"].figures.calls == 20
    assert set(functions) <= {"ecall_quick", "sgx_ecall_quick"}


def test_sigkill_keeps_the_profile(tmp_path):
    trace, _ = record([enclave_program().app, "fib", "killed"], tmp_path, status=-signal.SIGKILL)
    found = profile(trace)
    assert by_name(found)["fib"].figures.calls == 21891
    assert calls_by_path(found)["[ecall_outer] ecall_outer go_outside [ocall_visit]"] == 1


@pytest.mark.parametrize(
    ("lie", "outcome"),
    [
        *((lie, "recorded") for lie in ("none", "threads", "noise")),
        *((lie, "refused") for lie in ("directory", "tree", "nodes", "events", "tiny")),
        *((lie, "refused") for lie in ("hold", "counter")),
    ],
)
def test_the_host_cannot_steer_the_hooks_into_the_enclave(lie, outcome):
    include = shlex.quote(f"-I{ROOT / 'logger' / 'include'}")
    program = enclave_program(APP_SOURCES="lying_host.c", APP_CFLAGS=include)
    assert program.run(lie).stdout == f"55 intact {outcome}\n"
