"""Sizes and splits reach every output, follow the selection, and are never a false zero."""

import pytest

import sgxperf
from support.analysis import analysed
from support.paths import sgxperf as command
from support.reports import write_report
from support.traces import ORIGIN_NS, TraceBuilder

MS = 1_000_000
WAITING, BLOCKED, AMBIGUOUS = 1, 2, 4


def stretch(trace, call, off_cpu_ns, cause):
    trace.insert(
        "long_stretches",
        call_id=call.id,
        start_ns=ORIGIN_NS + call.start_ns,
        duration_ns=call.duration_ns,
        off_cpu_ns=off_cpu_ns,
        cause=cause,
    )


def busy_server(folder, change=""):
    with TraceBuilder(folder / "trace.db") as trace:
        trace.meta(long_stretch_ns=100_000)
        stretch(trace, trace.ecall("ecall_compute", 60 * MS), 40 * MS, WAITING)
        with trace.ecall("ecall_serve", tail_ns=1_000):
            stretch(trace, trace.ocall("ocall_<recv>", 30 * MS, gap_ns=1_000), 29 * MS, BLOCKED)
            stretch(trace, trace.ocall("ocall_send", 10 * MS, gap_ns=1_000), None, AMBIGUOUS)
        trace.insert("ocall_size_blocks", id=0, width=4, sizes=" " * 12 + "4112  32")
        trace.database.executescript(change)
    return trace


def test_the_terminal_splits_where_the_time_went(tmp_path):
    text = " ".join(command("analyze", busy_server(tmp_path).path, "--all").stdout.split())
    assert "work inside 60.0 ms 60% " in text
    assert "running 20.0 ms 20% waiting for a CPU 40.0 ms 40%" in text
    assert "blocked 29.0 ms 29% not measured: no clear cause 10.0 ms 10%" in text
    assert "ocall_<recv> 4 KiB 4 KiB 4 KiB" in text
    assert "ocall_send - - - - 10.0 ms" in text


@pytest.mark.parametrize(("waiting_ms", "is_said"), [(40, True), (20, False)])
def test_the_verdict_tells_of_a_long_wait_for_a_cpu(tmp_path, waiting_ms, is_said):
    change = f"UPDATE long_stretches SET off_cpu_ns = {waiting_ms * MS} WHERE cause = {WAITING}"
    details = " ".join(analysed(busy_server(tmp_path, change))["verdict"]["details"])
    assert (f"For {waiting_ms}% of the time the work waits for a CPU" in details) == is_said


def test_a_program_that_only_runs_keeps_its_short_summary(tmp_path):
    trace = busy_server(tmp_path, "UPDATE long_stretches SET off_cpu_ns = 0, cause = 0")
    text = command("analyze", trace.path).stdout
    assert "  running" not in text
    assert "Bytes that ocalls marshal" not in text


def test_the_page_has_both(tmp_path):
    html = write_report(busy_server(tmp_path).path).read_text()
    assert "<td>waiting for a CPU</td><td>40.0 ms</td>" in html
    assert 'data-v="29000000"' in html.partition('id="long-calls"')[2].partition("</table>")[0]
    assert 'data-v="4112"' in html.partition('id="marshalled"')[2].partition("</table>")[0]
    assert "ocall_<recv>" not in html


def test_python_and_sql_agree(tmp_path):
    with sgxperf.open(busy_server(tmp_path).path) as trace:
        costs = list(trace.costs())
        query = f"SELECT {', '.join(costs[0]._fields)} FROM call_costs ORDER BY id"
        assert [call._asdict() for call in costs] == trace.query(query)
    assert [(call.marshalled_bytes, call.running_ns, call.blocked_ns) for call in costs] == [
        (None, 20 * MS, 0),
        (None, None, None),
        (4112, MS, 29 * MS),
        (32, None, None),
    ]


def test_a_selection_has_only_its_own_time(tmp_path):
    trace = busy_server(tmp_path)
    half = analysed(trace, select={"to_ns": 30 * MS})["breakdown_split"]
    assert half["inside"]["long"]["waiting_ns"] == 20 * MS
    assert half["ocall_work"]["long"] is None
    one = analysed(trace, select={"calls": ["ocall_<recv>"]})["breakdown_split"]
    assert one["inside"]["long"] is None
    assert one["ocall_work"]["long"]["ambiguous_ns"] == 0


def test_an_earlier_trace_says_not_measured(tmp_path):
    trace = busy_server(tmp_path, "DROP TABLE long_stretches; DROP TABLE ocall_size_blocks")
    result = analysed(trace)
    assert result["breakdown_split"] is None
    assert {(call["marshalled"], call["time_split"]) for call in result["calls"]} == {(None, None)}
    assert "marshalled bytes and time off the CPU" in [g["topic"] for g in result["not_measured"]]
    with sgxperf.open(trace.path) as opened:
        assert {call[4:] for call in opened.costs()} == {(None,) * 5}


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE long_stretches SET call_id = 99",
        "UPDATE long_stretches SET cause = 9",
        "UPDATE long_stretches SET off_cpu_ns = duration_ns + 1",
        "UPDATE ocall_size_blocks SET width = 1000000000",
        "UPDATE ocall_size_blocks SET sizes = '-1'",
    ],
)
def test_damage_is_named(tmp_path, change):
    with pytest.raises(sgxperf.InputError, match=f"a row of {change.split()[1]}"):
        analysed(busy_server(tmp_path, change))


@pytest.mark.parametrize(("size_bytes", "source"), [(16_384, "assumed"), (16_000, "trace")])
def test_a_large_copy_is_not_taken_for_the_cost_of_a_transition(tmp_path, size_bytes, source):
    with TraceBuilder(tmp_path / "trace.db") as trace:
        trace.meta(long_stretch_ns=100_000)
        with trace.ecall("ecall_fetch", tail_ns=MS), trace.repeat(100):
            trace.ocall("ocall_fetch", 100, gap_ns=4_000)
        trace.insert("ocall_size_blocks", id=0, width=5, sizes=str(size_bytes) * 128)
    assert analysed(trace)["transition"]["source"] == source
