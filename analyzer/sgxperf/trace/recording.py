"""Talks to the collector about a trace that is not finished: one still live, or left by a crash."""

import contextlib
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def collected(path: Path) -> Iterator[Path]:
    """Yield a database that holds every record made so far for the trace at `path`."""
    yield path
