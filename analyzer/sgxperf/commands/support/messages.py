"""What commands say on stderr, so that stdout holds only the result."""

import os
import shlex
import sys
from collections.abc import Sequence

from sgxperf.errors import printable

Word = str | os.PathLike[str]


def say(message: str) -> None:
    sys.stdout.flush()
    tell(printable(message))


def tell(message: str, hint: str | None = None) -> None:
    """A stderr that cannot be written must not change how a command ends."""
    try:
        print(f"sgxperf: {message}" + (f"\n  {hint}" if hint else ""), file=sys.stderr, flush=True)
    except OSError:
        silence(sys.stderr.fileno())


def silence(descriptor: int) -> None:
    """Python would fail again on what is left unwritten, when it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def typed(*words: Word) -> str:
    """As it would be typed into a shell."""
    return shlex.join(map(str, words))


def close(next_step: str, written: Sequence[Word] = (), state: str = "") -> None:
    """A command's last line: what it wrote or did, and what to run next.

    `next_step` can be pasted into a shell: any reason follows a #.
    """
    if written:
        *others, last = map(typed, written)
        state = f"wrote {', '.join(others)} and {last}" if others else f"wrote {last}"
    say(f"{state}. Next: {next_step}" if state else f"Next: {next_step}")
