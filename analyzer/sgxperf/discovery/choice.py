"""What the search for one file of one enclave has come to."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from sgxperf import units

NONE_FOUND = "no matching one was found near the program or its source"


@dataclass(frozen=True)
class Choice:
    path: Path | None = None
    twins: tuple[Path, ...] = ()  # they fit as well, and say the same
    # Without a path, why the likeliest candidate is not used, and then what would help.
    refusal: str = ""


def one_of(contents: Mapping[Path, object], remedy: str) -> Choice:
    """Of files that fit equally well, the first will do if they all say the same."""
    first, *others = contents
    if all(contents[other] == contents[first] for other in others):
        return Choice(first, tuple(others))
    names = units.listed(list(map(str, contents)))
    return Choice(refusal=f"{names} fit equally well, but differ. {remedy}")
