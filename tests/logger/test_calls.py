"""What the trace says of calls, enclaves and the machine."""

import os
import platform
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support.paths import ROOT
from support.programs import ON_INTEL_SDK, build_program, require_sdk, sdk_version
from support.recording import (
    PROGRAMS,
    assert_whole,
    counts,
    meta,
    rows,
    run_scenario,
    run_traced,
    scenarios,
    usual_calls,
    value,
)


def copy_of_scenarios(folder):
    folder.mkdir()
    return shutil.copy(scenarios().app, folder), shutil.copy(scenarios().enclave, folder)


def test_a_run_gives_a_finished_trace_and_prints_nothing(tmp_path, trace):
    result = run_scenario(tmp_path, "usual")
    assert (result.stdout, result.stderr) == ("done\n", "")
    assert_whole(trace, usual_calls())
    assert rows(trace, "SELECT DISTINCT kind, status, aex_count, pid = tid FROM calls") == [
        ("ecall", 0, None, 1),
        ("ocall", 0, None, 1),
    ]
    assert value(trace, "PRAGMA application_id") == int.from_bytes(b"SGXP", "big")
    assert value(trace, "PRAGMA user_version") == 1
    assert value(trace, "PRAGMA journal_mode") == "delete"


def test_the_machine_and_the_runtime_are_recorded(tmp_path, trace):
    run_scenario(tmp_path, "usual")
    facts = meta(trace)
    cpu = dict(re.findall(r"^(.*?)\t*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    assert (facts["cpu"], facts["microcode"]) == (cpu["model name"], cpu.get("microcode"))
    assert facts["kernel"] == platform.release()
    mode = "hardware" if os.environ.get("SGX_MODE") == "HW" else "simulation"
    runtime = ("intel", mode) if ON_INTEL_SDK else ("stand-in", "stand-in")
    assert rows(trace, "SELECT executable, runtime, mode, exit_status FROM processes") == [
        (str(scenarios().app), *runtime, 0)
    ]
    assert value(trace, "SELECT runtime_version FROM processes") == sdk_version()


def test_each_process_that_loads_an_enclave_has_the_runtimes_version(tmp_path, trace):
    script = '"$0" usual & "$0" usual; wait'
    run_traced(["sh", "-c", script, scenarios().app], tmp_path)
    assert rows(trace, "SELECT runtime_version FROM processes") == [(sdk_version(),)] * 2


@pytest.mark.parametrize("depth", [3, 100])
def test_nested_calls_have_their_direct_parents(tmp_path, trace, depth):
    run_scenario(tmp_path, "nest", depth)
    assert_whole(trace, {"ecall_nest": depth + 1, "ocall_nest": depth})
    assert rows(trace, "SELECT id, parent_id FROM calls") == [
        (call_id, call_id - 1 or None) for call_id in range(1, 2 * depth + 2)
    ]


@pytest.mark.parametrize("clock", ["auto", "monotonic"])
def test_times_are_on_the_monotonic_clock(tmp_path, trace, clock):
    lines = run_scenario(tmp_path, "clock", env={"SGXPERF_CLOCK": clock}).stdout.splitlines()
    calls = rows(trace, "SELECT start_ns, duration_ns FROM calls WHERE name = 'ecall_empty'")
    tolerance_ns = 0 if clock == "monotonic" else 500
    for line, (start_ns, duration_ns) in zip(lines, calls, strict=True):
        before_ns, after_ns = map(int, line.split())
        assert before_ns - tolerance_ns <= start_ns < start_ns + duration_ns
        assert start_ns + duration_ns <= after_ns + tolerance_ns
    assert clock == "auto" or meta(trace)["clock"] == "monotonic"


@pytest.mark.parametrize("flags", ["", "-O0", "-flto", "-fno-plt", "-fcf-protection -Wl,-z,ibtplt"])
def test_call_sites_are_the_programs_own_lines(tmp_path, trace, flags):
    variables = {"MORE_FLAGS": flags} if flags else {}
    run_traced([build_program(PROGRAMS / "scenarios", **variables).app, "sites"], tmp_path)
    source = PROGRAMS / "scenarios" / "calls.c"
    assert rows(
        trace, "SELECT name, site_file, site_line, count(*) FROM calls GROUP BY 3 ORDER BY 3"
    ) == [
        (marked[1], str(source), number, 3)
        for number, line in enumerate(source.read_text().splitlines(), 1)
        if (marked := re.search(r"site: (\w+)", line))
    ]


def test_failed_calls_and_creations_keep_their_status(tmp_path, trace):
    run_scenario(tmp_path, "failures")
    assert rows(trace, "SELECT name, status FROM calls WHERE status != 0") == [
        ("ecall_private", 0x1007),
        ("ecall#2147483647", 0x1001),
        ("ecall_empty", 0x2002),
    ]
    assert counts(trace)["ecall_private"] == 2
    assert rows(trace, "SELECT status != 0, sgx_id IS NULL FROM enclaves") == [(0, 0), (1, 1)]


def test_every_create_function_is_seen(tmp_path, trace):
    require_sdk(2, 4, feature="creation from a buffer")
    run_scenario(tmp_path, "every_create_function")
    assert_whole(trace, {"ecall_tick": 6, "ocall_tick": 12})
    assert rows(trace, "SELECT enclave_id, count(*) FROM calls GROUP BY 1") == [
        (1, 4),
        (2, 6),
        (3, 8),
    ]
    assert rows(trace, "SELECT image_id, status = 0, create_duration_ns > 0 FROM enclaves") == [
        *[(1, 1, 1)] * 3,
        (1, 0, 1),
    ]


def test_an_enclave_has_its_range_and_its_interface(tmp_path, trace):
    maps = run_scenario(tmp_path, "show_process").stdout
    [(base, size)] = rows(trace, "SELECT base_address, size_bytes FROM enclaves")
    assert size.bit_count() == 1
    assert size > 0x400000  # the heap alone
    unnamed_code = [
        int(start, 16) for start in re.findall(r"(\w+)-\w+ r-x\S* 0+ 00:00 0 *\n", maps)
    ]
    assert os.environ.get("SGX_MODE") == "HW" or any(0 <= at - base < size for at in unnamed_code)
    assert rows(
        trace, "SELECT interface, ecall_count, ocall_count, tcs_count, tcs_policy FROM images"
    ) == [("enclave", 8, 8, 10, "unbind")]
    assert rows(trace, "SELECT name FROM functions WHERE is_private") == [("ecall_private",)]
    assert rows(trace, "SELECT ocall_index, ecall_index FROM allowed_ecalls") == [
        (1, 3),
        (2, 2),
        (2, 7),
    ]


def test_no_memory_is_writable_and_executable(tmp_path):
    def count(maps):
        return len(re.findall(r"^\S+ rwx", maps, re.MULTILINE))

    traced = run_scenario(tmp_path, "show_process").stdout
    assert "liblogger.so" in traced
    assert count(traced) == count(scenarios().run("show_process").stdout)


def test_an_enclave_per_request(tmp_path, trace):
    run_scenario(tmp_path, "enclave_per_request", 50)
    assert_whole(trace, {"ecall_tick": 50, "ocall_tick": 100})
    assert rows(
        trace,
        """SELECT count(*), count(DISTINCT e.id), count(DISTINCT image_id)
           FROM calls c JOIN enclaves e ON e.id = c.enclave_id
           WHERE c.start_ns BETWEEN create_start_ns + create_duration_ns AND destroy_start_ns""",
    ) == [(150, 50, 1)]


def test_names_outlive_the_enclave_file(tmp_path, trace):
    app, _ = copy_of_scenarios(tmp_path / "copy")
    run_traced([app, "delete_enclave_file"], tmp_path)
    assert_whole(trace, usual_calls())


def test_stripped_binaries_give_indices_and_counts(tmp_path, trace):
    app, enclave = copy_of_scenarios(tmp_path / "copy")
    subprocess.run(["strip", app], check=True)
    shutil.copy(build_program(PROGRAMS / "scenarios", ENCLAVE_LDFLAGS="-s").enclave, enclave)
    run_traced([app, "usual"], tmp_path)
    assert_whole(trace, {"ecall#2": 100, "ocall#0": 200})
    assert rows(trace, "SELECT interface, ecall_count, ocall_count FROM images") == [(None, 8, 8)]

    run_traced([app, "broadcast"], tmp_path)
    assert counts(trace)["sgx_thread_set_multiple_untrusted_events_ocall"] == 1


def test_a_private_ecall_does_not_hide_the_size_of_a_stripped_table(tmp_path, trace):
    source = shutil.copytree(PROGRAMS / "scenarios", tmp_path / "source")
    makefile = source / "Makefile"
    makefile.write_text(makefile.read_text().replace("../../../..", str(ROOT)))
    edl, public = source / "enclave.edl", "public void ecall_empty"
    edl.write_text(edl.read_text().replace(public, "void ecall_empty"))
    run_traced([build_program(source, ENCLAVE_LDFLAGS="-s").app, "usual"], tmp_path)
    assert rows(trace, "SELECT ecall_count FROM images") == [(8,)]


def test_a_separate_debug_file_gives_names(tmp_path, trace):
    app, _ = copy_of_scenarios(tmp_path / "copy")
    subprocess.run(["objcopy", "--only-keep-debug", app, f"{app}.debug"], check=True)
    subprocess.run(["objcopy", "--strip-all", f"--add-gnu-debuglink={app}.debug", app], check=True)
    run_traced([app, "usual"], tmp_path)
    assert_whole(trace, usual_calls())


def test_3500_ocalls_each_get_their_own_stub(tmp_path, trace):
    names = [f"ocall_{index}" for index in range(3500)]
    called = names[::250] + names[-1:]
    (tmp_path / "enclave.edl").write_text(
        "enclave { trusted { public void ecall_all(void); }; untrusted {"
        + "".join(f"void {name}(void);\n" for name in names)
        + "}; };"
    )
    (tmp_path / "enclave.c").write_text(
        '#include "enclave_t.h"\nvoid ecall_all(void) {'
        + "".join(f"{name}();" for name in called)
        + "}"
    )
    (tmp_path / "app.c").write_text(
        '#include "enclave_u.h"\n#include "host.h"\n'
        + "".join(f'void {name}(void) {{ puts("{name}"); }}\n' for name in names)
        + "int main(void) { return ecall_all(create_enclave()); }"
    )
    program = build_program(tmp_path, APP_CFLAGS="-O0 -g0", ENCLAVE_CFLAGS="-O0 -g0")
    assert run_traced([program.app], tmp_path).stdout.split() == called
    assert_whole(trace, dict.fromkeys(["ecall_all", *called], 1))
    shutil.rmtree(program.directory)
