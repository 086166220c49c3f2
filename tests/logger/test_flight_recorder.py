"""The flight recorder's commands, on real programs."""

import json
import sys

import pytest

from support.analysis import analyze_command
from support.paths import sgxperf
from support.recording import (
    assert_whole,
    let_continue,
    meta,
    scenarios,
    started_scenario,
    usual_calls,
    value,
)


def test_a_snapshot_of_a_rolling_recording_is_analysed_as_its_window(tmp_path):
    env = {"SGXPERF_KEEP_LAST": "256K"}
    with started_scenario(tmp_path, "busy_beside_quiet", 30_000, env=env) as program:
        said = sgxperf("snapshot", cwd=tmp_path).stderr
        live = analyze_command(tmp_path / "trace.db")
        let_continue(program)
    [taken] = tmp_path.glob("trace.snapshot-*.db")
    assert "dropped on purpose (--keep-last 256 KiB)" in said
    assert said.endswith(f"wrote {taken.name}. Next: sgxperf analyze {taken.name}\n")
    result, facts = analyze_command(taken), meta(taken)
    assert result["complete"]
    assert result["end_ns"] - result["start_ns"] == facts["snapshot_ns"] - facts["window_start_ns"]
    busy_ticks = value(taken, "SELECT count(*) FROM calls WHERE name = 'ecall_tick' AND tid = pid")
    assert result.call("ecall_tick")["count"] == live.call("ecall_tick")["count"] == busy_ticks
    assert result.call("ocall_act")["running"] == 1
    assert [calls["count"] for calls in result["period"]["calls_outside"]] == [10]
    quiet_tid = value(taken, "SELECT DISTINCT tid FROM calls WHERE tid != pid")
    assert analyze_command(taken, "--thread", quiet_tid).call("ecall_tick")["count"] == 10
    sgxperf("check", taken, tmp_path / "trace.db", "--per", "ecall_tick", "--no-timings")


def test_a_snapshot_replaces_only_what_it_may(tmp_path, trace):
    (tmp_path / "old.db").write_text("earlier")
    (tmp_path / "enclave.edl").write_text("enclave {};")
    (tmp_path / "crashed.db.spool").mkdir()
    (tmp_path / "link.db").symlink_to(trace)
    refusals = {
        **dict.fromkeys(["trace.db", "link.db", "trace.db-wal"], "the running recording"),
        "trace.db.spool/session": "the running recording",
        "crashed.db": "in use or unfinished",
        "enclave.edl": "would overwrite an input",
        ".": "not a regular file",
        "-": "cannot go to stdout",
        "nowhere/now.db": "its folder does not exist",
    }
    with started_scenario(tmp_path, "many_then_meet", 100) as program:
        for name, reason in refusals.items():
            assert reason in sgxperf("snapshot", "-o", name, cwd=tmp_path, status=2).stderr
        said = sgxperf("snapshot", "-o", tmp_path / "old.db", "--trace", trace).stderr
        let_continue(program)
        let_continue(program)
    assert "the program went on" in said
    assert_whole(tmp_path / "old.db", usual_calls())
    assert_whole(trace, {"ecall_tick": 200, "ocall_tick": 300})
    assert not list(tmp_path.glob(".*"))
    assert "recording has ended" in sgxperf("snapshot", cwd=tmp_path, status=2).stderr
    assert "no program is recording" in sgxperf("snapshot", "--trace", "no.db", status=2).stderr


def test_record_names_its_own_snapshots_and_analyze_their_trigger(tmp_path):
    (tmp_path / "run.snapshot-1.db").write_text("of an earlier run")
    flags = ["-o", "run.db", "--snapshot-when", "ecall_act > 0.25 s", "--snapshot-interval-ms", 0]
    said = sgxperf("record", *flags, scenarios().app, "stalls", 2, cwd=tmp_path).stderr
    assert "--snapshot-when wrote run.snapshot-2.db and run.snapshot-3.db\n" in said
    assert "nothing had to be dropped for --keep-last 32 MiB" in said
    screen = sgxperf("analyze", "run.snapshot-2.db", "--no-report", cwd=tmp_path).stdout
    first_lines = " ".join(" ".join(screen.splitlines()[:8]).split())
    assert "ecall_act took" in first_lines and "in 1 call of ocall_act" in first_lines


def test_a_recording_that_reached_its_size_is_analysed_up_to_there(tmp_path, trace):
    sgxperf("record", "--max-size", "1MiB", scenarios().app, "many", 50_000, cwd=tmp_path)
    result = analyze_command(trace)
    assert (result["period"]["stopped_by"], result["complete"]) == ("max-size", False)
    assert result["end_ns"] == meta(trace)["stopped_ns"] - value(
        trace, "SELECT start_ns FROM processes"
    )


def test_record_passes_on_plain_spellings(tmp_path):
    flags = ["--keep-last=1.5 MiB", "--snapshot-limit=3", "--snapshot-interval-ms=0"]
    flags += ["--snapshot-when=ecall_*>1.5µs, ocall_a", "--snapshot-when=b>2min"]
    show = [sys.executable, "-c", "import json, os; print(json.dumps(dict(os.environ)))"]
    variables = json.loads(sgxperf("record", *flags, "--", *show, cwd=tmp_path).stdout)
    assert variables.items() >= {
        ("SGXPERF_KEEP_LAST", "1572864"),
        ("SGXPERF_SNAPSHOT_WHEN", "ecall_*>1500ns,ocall_a,b>120000000000ns"),
        ("SGXPERF_SNAPSHOT_LIMIT", "3"),
        ("SGXPERF_SNAPSHOT_INTERVAL_MS", "0"),
    }


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("--keep-last=63K", "from 64K to 16G"),
        ("--keep-last=17G", "from 64K to 16G"),
        ("--max-size=500", "not a size from 1M"),
        ("--snapshot-when=ecall_a>50", "give a number and a unit"),
        ("--snapshot-when=>50ms", "not a call's name"),
        ("--snapshot-when=ecall_a<50ms", "not a call's name"),
        ("--snapshot-when=" + "a" * 512, "511 bytes"),
        ("--snapshot-limit=3", "Add --snapshot-when"),
    ],
)
def test_record_refuses_before_it_runs_the_program(tmp_path, flags, reason):
    result = sgxperf("record", *flags.split(), "echo", "ran", cwd=tmp_path, status=2)
    assert (reason in result.stderr, result.stdout) == (True, "")
