"""A record in the spool carries its own length, and a damaged length is noticed."""

import shutil
import struct
import subprocess

import pytest

from support.paths import NATIVE
from support.recording import meta, rows, value
from support.spools import (
    CALL_COUNT,
    FILE_LANE_COUNT_OFFSET,
    NEXT_SEGMENT,
    PAGING,
    RECORD_BYTES,
    abandoned_recording,
    paging_event,
    record,
)

THREAD, THREAD_NAME, STALL, UNKNOWN = 14, 16, 27, 127
END = record(NEXT_SEGMENT, 0)
UNUSED = bytes(RECORD_BYTES)


@pytest.fixture(scope="module")
def seed(tmp_path_factory):
    return abandoned_recording(tmp_path_factory.mktemp("seed") / "recording").parent


class Lane:
    """One more lane in a real spool. Its stalls are numbered, to show which were read."""

    def __init__(self, folder):
        self.trace, self.spool = folder / "trace.db", folder / "trace.db.spool"
        session = bytearray((self.spool / "session").read_bytes())
        (self.time_ns,) = struct.unpack_from("Q", session, 8)
        self.number = struct.unpack_from("I", session, FILE_LANE_COUNT_OFFSET)[0] + 1
        struct.pack_into("I", session, FILE_LANE_COUNT_OFFSET, self.number)
        (self.spool / "session").write_bytes(session)

    def stall(self, number, payload=None):
        return record(STALL, self.time_ns, number, payload)

    def collect(self, *segments):
        """Returns the numbers of the stalls that were stored, and the count of lost events."""
        for index, segment in enumerate(segments):
            (self.spool / f"{self.number}.{index}").write_bytes(segment)
        subprocess.run([NATIVE / "sgxperf-collector", "update", self.trace], check=True)
        assert value(self.trace, "SELECT count(*) FROM calls") == CALL_COUNT
        query = "SELECT duration_ns FROM recorder_stalls WHERE start_ns = ?"
        numbers = [number for (number,) in rows(self.trace, query, self.time_ns)]
        return numbers, meta(self.trace)["lost_events"]


@pytest.fixture
def lane(seed, tmp_path):
    return Lane(shutil.copytree(seed, tmp_path / "copy"))


@pytest.mark.parametrize("size_bytes", [0, 1, 8, 9, 24, 4096, 100_001])
def test_a_payload_of_any_size_is_not_taken_for_records(lane, size_bytes):
    lookalikes = bytes(8) + (lane.stall(99) + UNUSED + END) * size_bytes
    long = lane.stall(1, lookalikes[:size_bytes])
    assert lane.collect(long + lane.stall(2) + UNUSED) == ([1, 2], 0)


def test_a_long_record_of_an_unknown_type_costs_only_itself(lane):
    unknown = record(UNKNOWN, lane.time_ns, payload=bytes(8) + lane.stall(99) * 100)
    assert lane.collect(unknown + lane.stall(1) + UNUSED) == ([1], 1)


def test_a_payload_reaches_its_table(lane):
    paging = record(PAGING, lane.time_ns, payload=paging_event(lane.time_ns))
    assert lane.collect(paging + lane.stall(1) + UNUSED) == ([1], 0)
    assert rows(lane.trace, "SELECT time_ns, tid FROM page_events") == [(lane.time_ns, 7)]


@pytest.mark.parametrize("record_type", [THREAD, THREAD_NAME, PAGING])
def test_a_payload_that_is_too_short_for_its_type(lane, record_type):
    process_entry = 1
    while struct.unpack_from("I", (lane.spool / "catalog").read_bytes(), 8 * process_entry) != (1,):
        process_entry += 1
    short = record(record_type, lane.time_ns, process_entry, paging_event(lane.time_ns)[:24])
    assert lane.collect(short + lane.stall(1) + UNUSED) == ([1], 1)


def test_a_long_record_that_fills_its_file(lane):
    filling = lane.stall(1, bytes(4096 - 8 - 2 * RECORD_BYTES))
    assert len(filling + END) == 4096
    assert lane.collect(filling + END, lane.stall(2, bytes(5000)) + UNUSED) == ([1, 2], 0)


@pytest.mark.parametrize("kept_slots", [1, 2, 256])
def test_a_long_record_that_is_cut_off_by_the_end_of_its_file(lane, kept_slots):
    cut = lane.stall(99, bytes(4096))[: kept_slots * RECORD_BYTES]
    numbers, lost_events = lane.collect(lane.stall(1) + cut, lane.stall(2) + UNUSED)
    assert (numbers, lost_events > 0) == ([1, 2], True)


@pytest.mark.parametrize("size_bytes", [0, 40, 72, 2**32 - 1])
def test_a_damaged_size_swallows_no_other_record(lane, size_bytes):
    damaged = bytearray(lane.stall(99, bytes(8)))
    struct.pack_into("I", damaged, RECORD_BYTES, size_bytes)
    following = b"".join(map(lane.stall, range(1, 6)))
    numbers, lost_events = lane.collect(damaged + following + UNUSED)
    assert (numbers, lost_events > 0) == ([1, 2, 3, 4, 5], True)


def test_the_largest_size_is_not_followed_out_of_the_file(lane):
    huge = bytearray(lane.stall(99, b""))
    struct.pack_into("II", huge, RECORD_BYTES, 2**32 - 1, 0)
    assert lane.collect(huge + END, lane.stall(1) + UNUSED) == ([1], 1)
