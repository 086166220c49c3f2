"""Damage to a spool costs what it covers and no more, and the trace says so."""

import contextlib
import functools
import os
import re
import shutil
import sqlite3
import struct
import subprocess

import pytest

from fuzz.buffers import RollingSpools, Spools
from fuzz.rounds import input_of_round
from sgxperf.errors import InputError
from sgxperf.trace.layout import read_layouts
from sgxperf.trace.page_touches import read_touches, read_windows
from sgxperf.trace.reading import open_trace
from support.paths import NATIVE, sgxperf
from support.recording import meta, rows, run_scenario, value
from support.spools import (
    CALL_COUNT,
    CHUNK_BYTES,
    FILE_LANE_COUNT_OFFSET,
    HAS_PAYLOAD,
    KEEP_LAST_OFFSET,
    NEXT_SEGMENT,
    PAGING,
    RECORD_BYTES,
    SHARED_LANE_COUNT_OFFSET,
    SHARED_LANES_OFFSET,
    chunks_of,
    empty_trace,
)

ECALL, OCALL, PAGE_TOUCH, STALL, OCALL_STACK, CPU_READING = 1, 3, 26, 27, 34, 36
PROCESS_ENTRY, ENCLAVE_ENTRY = 1, 2
LOST_EVENTS_OFFSET = 192
HEADER_SLOTS = 2
USUAL_ECALL_COUNT = 100  # these come first, and have two ocalls each
IMPOSSIBLE = b"\xff" * 8


@pytest.fixture(scope="module")
def fuzzer(tmp_path_factory):
    return Spools(tmp_path_factory.mktemp("seeds"))


class Spool:
    def __init__(self, seed, folder):
        self.trace = shutil.copytree(seed, folder / "copy") / "trace.db"
        self.folder = folder / "copy" / "trace.db.spool"
        self.records = self.folder / "records"
        chunks = chunks_of(self.folder)
        (lane,) = (lane for lane, sequence in chunks if sequence == 2)
        self.chunks = [chunks[lane, 1], chunks[lane, 2]]  # those of the thread that makes the calls

    def offsets(self, chunk, record_type):
        types = self.records.read_bytes()[chunk : chunk + CHUNK_BYTES : RECORD_BYTES]
        found = [n for n, found_type in enumerate(types) if found_type == record_type]
        return [chunk + RECORD_BYTES * n for n in found if n >= HEADER_SLOTS]

    @functools.cached_property
    def an_ecall(self):
        """The first of three in a row, with an ocall each. A slow run has readings of the clocks
        among them, which this takes out."""
        first, *_, following = self.offsets(self.chunks[0], ECALL)[USUAL_ECALL_COUNT:][:4]
        chunk = self.records.read_bytes()[: self.chunks[0] + CHUNK_BYTES]
        records = [chunk[at : at + RECORD_BYTES] for at in range(first, following, RECORD_BYTES)]
        calls = [record for record in records if record[0] not in (CPU_READING, STALL)]
        assert len(calls) == 12
        rest = b"".join(calls) + chunk[following:]
        self.write(self.records, first, rest.ljust(len(chunk) - first, b"\0"))
        return first

    def entry(self, entry_type):
        """The offset of its body in the catalog."""
        catalog, offset = (self.folder / "catalog").read_bytes(), 8
        while (header := struct.unpack_from("II", catalog, offset))[0] != entry_type:
            offset += (header[1] // 8 + 2) * 8
        return offset + 8

    def write(self, name, offset, patch):
        with (self.folder / name).open("r+b") as file:
            file.seek(offset)
            file.write(patch)

    def collect(self):
        """How many calls are missing, and whether the trace says that something is."""
        update = ["prlimit", "--cpu=10", NATIVE / "sgxperf-collector", "update", self.trace]
        subprocess.run(update, check=True)
        with open_trace(self.trace) as trace:
            read_layouts(trace), read_windows(trace), list(read_touches(trace))
            return CALL_COUNT - sum(map(len, trace.calls())), trace.lost_events > 0


@pytest.fixture
def spool(fuzzer, tmp_path):
    return Spool(fuzzer.folder / "methods", tmp_path)


def test_without_damage_nothing_is_said(spool):
    assert spool.collect() == (0, False)


@pytest.mark.parametrize("number", range(10))
def test_rounds_of_the_fuzzer(fuzzer, number):
    fuzzer.check(input_of_round(fuzzer, number))


def test_a_catalog_without_the_process_leaves_no_row_of_a_missing_thread(fuzzer, tmp_path):
    spool = Spool(fuzzer.folder / "pages", tmp_path)
    os.truncate(spool.folder / "catalog", 44)
    assert spool.collect() == (CALL_COUNT, True)
    assert rows(spool.trace, "PRAGMA foreign_key_check") == []
    sgxperf("analyze", spool.trace, "--no-report")


def test_an_ocalls_stack_with_an_impossible_weight(fuzzer, tmp_path):
    spool = Spool(fuzzer.folder / "stacks", tmp_path)
    stack = spool.offsets(spool.chunks[0], OCALL_STACK | HAS_PAYLOAD)[0]
    spool.write(spool.records, stack + 8, IMPOSSIBLE[:4])
    assert spool.collect() == (0, True)
    assert value(spool.trace, "SELECT count(*) FROM ocall_stacks") > 0
    sgxperf("analyze", spool.trace, "--no-report")


def test_a_hole(spool):
    spool.write(spool.records, spool.an_ecall, bytes(10 * RECORD_BYTES))
    assert spool.collect() == (6, True)
    # Nothing that follows is taken for a child of a call whose return was lost.
    assert value(spool.trace, "SELECT count(parent_id) FROM calls WHERE kind = 'ecall'") == 0


@pytest.mark.parametrize(("position", "kept_slots"), [(0, 0), (0, HEADER_SLOTS), (0, 40), (1, 0)])
def test_a_chunk_whose_end_is_wiped(spool, position, kept_slots):
    start = spool.chunks[position] + kept_slots * RECORD_BYTES
    starts = (spool.offsets(spool.chunks[position], kind) for kind in (ECALL, OCALL))
    wiped_count = sum(offset >= start for offsets in starts for offset in offsets)
    spool.write("records", start, bytes(CHUNK_BYTES - kept_slots * RECORD_BYTES))
    missing_count, is_said = spool.collect()
    assert is_said
    # The first chunk also says whose the second one's calls are.
    assert missing_count == (CALL_COUNT if position == 0 and kept_slots < 40 else wiped_count)


def test_records_that_are_cut_short(spool):
    kept_count = sum(len(spool.offsets(spool.chunks[0], kind)) for kind in (ECALL, OCALL))
    os.truncate(spool.records, spool.chunks[1] + 100)
    assert kept_count < CALL_COUNT
    assert spool.collect() == (CALL_COUNT - kept_count, True)


def test_a_wrong_link_between_chunks_costs_no_call(spool):
    spool.write("records", spool.chunks[0] + 8, IMPOSSIBLE)
    assert spool.collect() == (0, True)


def test_a_wiped_table_of_lanes_costs_no_call(spool):
    spool.write("session", SHARED_LANES_OFFSET, bytes(400))
    assert spool.collect() == (0, True)


def test_a_lane_whose_only_file_is_gone(spool):
    spool.write("session", FILE_LANE_COUNT_OFFSET, struct.pack("I", 1))
    assert spool.collect() == (0, True)


@pytest.mark.parametrize("name", ["session", "records"])
def test_a_spool_that_lacks_a_file_is_refused_and_outlives_the_next_recording(spool, name):
    (spool.folder / name).unlink()
    (spool.folder / "gate").unlink()  # an empty lock, which comes and goes
    left = {file.name: file.read_bytes() for file in spool.folder.iterdir()}
    assert "lacks a file" in sgxperf("analyze", spool.trace, "--no-report", status=2).stderr
    [line] = run_scenario(spool.trace.parent, "usual").stderr.splitlines()
    assert "spool is damaged; this one goes to" in line
    assert {name: (spool.folder / name).read_bytes() for name in left} == left


@pytest.mark.parametrize(("record_type", "missing"), [(NEXT_SEGMENT, 1), (PAGING, 1), (255, 1)])
def test_a_wrong_type(spool, record_type, missing):
    spool.write(spool.records, spool.an_ecall, bytes([record_type]))
    assert spool.collect() == (missing, True)


def test_the_children_of_a_lost_call_go_to_its_parent(spool):
    start = spool.an_ecall
    ecall, ocall, done = struct.unpack_from("16s16s16s", spool.records.read_bytes(), start)
    unknown = ocall[:8] + bytes(8)
    # In the place of two ecalls, with two ocalls each.
    records = [ecall, unknown, ecall, done, done, *[ocall, done] * 3, done]
    spool.write(spool.records, start, b"".join(records))
    assert spool.collect() == (1, True)


def test_an_enclave_file_that_claims_an_impossible_size(spool):
    image = spool.folder / "images"
    magic = struct.pack("Q", 0x86A80294635D0E4C)
    for block in re.finditer(re.escape(magic), image.read_bytes()):
        spool.write(image, block.start() + 40, IMPOSSIBLE)
    assert spool.collect() == (0, False)


@pytest.mark.parametrize("change_ns", [1 << 50, -(1 << 54)], ids=["late", "before the boot"])
def test_a_wrong_time_does_not_spread(spool, change_ns):
    start = spool.an_ecall
    (head,) = struct.unpack_from("Q", spool.records.read_bytes(), start)
    spool.write(spool.records, start, struct.pack("Q", (head + (change_ns << 8)) % 2**64))
    assert spool.collect() == (0, True)
    assert value(spool.trace, "SELECT count(DISTINCT start_ns) FROM calls") > CALL_COUNT / 2


@pytest.mark.parametrize("count", [0, 2**32 - 1])
@pytest.mark.parametrize("offset", [FILE_LANE_COUNT_OFFSET, SHARED_LANE_COUNT_OFFSET])
def test_a_wrong_number_of_lanes(spool, offset, count):
    spool.write("session", offset, struct.pack("I", count))
    assert spool.collect() == (0, False)


@pytest.mark.parametrize("size_bytes", [1, (64 << 10) - 1, (16 << 30) + 1, 2**62, 2**64 - 1])
def test_an_impossible_window_does_not_make_a_recording_roll(spool, size_bytes):
    spool.write("session", KEEP_LAST_OFFSET, struct.pack("Q", size_bytes))
    assert spool.collect() == (0, True)
    assert "keep_last_bytes" not in meta(spool.trace)


@pytest.fixture(scope="module")
def rolling(tmp_path_factory):
    return RollingSpools(tmp_path_factory.mktemp("rolling"))


@pytest.mark.parametrize(
    ("size_bytes", "kept_bytes"),
    [(64 << 10, 64 << 10), (16 << 30, 16 << 30), (1, 128 << 10), (2**64 - 1, 128 << 10)],
)
def test_an_impossible_window_costs_no_call(rolling, tmp_path, size_bytes, kept_bytes):
    trace = shutil.copytree(rolling.folder / "rolling", tmp_path / "copy") / "trace.db"
    with open(f"{trace}.spool/session", "r+b") as session:  # noqa: PTH123
        os.pwrite(session.fileno(), struct.pack("Q", size_bytes), KEEP_LAST_OFFSET)
    unbegun = shutil.copytree(trace.parent, tmp_path / "unbegun") / "trace.db"
    with open_trace(trace) as opened:
        assert sum(map(len, opened.calls())) == len(rolling.starts_ns["rolling"])
        assert opened.lost_events == (size_bytes != kept_bytes)
    empty_trace(unbegun)  # only the first collector stores the size
    with open_trace(unbegun) as opened:
        assert opened.period.keep_last_bytes == kept_bytes


def snapshot_after(rolling, file, offset, content):
    """How many calls it lacks, and whether it says so."""
    trace = rolling.copy("rolling")
    with open(f"{trace}.spool/{file}", "r+b") as damaged:  # noqa: PTH123
        os.pwrite(damaged.fileno(), content, offset)
    with open_trace(rolling.collect(trace, as_snapshot=True)) as opened:
        missing = len(rolling.starts_ns["rolling"]) - sum(map(len, opened.calls()))
        return missing, bool(opened.lost_events)


@pytest.mark.parametrize("count", [0, 2**32 - 1])
@pytest.mark.parametrize("offset", [FILE_LANE_COUNT_OFFSET, SHARED_LANE_COUNT_OFFSET])
def test_a_wrong_number_of_lanes_while_the_program_runs(rolling, offset, count):
    assert snapshot_after(rolling, "session", offset, struct.pack("I", count)) == (0, False)


def test_a_snapshot_tells_of_a_hole_in_a_full_chunk(rolling):
    records = (rolling.folder / "rolling/trace.db.spool/records").read_bytes()
    links = range(8, len(records), CHUNK_BYTES)
    full = next(offset - 8 for offset in links if any(records[offset : offset + 8]))
    missing, is_told = snapshot_after(rolling, "records", full + CHUNK_BYTES // 2, bytes(4096))
    assert (missing > 0, is_told) == (True, True)


@pytest.mark.parametrize("number", range(4))
def test_rounds_of_the_rolling_fuzzer(rolling, number):
    rolling.check(input_of_round(rolling, number))


def test_an_impossible_number_of_lost_events(spool):
    spool.write("session", LOST_EVENTS_OFFSET, IMPOSSIBLE)
    assert spool.collect() == (0, True)


@pytest.mark.parametrize(
    ("entry_type", "offset"),
    [*((PROCESS_ENTRY, n) for n in (0, 8, 16, 36)), *((ENCLAVE_ENTRY, n) for n in (8, 16, 24, 32))],
)
def test_an_impossible_figure_in_the_catalog(spool, entry_type, offset):
    spool.write("catalog", spool.entry(entry_type) + offset, IMPOSSIBLE)
    assert spool.collect() == (0, True)


@pytest.mark.parametrize("damaged", ["page", "size"])
def test_a_page_outside_its_enclave(fuzzer, tmp_path, damaged):
    spool = Spool(fuzzer.folder / "pages", tmp_path)
    if damaged == "size":
        spool.write("catalog", spool.entry(ENCLAVE_ENTRY) + 16, struct.pack("Q", 1 << 60))
    else:
        chunks = chunks_of(spool.folder).values()
        touches = max((spool.offsets(chunk, PAGE_TOUCH) for chunk in chunks), key=len)
        spool.write("records", touches[0] + 12, IMPOSSIBLE[:4])
    assert spool.collect() == (0, True)


def test_a_path_that_has_lost_its_parent(spool):
    first_path = 128 + (4 << 14) + 2 * 64
    spool.write("methods-1", first_path, bytes(64))
    assert spool.collect() == (0, True)


@pytest.mark.parametrize("offset", [0, 8], ids=["magic", "start"])
def test_a_damaged_session_is_refused_and_kept(spool, offset):
    spool.write("session", offset, IMPOSSIBLE)
    with pytest.raises(InputError, match="is damaged") as raised, open_trace(spool.trace):
        pass
    assert "room" not in raised.value.hint
    assert spool.records.exists()


def damage_the_session(spool):
    spool.write("session", 0, IMPOSSIBLE)


def damage_the_trace(spool):
    spool.write(spool.trace, 100, IMPOSSIBLE)  # the first page of SQLite's schema


def overwrite_the_header_of_the_trace(spool):
    spool.write(spool.trace, 0, IMPOSSIBLE)


def give_the_trace_to_another_session(spool):
    with contextlib.closing(sqlite3.connect(spool.trace)) as database, database:
        database.execute("UPDATE meta SET value = 'another' WHERE key = 'session'")


@pytest.mark.parametrize(
    ("spoil", "status", "remedy"),
    [
        (damage_the_session, 3, "Copy it again"),
        (damage_the_trace, 3, "Copy it again"),
        (overwrite_the_header_of_the_trace, 3, "Copy it again"),
        (give_the_trace_to_another_session, 2, "Put that right"),
    ],
)
def test_the_exit_status_tells_damage_from_other_failures(fuzzer, tmp_path, spoil, status, remedy):
    # The collector's message holds this path, whose words must decide nothing.
    spool = Spool(fuzzer.folder / "methods", tmp_path / "damaged or malformed")
    spoil(spool)
    copy = shutil.copy(spool.trace, tmp_path)
    for paths in ([spool.trace], [spool.trace, copy]):
        update = [NATIVE / "sgxperf-collector", "update", *paths]
        assert subprocess.run(update, capture_output=True).returncode == status
    assert remedy in sgxperf("analyze", spool.trace, "--no-report", status=2).stderr
