"""Intel's interface where the runtime is linked in or hidden, with the stand-in as that runtime."""

import re
import shutil
import subprocess

import pytest

from sgxperf.doctor.program import examine_program
from support.monitoring import counting_in, eventually, exporter
from support.paths import ROOT
from support.programs import build_program, compile_c
from support.recorded_stacks import WITH_STACKS, ocall_stacks
from support.recording import PROGRAMS, counts, meta, rows, run_traced, value

SOURCES = PROGRAMS / "linked_intel"
STANDIN = ROOT / "standin"
CALLS = {
    "ecall_tick": 20,
    "ocall_tick": 40,
    "ocall_quick": 20,
    "ecall_quick": 1,
    "ecall_sleep": 1,
    "ecall_wake": 1,
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A folder with the same host, linked in each way."""
    folder = tmp_path_factory.mktemp("linked_intel")
    ordinary = build_program(SOURCES, SGX_SDK="", SHARED=1, SWITCHLESS=1)
    for file in (ordinary.app, ordinary.enclave):
        shutil.copy(file, folder)
    includes = [STANDIN / "include", STANDIN / "boundary", ROOT / "examples" / "include"]
    flags = [f"-I{each}" for each in (*includes, ordinary.directory)]
    sources = [*(STANDIN / "untrusted").glob("*.c"), SOURCES / "marks.c", SOURCES / "app.c"]
    host, main = folder / "host.o", folder / "main.o"
    bridge = ordinary.directory / "untrusted_bridge.o"
    compile_c(*flags, "-DHOST_IS_LIBRARY", "-r", *sources, bridge, "-o", host)
    compile_c("-c", PROGRAMS / "linked" / "main.c", "-o", main)
    (folder / "exports").write_text("{ global: run_host; local: *; };")
    for name, words in {
        "static": [host, main],
        "loader": [main],
        "libhidden.so": ["-shared", host, f"-Wl,--version-script={folder / 'exports'}"],
        "libexported.so": ["-shared", host],
        "libsymbolic.so": ["-shared", host, "-Wl,-Bsymbolic"],
        "hidden": [main, "-Wl,--no-as-needed", folder / "libhidden.so"],
    }.items():
        compile_c(*words, "-pthread", "-ldl", "-o", folder / name)
    return folder


def command_for(built, *names):
    """Runs a program, or else loads and runs each library in turn."""
    if not names[0].endswith(".so"):
        return [built / names[0]]
    return [built / "loader", *(word for name in names for word in ("load", built / name, "run"))]


def without_locks(counted):
    return {name: count for name, count in counted.items() if "untrusted_event" not in name}


# The first has the ordinary shared runtime. Calls in the last but one pass the shadowing hooks.
@pytest.mark.parametrize(
    "name", ["libapp.so", "static", "hidden", "libhidden.so", "libexported.so", "libsymbolic.so"]
)
def test_each_way_of_linking_gives_the_same_trace(built, tmp_path, trace, name):
    assert run_traced(command_for(built, name), tmp_path, env=WITH_STACKS).stderr == ""
    assert without_locks(counts(trace)) == CALLS
    assert (meta(trace)["state"], meta(trace)["lost_events"]) == ("finished", 0)
    assert rows(trace, "SELECT runtime, mode, runtime_version FROM processes") == [
        ("stand-in", "stand-in", None)
    ]
    assert value(trace, "SELECT size_bytes > 0 AND destroy_start_ns FROM enclaves")

    lines = (SOURCES / "app.c").read_text().splitlines()
    [line] = [number for number, text in enumerate(lines, 1) if "the site of" in text]
    sites = """SELECT DISTINCT s.symbol, s.line FROM call_records c JOIN call_sites s
               ON s.id = c.site_id JOIN functions f ON f.id = function_id WHERE name = ?"""
    assert rows(trace, sites, "ecall_tick") == [("run_host", line)]

    # How often the mutex is contended is up to the scheduler.
    events = """SELECT name, (SELECT count(*) FROM sync_events WHERE call_id = calls.id)
                FROM calls WHERE name LIKE '%untrusted_event%'"""
    locks = rows(trace, events)
    assert len(locks) >= 2
    assert locks == [(ocall, 2 if "setwait" in ocall else 1) for ocall, _ in locks]
    assert value(trace, "SELECT sum(2 * is_wake - 1) FROM sync_events") == 0

    paths = {taken.path for taken in ocall_stacks(trace) if taken.call == "ocall_tick"}
    assert paths and all("ecall_tick" in path for path in paths)


def test_an_import_counts_though_the_program_takes_its_address(built, tmp_path, trace):
    """The linker then lists it among the definitions, as it may with -fno-plt."""
    (tmp_path / "taker.c").write_text("#include <unistd.h>\nvoid *take(void) { return syscall; }")
    objects = [tmp_path / "taker.c", built / "host.o", built / "main.o"]
    compile_c(*objects, "-pthread", "-ldl", "-o", built / "taker")
    run_traced([built / "taker"], tmp_path)
    assert without_locks(counts(trace)) == CALLS


def test_a_workers_ocalls_are_told_from_the_runtimes(built, tmp_path, trace):
    served_count = int(run_traced([built / "static"], tmp_path, env={"WORKERS": 1}).stdout)
    served = "SELECT name, count(*) FROM calls WHERE kind = 'ocall' AND dispatch = 'served'"
    assert rows(trace, f"{served} GROUP BY 1") == [("ocall_quick", served_count)]


def test_a_rolling_recording(built, tmp_path, trace):
    run_traced(command_for(built, "libhidden.so"), tmp_path, env={"SGXPERF_KEEP_LAST": "1M"})
    assert (without_locks(counts(trace)), meta(trace)["keep_last_bytes"]) == (CALLS, 1 << 20)


def test_metrics_name_the_ocalls(built, tmp_path):
    with exporter(tmp_path) as server:
        server.scrape()
        command = command_for(built, "libhidden.so")
        assert run_traced(command, tmp_path, env=counting_in(tmp_path)).stderr == ""
        eventually(lambda: without_locks(server.scrape().by("name", "calls_total")) == CALLS)


@pytest.mark.parametrize(
    ("names", "untraced"),
    [
        (["libhidden.so", "libapp.so"], "the shared SGX runtime"),
        (["libapp.so", "libhidden.so"], "the SGX runtime that is linked in"),
    ],
)
def test_of_a_shared_and_a_hidden_copy_the_first_is_traced(built, tmp_path, trace, names, untraced):
    assert run_traced(command_for(built, *names), tmp_path).stderr == (
        f"sgxperf: calls through {untraced} are not recorded: "
        "only the first copy that a process uses is traced\n"
    )
    assert without_locks(counts(trace)) == CALLS


@pytest.mark.parametrize(
    "names", [["libhidden.so", "libapp.so"], ["libapp.so", "libhidden.so"]], ids=lambda x: x[0]
)
def test_a_copy_that_is_only_loaded_takes_nothing_from_the_other(built, tmp_path, trace, names):
    command = [built / "loader", "load", built / names[0], "load", built / names[1], "run"]
    assert run_traced(command, tmp_path).stderr == ""
    assert without_locks(counts(trace)) == CALLS


def test_a_library_is_followed_when_it_is_loaded_again(built, tmp_path, trace):
    load = ["load", built / "libhidden.so"]
    command = [built / "loader", *load, "unload", *load, "run", "unload", *load, "run"]
    assert run_traced(command, tmp_path).stderr == ""
    assert without_locks(counts(trace)) == {name: 2 * count for name, count in CALLS.items()}


def test_a_runtime_that_is_never_used_leaves_nothing(built, tmp_path):
    result = run_traced([built / "loader", "load", built / "libhidden.so"], tmp_path)
    assert (result.stderr, list(tmp_path.iterdir())) == ("", [])


@pytest.mark.parametrize(("name", "flag"), [("static", "-s"), ("libhidden.so", "-x")])
def test_a_stripped_host_gets_one_line_and_runs_on(built, tmp_path, trace, name, flag):
    subprocess.run(["strip", flag, built / name, "-o", built / f"stripped-{name}"], check=True)
    result = run_traced(command_for(built, f"stripped-{name}"), tmp_path)
    assert re.fullmatch(r"sgxperf: .* in \S+ are not recorded: it is stripped; .*\n", result.stderr)
    assert (result.stdout, trace.exists()) == ("0\n", False)


def test_doctor_tells_beforehand(built, tmp_path):
    for name in ("static", "hidden"):
        assert examine_program(str(built / name))[0].state == "ok"
    library = tmp_path / "libhidden.so"
    subprocess.run(["strip", "-x", built / library.name, "-o", library], check=True)
    compile_c(built / "main.o", "-Wl,--no-as-needed", library, "-ldl", "-o", tmp_path / "host")
    assert f"in {library}, but it is stripped" in examine_program(str(tmp_path / "host"))[0].text


def test_a_signing_tool_is_not_taken_for_a_stripped_host(tmp_path):
    (tmp_path / "sign.c").write_text('char name[] = "14EnclaveCreator"; int main(void) {}')
    compile_c("-s", tmp_path / "sign.c", "-o", tmp_path / "sign")
    assert examine_program(str(tmp_path / "sign"))[0].state == "unknown"
    assert run_traced([tmp_path / "sign"], tmp_path).stderr == ""


def test_another_function_of_the_same_name_is_left_alone(tmp_path):
    """Gramine has one, with two arguments."""
    (tmp_path / "other.c").write_text(
        "__attribute__((noinline)) int sgx_ecall(int a, int b) { return a * b + a / b; }\n"
        "int main(void) { return *(volatile unsigned char *)sgx_ecall == 0xe9; }\n"
    )
    imports = [f"-Wl,-u,{name}" for name in ("pthread_mutexattr_settype", "sigdelset", "syscall")]
    compile_c("-fcf-protection=none", *imports, tmp_path / "other.c", "-o", tmp_path / "other")
    assert run_traced([tmp_path / "other"], tmp_path).stderr == ""
