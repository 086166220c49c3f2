"""The out-<pid>.db files of sgx-perf (2018)."""

import contextlib
from collections import Counter

import pytest

from sgxperf.errors import InputError
from sgxperf.trace.columns import NONE, AexEvents, Calls, SyncEvents
from sgxperf.trace.original import bridge_prefix
from sgxperf.trace.reading import open_trace
from support.analysis import analysed
from support.original import END_NS, Original
from support.paths import SHARED, needs_shared
from support.traces import SET_OCALL, WAIT_OCALL


@pytest.fixture
def original(tmp_path):
    original = Original(tmp_path / "out-4711.db")
    with contextlib.closing(original.database):
        yield original


def labels(trace, function_ids):
    return [trace.functions[function_id].label for function_id in function_ids]


def test_calls_are_put_in_order_and_invented_values_dropped(original):
    ecall = original.call(14, 0, 1_000, END_NS)
    original.call(16, 1, 3_000, 3_500, ecall)
    original.call(16, 0, 2_000, 2_100, ecall)
    with open_trace(original.path) as trace:
        calls = Calls.joined(trace.calls())
        assert labels(trace, calls.function_id) == ["sgx_put", "ocall_a", "ocall_b"]
        assert calls.duration_ns.tolist() == [NONE, 100, 500]
        assert calls.status.tolist() == [NONE, 0, 0]
        assert calls.gap_ns.tolist() == [NONE, NONE, 900]
        assert calls.aex_count.tolist() == [NONE] * 3
        assert trace.measurements["aex"].method is None
        assert (trace.processes[1].pid, trace.processes[1].mode) == (4711, "hardware")
        assert (trace.enclaves[1].base_address, trace.enclaves[1].size_bytes) == (4096, 8192)
        assert [f.is_private for f in trace.functions.values()] == [False, True, None, None]
        assert {f.allowed_ecall_indices for f in trace.functions.values()} == {None}
    assert not trace.database.exists()
    assert list(original.path.parent.iterdir()) == [original.path]


def test_events_are_carried_over(original):
    original.event(3, 500, 1, other_thread=0)
    original.event(6, 600, other_thread=1, name="worker")
    original.event(5, 8_000, 1)
    sleeper = original.call(14, 0, 1_000, 5_000, aex_count=1, thread=1)
    original.event(20, 1_100, 1, call_event=sleeper)
    wait = original.event(
        18, 2_001, 1, call_event=original.call(16, 0, 2_000, 4_000, sleeper, thread=1)
    )
    waker = original.call(14, 0, 1_500, 5_000)
    original.event(19, 3_001, call_event=original.call(16, 1, 3_000, 3_100, waker), arg=wait)
    original.event(1, 7_000, arg=wait)  # a signal whose number is also the wait's id
    with open_trace(original.path) as trace:
        sync, aex = SyncEvents.joined(trace.sync_events()), AexEvents.joined(trace.aex_events())
        assert Calls.joined(trace.calls()).aex_count.tolist() == [1, 0, NONE, NONE]
    assert (sync.is_wake.tolist(), sync.thread_id.tolist()) == ([0, 1], [2, 1])
    assert sync.tcs_address[0] == sync.tcs_address[1]
    assert (aex.time_ns.tolist(), aex.duration_ns.tolist()) == ([1_100], [4_000])
    assert [(signal.number, signal.time_ns) for signal in trace.signals] == [(wait, 7_000)]
    thread = trace.threads[2]
    assert (thread.name, thread.start_routine, thread.creator_tid) == ("worker", "serve", 0)
    assert (thread.start_ns, thread.end_ns) == (500, 8_000)


def test_instances_share_an_image_and_a_stripped_enclave_keeps_its_indices(original):
    original.database.execute(
        "INSERT INTO ecalls SELECT id, 3, symbol_name, is_private FROM ecalls"
    )
    original.event(8, 300, eid=3, file_name="e.so")
    original.event(8, 400, eid=4, file_name="stripped.so")
    for eid in 2, 3, 4:
        original.call(14, 1, eid * 1_000, eid * 1_000 + 10, eid=eid)
    with open_trace(original.path) as trace:
        function_ids = next(trace.calls()).function_id
        assert labels(trace, function_ids) == ["get", "get", "ecall#1"]
        assert function_ids[0] == function_ids[1]
        assert [image.ecall_count for image in trace.images.values()] == [2, None]


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("DELETE FROM general", "did not finish"),
        ("UPDATE general SET value = 2 WHERE key = 'version'", "only version 1"),
        ("UPDATE events SET call_event = 99 WHERE type = 14", "parent_id"),
        ("DELETE FROM threads", "missing thread"),
        ("UPDATE events SET eid = NULL", "impossible eid"),
    ],
)
def test_damage(original, script, cause):
    original.call(14, 0, 1_000, 2_000)
    original.database.execute(script)
    with pytest.raises(InputError, match=f"out-4711.db: .*{cause}"), open_trace(original.path) as t:
        list(t.calls())


@pytest.mark.parametrize(
    ("symbols", "file", "prefix"),
    [
        (["a_b_read", "a_b_sgx_oc_cpuidex"], "x.so", "a_b"),
        (["a_b_ocall_io_read", "a_b_ocall_io_write"], "x.so", "a_b"),
        (["Key_Store_io_read", "Key_Store_io_write"], "lib/libkey_store.signed.so", "Key_Store"),
        (["Enclave_print_string"], "x.so", "Enclave"),
        ([], "x.so", None),
    ],
)
def test_bridge_prefix(symbols, file, prefix):
    assert bridge_prefix(symbols, file) == prefix


@needs_shared
@pytest.mark.parametrize(
    ("file", "counts"),
    [
        ("merge.db", {"ecall_insert": 1, "ocall_lseek": 300, "ocall_write": 300}),
        ("nested.db", {"ecall_reenter": 300, "ocall_notify": 300, "ecall_callback": 300}),
        ("locks.db", {"ecall_contend": 4, WAIT_OCALL: 3_839, SET_OCALL: 3_839}),
    ],
)
def test_real_traces(file, counts):
    with open_trace(SHARED / "traces-2018" / file) as trace:
        calls = Calls.joined(trace.calls())
        assert Counter(labels(trace, calls.function_id)) == counts
        assert (calls.duration_ns > 0).all()
        assert len(SyncEvents.joined(trace.sync_events())) == 2 * counts.get(WAIT_OCALL, 0)
        assert trace.processes[1].mode == "simulation"


def test_paging_events_reach_the_rule(original):
    original.call(14, 1, 1000, 2000)
    for time in range(1100, 1110):
        original.event(11, time, thread=1, arg=8192)
        original.event(12, time, thread=1, arg=8192)
    original.event(12, 3000, arg=4096)
    result = analysed(original)
    paging = result["paging"]
    assert (paging["page_ins"], paging["page_outs"], paging["delay_ns"]) == (11, 10, None)
    assert [(page["offset"], page["page_ins"]) for page in paging["thrashing"]] == [(4096, 10)]
    assert (result.finding("paging")["calls"], paging["calls"][0]["page_ins"]) == (["get"], 10)
