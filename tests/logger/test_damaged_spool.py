"""Damage to a spool costs what it covers and no more, and the trace says so."""

import contextlib
import re
import shutil
import sqlite3
import struct
import subprocess

import pytest

from fuzz.buffers import Spools
from fuzz.rounds import input_of_round
from sgxperf.errors import InputError
from sgxperf.trace.layout import read_layouts
from sgxperf.trace.page_touches import read_touches, read_windows
from sgxperf.trace.reading import open_trace
from support.paths import NATIVE, sgxperf
from support.recording import value
from support.spools import CALL_COUNT, LANE_COUNT_OFFSET, NEXT_SEGMENT, PAGING, RECORD_BYTES

ECALL, PAGE_TOUCH = 1, 26
PROCESS_ENTRY, ENCLAVE_ENTRY = 1, 2
LOST_EVENTS_OFFSET = 192
IMPOSSIBLE = b"\xff" * 8


@pytest.fixture(scope="module")
def fuzzer(tmp_path_factory):
    return Spools(tmp_path_factory.mktemp("seeds"))


class Spool:
    def __init__(self, seed, folder):
        self.trace = shutil.copytree(seed, folder / "copy") / "trace.db"
        self.folder = folder / "copy" / "trace.db.spool"
        self.lane = max(self.folder.glob("*.0"), key=lambda lane: len(self.offsets(lane, ECALL)))

    def offsets(self, lane, record_type):
        types = lane.read_bytes()[::RECORD_BYTES]
        return [RECORD_BYTES * n for n, found in enumerate(types) if found == record_type]

    @property
    def an_ecall(self):
        return self.offsets(self.lane, ECALL)[10]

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


def test_a_hole(spool):
    spool.write(spool.lane, spool.an_ecall, bytes(10 * RECORD_BYTES))
    assert spool.collect() == (6, True)
    # Nothing that follows is taken for a child of a call whose return was lost.
    assert value(spool.trace, "SELECT count(parent_id) FROM calls WHERE kind = 'ecall'") == 0


@pytest.mark.parametrize(("suffix", "missing"), [(".0", range(480, 510)), (".1", range(360, 390))])
def test_a_segment_that_is_cut_short(spool, suffix, missing):
    segment = spool.lane.with_suffix(suffix)
    segment.write_bytes(segment.read_bytes()[: 40 * RECORD_BYTES])
    missing_count, is_said = spool.collect()
    assert missing_count in missing
    assert is_said


def test_a_missing_first_segment(spool):
    spool.lane.unlink()
    assert spool.collect()[1]


@pytest.mark.parametrize(("record_type", "missing"), [(NEXT_SEGMENT, 1), (PAGING, 1), (255, 1)])
def test_a_wrong_type(spool, record_type, missing):
    spool.write(spool.lane, spool.an_ecall, bytes([record_type]))
    assert spool.collect() == (missing, True)


def test_the_children_of_a_lost_call_go_to_its_parent(spool):
    start = spool.an_ecall
    ecall, ocall, done = struct.unpack_from("16s16s16s", spool.lane.read_bytes(), start)
    unknown = ocall[:8] + bytes(8)
    # In the place of two ecalls, with two ocalls each.
    records = [ecall, unknown, ecall, done, done, *[ocall, done] * 3, done]
    spool.write(spool.lane, start, b"".join(records))
    assert spool.collect() == (1, True)


def test_an_enclave_file_that_claims_an_impossible_size(spool):
    (image,) = spool.folder.glob("image-*")
    magic = struct.pack("Q", 0x86A80294635D0E4C)
    for block in re.finditer(re.escape(magic), image.read_bytes()):
        spool.write(image, block.start() + 40, IMPOSSIBLE)
    assert spool.collect() == (0, False)


@pytest.mark.parametrize("change_ns", [1 << 50, -(1 << 54)], ids=["late", "before the boot"])
def test_a_wrong_time_does_not_spread(spool, change_ns):
    (head,) = struct.unpack_from("Q", spool.lane.read_bytes(), spool.an_ecall)
    spool.write(spool.lane, spool.an_ecall, struct.pack("Q", (head + (change_ns << 8)) % 2**64))
    assert spool.collect() == (0, True)
    assert value(spool.trace, "SELECT count(DISTINCT start_ns) FROM calls") > CALL_COUNT / 2


@pytest.mark.parametrize("count", [0, 2**32 - 1])
def test_a_wrong_number_of_lanes(spool, count):
    spool.write("session", LANE_COUNT_OFFSET, struct.pack("I", count))
    assert spool.collect() == (0, False)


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
        lane = max(spool.folder.glob("*.0"), key=lambda lane: len(spool.offsets(lane, PAGE_TOUCH)))
        spool.write(lane, spool.offsets(lane, PAGE_TOUCH)[0] + 12, IMPOSSIBLE[:4])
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
    assert spool.lane.exists()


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
