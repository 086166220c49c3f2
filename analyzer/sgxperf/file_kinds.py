"""Tells sgxperf's own files apart by how they begin."""

from pathlib import Path
from typing import Literal

from sgxperf.text_files import start_of

SQLITE_MAGIC = b"SQLite format 3\0"
BASELINE_FORMAT = "sgxperf-baseline"
BENCH_FORMAT = "sgxperf-bench"

FileKind = Literal["trace", "baseline", "bench result", "other JSON", "other"]


def kind_of_file(path: Path) -> FileKind:
    start = start_of(path)
    if start.startswith(SQLITE_MAGIC.decode()):
        return "trace"
    if f'"{BASELINE_FORMAT}"' in start:
        return "baseline"
    if f'"{BENCH_FORMAT}"' in start:
        return "bench result"
    return "other JSON" if path.suffix.lower() == ".json" or start.lstrip()[:1] == "{" else "other"
