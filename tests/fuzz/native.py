"""Seeds and runs the libFuzzer programs, image.c, legacy.c and pages.c."""

import contextlib
import shutil
import sqlite3
import subprocess

from fuzz.traces import write_synthetic
from support.programs import build_example


def _seed_images(corpus):
    enclave = shutil.copy(build_example("permissive").enclave, corpus / "enclave")
    subprocess.run(["strip", enclave, "-o", corpus / "stripped"], check=True)


def _seed_pages(corpus):
    """Only the calls, on pages so small that their tree has more than one level."""
    with contextlib.closing(sqlite3.connect(write_synthetic(corpus / "calls"))) as database:
        query = "SELECT type, name FROM sqlite_master WHERE sql NOT NULL AND name != 'call_records'"
        for kind, name in database.execute(query).fetchall():
            database.execute(f"DROP {kind} IF EXISTS {name}")
        database.executescript("PRAGMA page_size = 512; VACUUM")


def _seed_legacy(corpus):
    settings = 'CountAEX=true\nTraceAEX = "TRUE"\r\nTracePaging=true\n[section]\nBenchmode=true\n'
    (corpus / "short").write_text(settings)
    (corpus / "past-the-limit").write_text("; a remark\n" * 1485 + settings)


TARGETS = {"image": _seed_images, "legacy": _seed_legacy, "pages": _seed_pages}


def run_libfuzzer(build, name, folder, *options, **process_options):
    (folder / "corpus").mkdir(exist_ok=True)
    TARGETS[name](folder / "corpus")
    limits = ["-timeout=60", "-rss_limit_mb=1024", "-artifact_prefix=fault-"]
    command = [build / f"fuzz-{name}", "corpus", *limits, "-verbosity=0", "-print_final_stats=1"]
    return subprocess.run([*command, *options], cwd=folder, **process_options)
