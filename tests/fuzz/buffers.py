"""Fuzzers of what the logger leaves for others to read: a spool, and a file of counters."""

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
from support.recording import started_scenario, value
from support.spools import CALL_COUNT, METHODS, RECORD_BYTES, abandoned_recording
from support.working_set import ESTIMATOR


class Spools:
    """An input is a seed's name, then a number for the dice of each damage."""

    def __init__(self, folder):
        self.folder, self.seeds = folder, [b"methods", b"pages", b"stacks"]
        self.collector = os.environ.get("SGXPERF_TEST_COLLECTOR", NATIVE / "sgxperf-collector")
        abandoned_recording(folder / "methods", METHODS)
        abandoned_recording(folder / "pages", ESTIMATOR)
        abandoned_recording(folder / "stacks", WITH_STACKS)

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
        after = before[:start] + damaged_bytes(before[start:], dice, 64)
        file.write_bytes(after)
        places = range(start, min(start + 8192, len(after)), RECORD_BYTES)
        return sum(before[i : i + RECORD_BYTES] != after[i : i + RECORD_BYTES] for i in places)

    def check(self, data):
        name, *throws = data.decode().split()
        shutil.rmtree(self.folder / "fuzzed", ignore_errors=True)
        trace = shutil.copytree(self.folder / name, self.folder / "fuzzed") / "trace.db"
        spool = Path(f"{trace}.spool")
        overwritten = sum(self._damage(spool, random.Random(int(throw))) for throw in throws)
        # The gate is only a lock, and the collector removes it where there is no session.
        files = set(spool.iterdir()) - {spool / "gate"}
        result = subprocess.run(
            ["prlimit", "--cpu=10", self.collector, "update", trace],
            capture_output=True,
            text=True,
            errors="replace",
            env={"PATH": os.environ["PATH"], "ASAN_OPTIONS": "hard_rss_limit_mb=1000"},
        )
        if result.returncode in (2, 3):
            assert files <= set(spool.iterdir()), "it refused, and files are gone"
            assert command("analyze", trace, "--no-report") is None
            return False
        assert (result.returncode, result.stderr) == (0, ""), result.stderr[:3000]
        printed = command("analyze", trace, "--format", "json")
        assert printed, "the collector wrote a trace that cannot be read"
        if not json.loads(printed)["lost_events"]:
            stored = value(trace, "SELECT count(*) FROM calls")
            assert stored >= CALL_COUNT - overwritten, "calls were lost without a word"
        return True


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
