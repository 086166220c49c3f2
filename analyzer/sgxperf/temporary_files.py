"""Temporary folders that a signal does not leave behind."""

import contextlib
import os
import secrets
import shutil
import signal
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)

# Each has the pid that it belongs to, because a forked child inherits this list.
_clean_ups: list[tuple[int, Callable[[], object]]] = []


def _clean_up_and_end(number: int, _frame: object) -> None:
    try:
        for pid, clean_up in reversed(_clean_ups):
            if pid == os.getpid():
                clean_up()
    finally:
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)


def _replace_handlers(old: object, new: signal.Handlers | Callable[[int, object], None]) -> None:
    with contextlib.suppress(ValueError):  # only the main thread may
        for number in _SIGNALS:
            if signal.getsignal(number) is old:
                signal.signal(number, new)


@contextlib.contextmanager
def finally_or_on_signal(clean_up: Callable[[], object]) -> Iterator[None]:
    """Calls `clean_up` when the block ends, or before a signal ends the process in it.

    A signal that the program ignores or handles itself is left alone. The first block is protected
    only if it begins on the main thread.
    """
    entry = (os.getpid(), clean_up)
    _clean_ups.append(entry)
    try:
        _replace_handlers(signal.SIG_DFL, _clean_up_and_end)
        yield
    finally:
        if entry[0] == os.getpid():
            clean_up()
        _clean_ups.remove(entry)
        if not _clean_ups:
            _replace_handlers(_clean_up_and_end, signal.SIG_DFL)


@contextlib.contextmanager
def temporary_folder(parent: Path | None = None) -> Iterator[Path]:
    """A folder of the user's own: hidden in `parent`, or else in $TMPDIR."""
    # It is named before it is made, so that there is no moment at which a signal would miss it.
    name = f"sgxperf-{secrets.token_hex(8)}"
    folder = parent / f".{name}.tmp" if parent else Path(tempfile.gettempdir(), name)
    with finally_or_on_signal(lambda: shutil.rmtree(folder, ignore_errors=True)):
        folder.mkdir(0o700)
        yield folder
