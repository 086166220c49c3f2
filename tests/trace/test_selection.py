"""The selection flags, from the words typed to the rows chosen."""

import argparse

import pytest

from sgxperf.commands.options.selection import (
    add_edl_flags,
    add_selection_flags,
    open_selected,
)
from sgxperf.commands.options.values import parse_time_ns
from sgxperf.errors import InputError
from sgxperf.trace.columns import AexEvents, Calls, SyncEvents
from support.traces import ORIGIN_NS, TraceBuilder


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    with TraceBuilder(tmp_path_factory.mktemp("selection") / "trace.db") as trace:
        for name, at_ns in ("load", 0), ("serve", 2_000), ("load", 4_000):
            trace.mark("phase", name, at_ns)
        with trace.ecall("ecall_put", 1_500, at_ns=0).aex(1_200):  # 1
            trace.ocall("ocall_write", 100, at_ns=1_000)  # 2
        with trace.ecall("ecall_get", 500, at_ns=2_000):  # 3
            trace.main.sleep(100)  # 4
        trace.thread(name="pool[1]").ecall("ecall_get", 100, at_ns=3_000)  # 5
        child = trace.process()
        keys = trace.enclave(trace.image("/opt/keys.so"), child)
        trace.thread(child, keys, name="pool1").ecall("ecall_sign", 100, at_ns=4_000)  # 6
        trace.main_image.function("ecall", "ecall_unused")
    return trace.path


def select(path, words):
    parser = argparse.ArgumentParser()
    add_edl_flags(parser)
    add_selection_flags(parser)
    return open_selected(path, parser.parse_args(words.split()))


@pytest.mark.parametrize(
    ("words", "ids"),
    [
        ("", [1, 2, 3, 4, 5, 6]),
        ("--from 1us --to 3000ns", [2, 3, 4]),
        ("--from 1001ns --to 3001ns", [3, 4, 5]),
        ("--phase serve", [3, 4, 5]),
        ("--phase load", [1, 2, 6]),
        ("--phase load --phase s*", [1, 2, 3, 4, 5, 6]),
        ("--phase load --from 1ns", [2, 6]),
        ("--pid 200", [6]),
        ("--thread 101 --thread 102", [5, 6]),
        ("--thread pool[1]", [5]),
        ("--thread pool*", [5, 6]),
        ("--thread pool* --pid 100", [5]),
        ("--enclave 2", [6]),
        ("--enclave enclave.signed.so", [1, 2, 3, 4, 5]),
        ("--enclave /opt/k*", [6]),
        ("--call ecall_*t", [1, 3, 5]),
        ("--call ecall_put,ocall_write, --call ecall_sign", [1, 2, 6]),
    ],
)
def test_selected_calls(path, words, ids):
    with select(path, words) as (_, selected):
        chunks = list(selected.calls(2))
    assert all(map(len, chunks))
    assert Calls.joined(chunks).id.tolist() == ids


def test_parents_are_those_of_the_whole_trace(path):
    with select(path, "--from 1us --to 2.5us") as (_, selected):
        calls = Calls.joined(selected.calls())
        assert calls.parent_start_ns[0] == ORIGIN_NS
        assert calls.gap_ns[1] == 500
        assert selected.parent_mask(calls).tolist() == [False, False, True]


@pytest.mark.parametrize(("words", "counts"), [("--to 1us", (0, 1)), ("--from 1us", (1, 0))])
def test_events_go_with_their_calls(path, words, counts):
    with select(path, words) as (_, selected):
        events = SyncEvents.joined(selected.sync_events()), AexEvents.joined(selected.aex_events())
    assert tuple(map(len, events)) == counts


@pytest.mark.parametrize(
    ("words", "message", "hint"),
    [
        ("--phase lod", "no phase matches 'lod'", "It has: load, serve."),
        ("--pid 7", "no process matches '7'", "It has: 100, 200."),
        ("--thread x", "no thread matches", "100 (app), 101 (pool[1]), 102 (pool1)"),
        ("--enclave 3", "no enclave matches", "1 (enclave.signed.so), 2 (keys.so)"),
        ("--call ecall_put,ecall_pt", "no call matches 'ecall_pt'", "ecall_put, ocall_write"),
        ("--call ecall_unused", "no call is selected by call ecall_unused", "6 calls"),
        ("--from 1s", "no call is selected by from 1 s", "between 0 s and 0.000004 s"),
        ("--phase serve --to 1us", "no call is selected", "6 calls"),
        ("--from 2s --to 1s", "ends before it starts", ""),
    ],
)
def test_a_selector_that_matches_nothing(path, words, message, hint):
    with pytest.raises(InputError, match=message) as raised, select(path, words) as (_, selected):
        list(selected.calls())
    assert hint in (raised.value.hint or "")


def test_calls_are_selected_by_the_names_that_an_edl_gives(tmp_path):
    (tmp_path / "e.edl").write_text("enclave { trusted { public void a(); public void b(); }; };")
    with TraceBuilder(tmp_path / "trace.db", ecall_count=2) as trace:
        trace.ecall(0, 10)
        trace.ecall(1, 10)
    for edl in tmp_path / "e.edl", f"enclave.signed.so={tmp_path}/e.edl":
        with select(trace.path, f"--edl {edl} --call b") as (_, selected):
            assert Calls.joined(selected.calls()).id.tolist() == [2]


def test_times():
    typed = ["0", "1.5s", "200 ms", ".5us", "3µs", "7ns", "2min", "1h"]
    expected = [0, 15 * 10**8, 2 * 10**8, 500, 3_000, 7, 120 * 10**9, 3_600 * 10**9]
    assert [parse_time_ns(text) for text in typed] == expected


@pytest.mark.parametrize("text", ["5", "", "-1s", "1,5s", "1m", "nan", "9" * 30 + "s"])
def test_what_is_not_a_time(text):
    with pytest.raises(argparse.ArgumentTypeError):
        parse_time_ns(text)
