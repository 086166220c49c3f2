"""The commands are one product: their help, their flags, their errors and their last lines."""

import collections
import json
import os
import re
import shlex
import subprocess
import sys

import pytest

from sgxperf.commands import COMMANDS, parser_of
from sgxperf.commands.options.values import seconds
from support.gate import EDL, service
from support.paths import BIN, sgxperf
from support.recording import run_scenario
from support.traces import TraceBuilder

SHELL_OPERATORS = re.compile(r"&&| [|>&]|\)(?= (?:app|-o))")
# `record` names the trace that it writes; `export` has no text to print; and a live process is
# filtered by the kernel, not selected from a trace.
OWN_WORDING = {
    ("record", "--output"),
    ("snapshot", "--output"),
    ("export", "--format"),
    ("monitor", "--pid"),
    ("top", "--pid"),
}


def parse(line):
    _, command, *words = shlex.split(line, comments=True)
    return parser_of(command).parse_args(words)


@pytest.fixture
def folder(tmp_path):
    service(tmp_path / "trace.db")
    service(tmp_path / "worse.db", writes=20)
    (tmp_path / "e.edl").write_text(EDL)
    return tmp_path


@pytest.mark.parametrize("command", COMMANDS)
def test_every_help_has_an_example_that_its_command_accepts(command):
    examples = re.split(r"\nexamples?:\n", parser_of(command).format_help())[1].split("\n\n")[0]
    lines = re.findall(f"sgxperf {command}.*", SHELL_OPERATORS.sub("\n", examples))
    assert lines
    for line in lines:
        parse(line)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_flag_is_explained(command):
    assert not [action.dest for action in parser_of(command)._actions if not action.help]


def test_a_flag_means_the_same_in_every_command():
    meanings = collections.defaultdict(set)
    for command in COMMANDS:
        for action in parser_of(command)._actions:
            flags = action.option_strings
            if flags and (command, flags[-1]) not in OWN_WORDING:
                wording = re.sub(r" \(.*?\)", "", action.help)  # endings and defaults differ
                for flag in flags:
                    meanings[flag].add((*flags, type(action), action.metavar, wording))
    assert {"-o", "--format", "-I", "--all", "--allow-incomplete"} < set(meanings)
    assert not {flag: each for flag, each in meanings.items() if len(each) > 1}


@pytest.mark.parametrize("words", [[], *([command] for command in COMMANDS)])
def test_help_loads_no_library(words):
    script = (
        "import atexit, sys; before = set(sys.modules); import sgxperf.commands as commands;"
        "atexit.register(lambda: print(*(set(sys.modules) - before), file=sys.stderr));"
        "commands.main()"
    )
    command = [sys.executable, "-c", script, *words, "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "example" in result.stdout
    loaded = {name.partition(".")[0] for name in result.stderr.split()}
    assert loaded - set(sys.stdlib_module_names) == {"sgxperf"}


@pytest.mark.parametrize(
    ("line", "written", "next_step"),
    [
        ("analyze", "report.html", "record -o new.db -- ./app; sgxperf check trace.db new.db"),
        ("analyze -o - --call ecall_sign", "", "sgxperf check --write-baseline baseline.json"),
        ("analyze --edl e.edl -o 'a b.json'", "'a b.json'", "sgxperf explain"),
        ("check trace.db worse.db -o a.md -o a.xml", "a.md and a.xml", "sgxperf analyze worse.db"),
        ("check worse.db trace.db --edl e.edl", "", "baseline.json trace.db --edl e.edl"),
        ("check --write-baseline b.json trace.db", "b.json", "sgxperf check b.json new.db"),
        ("export -o a.dot -o a.csv", "a.dot and a.csv", "dot -Tsvg -O a.dot"),
        ("query trace.db 'SELECT 1' -o a.csv", "a.csv", "sgxperf analyze trace.db"),
        ("query trace.db 'SELECT 1'", "", "trace.db 'SELECT 1' -o rows.csv"),
        ("edl e.edl", "", "sgxperf analyze trace.db --edl e.edl"),
        ("explain", "", "sgxperf explain RULE"),
        ("explain sdsc", "", "--fail-on sdsc"),
        ("flags", "", "sgxperf record --methods -- ./app"),
        ("doctor", "", "sgxperf doctor ./app"),
        ("bench --list", "", "sgxperf bench MODULE"),
        ("bench --new-module mine.c", "mine.c", "sgxperf bench mine.c"),
        ("top --sources calls --interval 10ms --metrics-dir .", "", "--metrics-dir . -- ./app"),
        ("record -- true", "", "sgxperf doctor true"),
        ("run -- true", "", "sgxperf doctor true"),
        ("record --metrics-only -- true", "", "sgxperf top"),
    ],
)
def test_the_last_line_says_what_was_written_and_what_is_next(folder, line, written, next_step):
    before = set(folder.iterdir())
    # Each command must also work with only the modules that it imports itself.
    result = sgxperf(*shlex.split(line), cwd=folder, status=None, cold=True)
    state, _, advice = result.stderr.splitlines()[-1].partition("Next: ")
    assert next_step in advice
    if advice.startswith("sgxperf "):
        parse(advice)
    assert state.startswith(f"sgxperf: wrote {written}" if written else "sgxperf: ")
    new_files = {path.name for path in set(folder.iterdir()) - before}
    assert new_files == set(shlex.split(written)) - {"and"}


@pytest.mark.parametrize(
    "line",
    ["analyze", "check trace.db trace.db", "query trace.db 'SELECT 1'", "edl e.edl", "doctor"],
)
def test_json_comes_alone(folder, line):
    result = sgxperf(*shlex.split(line), "--format", "json", cwd=folder)
    assert json.loads(result.stdout)
    assert result.stderr == ""


@pytest.mark.parametrize(
    "line", ["analyze", "check trace.db trace.db", "query trace.db 'SELECT 1'"]
)
def test_the_ending_of_an_output_chooses_its_format_and_a_dash_is_stdout(folder, line):
    before = set(folder.iterdir())
    printed = sgxperf(*shlex.split(line), "--format", "json", "-o", "-", cwd=folder).stdout
    assert set(folder.iterdir()) == before
    sgxperf(*shlex.split(line), "-o", "result.JSON", cwd=folder)
    assert (folder / "result.JSON").read_text() == printed


def test_analyze_writes_several_files_and_html_under_any_other_ending(folder):
    sgxperf("analyze", "-o", "a.sarif", "-o", "a.page", "--format", "json", cwd=folder)
    assert json.loads((folder / "a.sarif").read_text())["version"] == "2.1.0"
    assert (folder / "a.page").read_text().lower().startswith("<!doctype html>")


@pytest.mark.parametrize(
    ("line", "message", "hint"),
    [
        ("analyse", "there is no command 'analyse'", "Did you mean analyze?"),
        ("xyzzy", "there is no command 'xyzzy'", "`sgxperf --help` lists them."),
        ("analyze a.db --eld e.edl", "unrecognized arguments: --eld", "Did you mean --edl?"),
        ("edl", "required: EDL", "`sgxperf edl --help` has the options and an example."),
        ("analyze trace.db e.edl", "an EDL, not a trace", "Give it as --edl e.edl."),
        ("export -o -", "cannot tell which format", "Give --format."),
        ("record -o - -- true", "cannot go to stdout", "Choose another file with -o."),
        ("query trace.db 'SELECT 1' -o a.txt", "cannot tell", "End its name in .csv or .json."),
    ],
)
def test_a_mistake_gets_two_lines(folder, line, message, hint):
    first, second = sgxperf(*shlex.split(line), cwd=folder, status=2).stderr.splitlines()
    assert first.startswith("sgxperf: ") and message in first
    assert second.strip() == hint


def test_help_is_also_a_word():
    assert sgxperf("help", "check").stdout == sgxperf("check", "--help").stdout
    assert sgxperf("help").stdout == sgxperf("--help").stdout


def test_seconds_take_the_units_of_every_other_time():
    assert [seconds()(text) for text in ("2", "1e-2", "200ms", "1min")] == [2, 0.01, 0.2, 60]


def pasted(result):
    return shlex.split(result.stderr.splitlines()[-1].partition("Next: sgxperf ")[2], comments=True)


def test_the_next_step_works_on_an_incomplete_trace(tmp_path):
    with TraceBuilder(tmp_path / "trace.db", lost_events=1) as trace:
        trace.ecall("ecall_work", 1000)
    sgxperf(*pasted(sgxperf("analyze", "--no-report", cwd=tmp_path)), cwd=tmp_path)
    assert (tmp_path / "baseline.json").exists()


def test_the_next_steps_keep_the_flags_and_spare_the_baseline(folder):
    flags = ["--edl", "e.edl", "--from", "1us", "--call", "ocall_*", "--no-timings"]
    result = sgxperf("check", "trace.db", "trace.db", *flags, cwd=folder)
    result = sgxperf(*pasted(result), cwd=folder)
    baseline = (folder / "baseline.json").read_text()
    assert "ocall_*" in baseline and "median_ns" not in baseline
    service(folder / "new.db")
    result = sgxperf(*pasted(result), cwd=folder)
    assert result.stdout.startswith("Passed")
    assert "Selected:" in sgxperf(*pasted(result), cwd=folder).stdout
    assert (folder / "baseline.json").read_text() == baseline


@pytest.mark.parametrize(
    "line", ["analyze", "check trace.db trace.db", "query trace.db 'SELECT 1'", "bench empty"]
)
def test_no_output_replaces_a_baseline(folder, line):
    baseline = sgxperf("check", "--write-baseline", "-", "trace.db", cwd=folder).stdout
    (folder / "b.json").write_text(baseline)
    result = sgxperf(*shlex.split(line), "-o", "b.json", cwd=folder, status=2)
    assert "would overwrite a baseline" in result.stderr
    assert (folder / "b.json").read_text() == baseline


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("check trace.db trace.db 2>/dev/full", 0),
        ("check trace.db worse.db 2>/dev/full", 1),
        ("check trace.db absent.db 2>/dev/full", 2),
        ("check trace.db trace.db >&- 2>&-", 0),
        ("check trace.db trace.db >&$BROKEN_PIPE", 141),
        ("record -- sh -c 'test -e /proc/$$/fd/1 || exit 7' >&-", 7),
        ("query trace.db - <&-", 2),
    ],
)
def test_the_status_survives_streams_that_do_not_work(folder, line, status):
    reading, writing = os.pipe()
    os.close(reading)
    script = f"BROKEN_PIPE={writing}; {shlex.quote(str(BIN / 'sgxperf'))} {line}"
    options = {"cwd": folder, "pass_fds": [writing], "capture_output": True, "text": True}
    result = subprocess.run(["bash", "-c", script], **options)
    os.close(writing)
    assert (result.returncode, "internal error" in result.stderr) == (status, False)


def test_a_gate_on_what_was_not_measured_says_so(tmp_path):
    run_scenario(tmp_path, "usual")

    def said(rule):
        return sgxperf("analyze", "--no-report", "--fail-on", rule, cwd=tmp_path).stderr

    assert "--fail-on paging cannot see paging: not measured" in said("paging")
    assert "--fail-on aex-burst cannot see asynchronous exits" in said("aex-burst")
    assert "warning" not in said("failed-call")
