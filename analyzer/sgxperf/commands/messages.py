"""What commands say on stderr, so that stdout holds only the result."""

import os
import shlex
import sys
from collections.abc import Sequence

from sgxperf.errors import printable

Word = str | os.PathLike[str]


def say(message: str) -> None:
    # Python has no stream for a closed descriptor, and print would fall back on stdout.
    if sys.stdout:
        sys.stdout.flush()
    if sys.stderr:
        print(f"sgxperf: {printable(message)}", file=sys.stderr)


def typed(*words: Word) -> str:
    """As it would be typed into a shell."""
    return shlex.join(map(str, words))


def close(next_step: str, written: Sequence[Word] = (), state: str = "") -> None:
    """A command's last line: what it wrote or did, and what to run next.

    `next_step` can be pasted into a shell: any reason follows a #.
    """
    if written:
        state = f"wrote {' and '.join(map(typed, written))}"
    say(f"{state}. Next: {next_step}" if state else f"Next: {next_step}")
