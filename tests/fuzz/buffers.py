"""Fuzzers of what the logger leaves for others to read: a spool, and a file of counters."""

import fcntl
import json
import os
import random
import shutil
import subprocess
from pathlib import Path

from rich.console import Console

from fuzz.judge import command
from fuzz.mutations import damaged_bytes
from sgxperf.monitor.counter_file import FILE_PREFIX
from sgxperf.monitor.exposition import render_exposition
from sgxperf.monitor.rates import rates_between
from sgxperf.monitor.settings import Settings
from sgxperf.monitor.sources import Sources
from sgxperf.render.terminal.top import top_screen
from support.monitoring import counting_in
from support.paths import NATIVE
from support.recorded_stacks import WITH_STACKS
from support.recording import meta, rows, started_scenario, value
from support.spools import (
    CALL_COUNT,
    KEEP_LAST_OFFSET,
    METHODS,
    RECORD_BYTES,
    SHARED_LANE_COUNT_OFFSET,
    abandoned_recording,
)
from support.working_set import ESTIMATOR

ROLLING = {"SGXPERF_KEEP_LAST": "128K"}
SETTINGS_OFFSETS = (192, KEEP_LAST_OFFSET // 64 * 64, SHARED_LANE_COUNT_OFFSET // 64 * 64)


class Spools:
    """An input is a seed's name, then a number for the dice of each damage."""

    RECORDINGS = (("methods", METHODS), ("pages", ESTIMATOR), ("stacks", WITH_STACKS))
    ROUNDS = 600

    def __init__(self, folder):
        self.folder, self.seeds = folder, [name.encode() for name, _ in self.RECORDINGS]
        self.collector = os.environ.get("SGXPERF_TEST_COLLECTOR", NATIVE / "sgxperf-collector")
        for name, settings in self.RECORDINGS:
            abandoned_recording(folder / name, settings, rounds=self.ROUNDS)

    def mutate(self, data, dice):
        return data + b" %d" % dice.getrandbits(32)

    def _damage(self, spool, dice):
        """Returns how many records it overwrote; those cannot be missed."""
        files = sorted(file for file in spool.iterdir() if file.stat().st_size)
        file = dice.choice([*files, *(f for f in files if f.name[0] in "rc")])
        before = file.read_bytes()
        if dice.random() < 0.02:
            file.unlink()
            return 0
        # Most of a file is unused, so the damage goes near something that is not zero.
        start = dice.choice(
            [i for i in range(0, len(before), 64) if any(before[i : i + 64])] or [0]
        )
        if file.name == "session" and dice.random() < 0.5:  # or a setting that was zero
            start = dice.choice(SETTINGS_OFFSETS)
        after = before[:start] + damaged_bytes(before[start:], dice, 64)
        file.write_bytes(after)
        places = range(start, min(start + 8192, len(after)), RECORD_BYTES)
        return sum(before[i : i + RECORD_BYTES] != after[i : i + RECORD_BYTES] for i in places)

    def copy(self, name):
        shutil.rmtree(self.folder / "fuzzed", ignore_errors=True)
        return shutil.copytree(self.folder / name, self.folder / "fuzzed") / "trace.db"

    def collect(self, trace, as_snapshot):
        """Gives the trace that the collector wrote, or None if it refused."""
        spool, written = Path(f"{trace}.spool"), trace.with_name("new.db") if as_snapshot else trace
        # The gate is only a lock, and the collector removes it where there is no session.
        files = set(spool.iterdir()) - {spool / "gate"}
        words = ["snapshot", trace, written] if as_snapshot else ["update", trace]
        with (spool / "writers").open("a") as writers:
            if as_snapshot:  # as a program that still runs does
                fcntl.flock(writers, fcntl.LOCK_SH)
            result = subprocess.run(
                ["prlimit", "--cpu=10", self.collector, *words],
                capture_output=True,
                text=True,
                errors="replace",
                env={"PATH": os.environ["PATH"], "ASAN_OPTIONS": "hard_rss_limit_mb=1000"},
            )
        if result.returncode in (2, 3):
            assert files <= set(spool.iterdir()), "it refused, and files are gone"
            assert command("analyze", trace, "--no-report") is None, result.stderr
            return None
        assert (result.returncode, result.stderr) == (0, ""), result.stderr[:3000]
        return written

    def _takes_snapshot(self, throws):
        return False

    def _calls_due(self, name, trace):
        return CALL_COUNT

    def check(self, data):
        name, *throws = data.decode().split()
        trace = self.copy(name)
        spool = Path(f"{trace}.spool")
        overwritten = sum(self._damage(spool, random.Random(int(throw))) for throw in throws)
        if not (trace := self.collect(trace, self._takes_snapshot(throws))):
            return False
        printed = command("analyze", trace, "--format", "json")
        assert printed, "the collector wrote a trace that cannot be read"
        if not json.loads(printed)["lost_events"]:
            stored = value(trace, "SELECT count(*) FROM calls")
            due = self._calls_due(name, trace) - overwritten
            assert stored >= due, "calls were lost without a word"
        return True


class RollingSpools(Spools):
    """Windows that have dropped their first chunks. Half of the inputs become snapshots."""

    RECORDINGS = (("rolling", ROLLING), ("rolling-stacks", ROLLING | WITH_STACKS))
    ROUNDS = 3000

    def __init__(self, folder):
        super().__init__(folder)
        self.starts_ns = {}
        for name, _ in self.RECORDINGS:
            trace = self.collect(self.copy(name), as_snapshot=False)
            assert "window_start_ns" in meta(trace)
            self.starts_ns[name] = [ns for (ns,) in rows(trace, "SELECT start_ns FROM calls")]
            assert self.starts_ns[name]

    def _takes_snapshot(self, throws):
        return sum(map(int, throws)) % 2 == 1

    def _calls_due(self, name, trace):
        """All those of the period that the trace says that it covers."""
        start_ns = meta(trace).get("window_start_ns", 0)
        return sum(ns >= start_ns for ns in self.starts_ns[name])


class Counters:
    def __init__(self, folder):
        self.folder = folder
        with started_scenario(folder, "many_then_meet", 0, env=counting_in(folder)):
            (file,) = folder.glob(f"{FILE_PREFIX}*")
            self.seeds = [file.read_bytes()[:4096]]
        for file in folder.glob(f"{FILE_PREFIX}*"):
            file.unlink()

    def mutate(self, data, dice):
        return damaged_bytes(data, dice, dice.choice([64, 3072]))

    def check(self, data):
        sources = Sources(Settings(("calls",), self.folder, by_pid=len(data) % 2 == 0))
        before = sources.snapshot()
        sound, fuzzed = self.folder / f"{FILE_PREFIX}1", self.folder / f"{FILE_PREFIX}2"
        try:
            sound.write_bytes(self.seeds[0])
            fuzzed.write_bytes(data)
            after = sources.snapshot()
            assert b'name="ecall_tick"' in render_exposition(sources.snapshot())
        finally:
            sound.unlink()
            fuzzed.unlink()
        console = Console(width=100, color_system=None)
        with console.capture() as screen:
            console.print(top_screen(rates_between(before, after), 100, 40))
        assert b"\x1b" not in screen.get().encode()
        return not after.problems["call_files"]
