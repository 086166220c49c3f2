"""The timeline, read back with Perfetto's own protobuf definitions."""

import cProfile
import pstats
from collections import defaultdict

import numpy as np
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent

from sgxperf.analysis.timeline.events import events, wake_ups
from sgxperf.render.export.perfetto import render_perfetto
from sgxperf.render.export.protobuf import message, number
from sgxperf.trace.reading import open_trace
from sgxperf.trace.selection import SelectedTrace
from support.paths import SHARED, needs_shared, sgxperf
from support.traces import NEVER, ORIGIN_NS, SET_OCALL, WAIT_OCALL, TraceBuilder


class Timeline:
    """Builds slices as Perfetto does: a stable sort by time, then a stack for each track."""

    def __init__(self, path, *flags, folder=None):
        output = (folder or path.parent) / "out.pftrace"
        assert f"wrote {output}" in sgxperf("export", path, "-o", output, *flags).stderr
        trace = Trace.FromString(output.read_bytes())
        size = trace.ByteSize()
        trace.DiscardUnknownFields()
        assert trace.ByteSize() == size
        self.tracks, self.interned = {}, defaultdict(dict)
        for packet in trace.packet:
            assert packet.trusted_packet_sequence_id == 1
            if packet.HasField("track_descriptor"):
                self.tracks[packet.track_descriptor.uuid] = packet.track_descriptor
            for field, entries in packet.interned_data.ListFields():
                self.interned[field.name].update({entry.iid: entry for entry in entries})
        assert trace.packet[0].sequence_flags == trace.packet[0].SEQ_INCREMENTAL_STATE_CLEARED
        self.slices, self.instants, self.events = [], [], defaultdict(list)
        self.flow_starts, self.flow_ends, self.stacks = {}, {}, defaultdict(list)
        for packet in sorted(trace.packet, key=lambda packet: packet.timestamp):
            if packet.HasField("track_event"):
                self.add(packet.track_event, packet.timestamp - ORIGIN_NS)

    def add(self, event, time_ns):
        track, stack = self.tracks[event.track_uuid], self.stacks[event.track_uuid]
        where = track.thread.tid or track.name
        if event.type == TrackEvent.TYPE_SLICE_END:
            stack.pop()[-1] = time_ns
            return
        name = event.name or self.interned["event_names"][event.name_iid].name
        if event.type == TrackEvent.TYPE_SLICE_BEGIN:
            self.slices.append([where, len(stack), name, time_ns, None])
            stack.append(self.slices[-1])
            self.events[name].append(event)
        else:
            self.instants.append((where, name, time_ns))
        self.flow_starts.update(dict.fromkeys(event.flow_ids, (where, time_ns)))
        for flow in event.terminating_flow_ids:
            self.flow_ends[flow] = where, time_ns

    def arrows(self):
        assert self.flow_starts.keys() == self.flow_ends.keys()
        return [(start, self.flow_ends[flow]) for flow, start in self.flow_starts.items()]

    def details(self, event):
        names = self.interned["debug_annotation_names"]
        return {names[each.name_iid].name: each.uint_value for each in event.debug_annotations}


def test_calls_nest_and_arrows_join_wakes_to_sleeps(sample):
    timeline = Timeline(sample)
    assert timeline.slices == [
        [100, 0, "create enclave.signed.so", 10, 90],
        [100, 0, "ecall_put", 100, 1_100],
        [100, 1, "ocall_seek", 100, 200],
        [100, 1, "ocall_write", 200, 500],
        [101, 0, "ecall_serve", 200, None],
        [100, 2, "ecall_back", 210, 260],
        [100, 1, WAIT_OCALL, 600, 800],
        [101, 1, SET_OCALL, 700, 730],
        [100, 0, "ecall_put", 1_100, 1_120],
    ]
    assert timeline.arrows() == [((101, 700), (100, 800))]
    expected = {("marks", "phase serve", 95), (101, "SIGUSR1", 900), (100, "AEX", 1_050)}
    assert expected < set(timeline.instants)

    first, failed = timeline.events["ecall_put"]
    assert timeline.details(first) == {"id": 1, "enclave_id": 1, "aex_count": 1}
    assert timeline.details(failed) == {"id": 6, "enclave_id": 1, "status": 0x1003}
    site = timeline.interned["source_locations"][first.source_location_iid]
    assert (site.file_name, site.line_number, site.function_name) == ("app.c", 42, "main")
    assert timeline.interned["event_categories"][first.category_iids[0]].name == "ecall"
    tracks = timeline.tracks.values()
    assert (100, "worker") in {(t.thread.pid, t.thread.thread_name) for t in tracks}
    assert (100, "/opt/demo/app") in {(t.process.pid, t.process.process_name) for t in tracks}


def test_a_selection_leaves_no_half_arrow(sample):
    timeline = Timeline(sample, "--thread", "worker")
    assert [each[2] for each in timeline.slices] == ["ecall_serve", SET_OCALL]
    assert timeline.arrows() == []


def test_an_abandoned_call_does_not_take_its_parents_end(tmp_path):
    with TraceBuilder(tmp_path / "t.db") as trace, trace.ecall("outer", 100):
        trace.ocall("abandoned", NEVER, gap_ns=10)
    assert [each[3:] for each in Timeline(trace.path).slices] == [[0, 100], [10, 100]]


def test_the_fibres_of_a_thread_have_tracks_of_their_own(tmp_path):
    with TraceBuilder(tmp_path / "t.db") as trace:
        trace.ecall("first", 100)
        trace.thread(tid=100, creator_tid=100).ecall("second", 100, at_ns=50)
        trace.signal(10, 20)
    timeline = Timeline(trace.path)
    (own_tid, *first), (fibre_tid, *second) = timeline.slices
    assert (first, second) == ([0, "first", 0, 100], [0, "second", 50, 150])
    assert own_tid == timeline.instants[0][0] == 100 != fibre_tid


def test_wake_ups_are_paired_across_chunks(tmp_path):
    with TraceBuilder(tmp_path / "t.db") as builder:
        waker = builder.thread()
        for start_ns in range(100, 5_100, 100):
            builder.main.sleep(50, at_ns=start_ns)
            waker.wake(builder.main, 5, at_ns=start_ns + (20 if start_ns % 200 else -20))
    with open_trace(builder.path) as trace:
        chunks = list(wake_ups(SelectedTrace(trace), 3))
    assert [ns for c in chunks for ns in (c.resume_ns - c.wake_ns).tolist()] == [30, 70] * 25


def test_numbers_of_every_length():
    values = [(1 << bits) - less for bits in range(63) for less in (0, 1)]
    trace = Trace.FromString(bytes(message(1, number(8, np.array(values)))))
    assert [packet.timestamp for packet in trace.packet] == values


@needs_shared
def test_a_real_trace_of_locks(tmp_path):
    timeline = Timeline(SHARED / "traces-2018" / "locks.db", folder=tmp_path)
    assert len(timeline.slices) == 4 + 2 * 3_839
    assert {(each[1], each[2] == "ecall_contend") for each in timeline.slices} == {
        (0, True),
        (1, False),
    }
    assert len(timeline.arrows()) == 3_839
    assert all(start[0] != end[0] and start[1] <= end[1] for start, end in timeline.arrows())


def test_paging_of_the_selected_enclaves_has_a_track(tmp_path):
    with TraceBuilder(tmp_path / "trace.db") as trace:
        trace.ecall("ecall_scan", 1_000)
        trace.measurement("paging", "bpf")
        for enclave_id in (1, None):
            trace.insert("epc_enclaves", seen_ns=enclave_id or 0, enclave_id=enclave_id)
        for at_ns, is_page_in, owner in ((10, 0, 1), (20, 1, 1), (30, 1, 2), (900, 1, 1)):
            row = {"is_page_in": is_page_in, "epc_enclave_id": owner}
            trace.insert("page_events", time_ns=ORIGIN_NS + at_ns, **row)
    moves = [("page-out", 10), ("page-in", 20), ("page-in", 900)]
    expected = [("EPC paging", *move) for move in moves]
    assert Timeline(trace.path).instants == expected
    assert Timeline(trace.path, "--to", "500ns").instants == expected[:2]


def test_marks_signals_and_threads_are_encoded_in_bulk(tmp_path):
    names = [f"größe {number}" for number in range(2_000)]
    names[700] = "long" * 100_000
    with TraceBuilder(tmp_path / "trace.db") as builder:
        for at_ns, name in enumerate(names):
            builder.mark("phase", name, at_ns)
            builder.signal(10, at_ns)
            builder.thread(name=name)
    timeline = Timeline(builder.path)
    assert timeline.instants == [
        each
        for at_ns, name in enumerate(names)
        for each in (("marks", f"phase {name}", at_ns), (100, "SIGUSR1", at_ns))
    ]
    assert [t.thread.thread_name for t in timeline.tracks.values() if t.thread.tid > 100] == names
    with cProfile.Profile() as profile, open_trace(builder.path) as trace:
        selected = SelectedTrace(trace)
        list(render_perfetto(selected, [], events(selected), [], [], []))
    # Encoding a row by itself takes hundreds of function calls.
    assert pstats.Stats(profile).total_calls < 30 * 3 * len(names)


def test_a_window_is_marked_and_earlier_events_do_not_stretch_the_timeline(tmp_path):
    with TraceBuilder(tmp_path / "trace.db") as trace:
        creation = {"create_start_ns": ORIGIN_NS + 10, "create_duration_ns": 80}
        trace.update("enclaves", 1, create_thread_id=1, **creation)
        for kind, name, at_ns in [
            ("phase", "a", 100),
            ("pause", None, 200),
            ("resume", None, 300),
            ("phase", "b", 400),
        ]:
            trace.mark(kind, name, at_ns)
        trace.ecall("ecall_get", 500, at_ns=9_500)
        trace.meta(keep_last_bytes=1 << 20, window_start_ns=ORIGIN_NS + 9_000)
        trace.insert("thread_windows", thread_id=1, start_ns=ORIGIN_NS + 9_000)
    timeline = Timeline(trace.path)
    period, call = timeline.slices
    assert (period[0], *period[3:], call[2]) == ("period", 9_000, 10_000, "ecall_get")
    assert period[2].startswith("The trace covers 1.00 µs")
    assert timeline.instants == [
        ("marks", "phase b", 9_000),
        (100, "this thread's earlier calls were dropped", 9_000),
    ]
