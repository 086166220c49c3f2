"""Where the trace goes, and what happens when it cannot."""

import json
import resource
import shutil
import subprocess

import pytest

from support.paths import BIN, NATIVE, sgxperf
from support.recording import (
    PRELOAD,
    assert_whole,
    let_continue,
    run_scenario,
    scenarios,
    started_scenario,
    usual_calls,
)


def test_an_earlier_trace_is_kept(tmp_path, trace):
    for depth in range(3):
        run_scenario(tmp_path, "nest", depth)
    assert_whole(trace, {"ecall_nest": 3, "ocall_nest": 2})
    assert_whole(tmp_path / "trace.db.old", {"ecall_nest": 2, "ocall_nest": 1})


def test_a_trace_being_written_is_left_alone(tmp_path, trace):
    with started_scenario(tmp_path, "many_then_meet", 0) as first:
        [line] = run_scenario(tmp_path, "fork_workers").stderr.splitlines()[:1]
        let_continue(first)
        let_continue(first)
    [other] = tmp_path.glob("trace-*.db")
    assert line.endswith(f"this one goes to {other}")
    assert_whole(trace, usual_calls())
    assert_whole(other, usual_calls(3))


@pytest.mark.parametrize(
    ("output", "reason"),
    [
        ("missing/trace.db", "No such file or directory"),
        ("/proc/trace.db", "cannot write /proc/trace.db"),
        ("/dev/null", "not a regular file"),
        (".", "not a regular file"),
    ],
)
def test_an_unwritable_output_costs_one_line(tmp_path, output, reason):
    result = run_scenario(tmp_path, "usual", env={"SGXPERF_OUTPUT": output})
    [line] = result.stderr.splitlines()
    assert result.stdout == "done\n"
    assert reason in line
    assert list(tmp_path.iterdir()) == []


def test_a_missing_collector_costs_one_line(tmp_path):
    shutil.copy(NATIVE / "liblogger.so", tmp_path)
    preload = PRELOAD.replace(str(NATIVE), str(tmp_path))
    result = run_scenario(tmp_path, "usual", env={"LD_PRELOAD": preload})
    [line] = result.stderr.splitlines()
    assert f"cannot start {tmp_path}/sgxperf-collector" in line


def test_a_misspelt_option_is_named_and_ignored(tmp_path, trace):
    [line] = run_scenario(tmp_path, "usual", env={"SGXPERF_AEX": "on"}).stderr.splitlines()
    assert line == "sgxperf: ignoring SGXPERF_AEX=on: use off|count|trace"
    assert_whole(trace, usual_calls())


def assert_all_accounted_for(summary, call_count):
    stored = sum(call["count"] for call in summary["calls"])
    assert 0 < stored < call_count
    assert stored + summary["lost_events"] == call_count


def limited_to(size_bytes):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size_bytes, size_bytes))


def test_a_limit_on_file_size_below_an_empty_trace_is_named(tmp_path, trace):
    result = run_scenario(tmp_path, "many", 10, preexec_fn=limited_to(100_000))
    [line] = result.stderr.splitlines()
    assert "not recording" in line
    assert "File too large" in line
    assert not trace.exists()


def test_a_limit_on_file_size_loses_only_what_is_counted(tmp_path, trace):
    result = run_scenario(tmp_path, "many", 20_000, preexec_fn=limited_to(500_000))
    [line] = result.stderr.splitlines()
    assert "the limit on file size is reached" in line
    summary = json.loads(sgxperf("analyze", trace, "--format", "json").stdout)
    assert_all_accounted_for(summary, 40_000)


def test_a_full_disk_loses_only_what_is_counted(tmp_path):
    """The disk is still full when the trace is analysed."""
    private_mounts = ["unshare", "--mount", "--map-root-user"]
    if subprocess.run([*private_mounts, "true"], capture_output=True).returncode != 0:
        pytest.skip("this user may not mount a small file system")
    script = """mount -t tmpfs -o size=3m none "$PWD" && cd "$PWD" &&
        LD_PRELOAD="$1" "$2" many 100000 >&2 && "$3" analyze trace.db --format json"""
    result = subprocess.run(
        [*private_mounts, "sh", "-c", script, "sh", PRELOAD, scenarios().app, BIN / "sgxperf"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    warning, done = result.stderr.splitlines()[:2]
    assert "the disk is full" in warning
    assert done == "done"
    assert_all_accounted_for(json.loads(result.stdout), 200_000)


def test_no_call_is_lost_when_the_spool_is_deleted(tmp_path, trace):
    with started_scenario(tmp_path, "many_then_meet", 5000) as program:
        sgxperf("query", trace, "SELECT 1")
        shutil.rmtree(f"{trace}.spool")
        let_continue(program)
        let_continue(program)
    assert_whole(trace, {"ecall_tick": 5100, "ocall_tick": 5200})


def test_a_containers_trace_is_not_taken_to_be_in_use(tmp_path, trace):
    container = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    if subprocess.run([*container, "true"], capture_output=True).returncode != 0:
        pytest.skip("this user may not make a PID namespace")
    first_process = ["env", f"LD_PRELOAD={PRELOAD}", scenarios().app, "wait_for_all"]
    subprocess.run([*container, *first_process], cwd=tmp_path, check=True)
    assert_whole(trace, usual_calls())
    assert run_scenario(tmp_path, "nest", 0).stderr == ""
    assert_whole(trace, {"ecall_nest": 1})
