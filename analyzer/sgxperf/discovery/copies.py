"""Finds a program's source in a project that was copied or moved after it was built.

The debug information and CMake's cache still name the tree in which it was built.
"""

import os
from collections.abc import Collection, Sequence
from pathlib import Path


def counterpart(file: Path, tops: Sequence[Path], recorded: Collection[Path]) -> Path:
    """The file with the longest same ending below the first of `tops` that has any.

    That is `file` itself where nothing was copied. Another of the `recorded` files is no copy,
    as when the host and the enclave each have a main.c.
    """
    endings = [Path(*file.parts[start:]) for start in range(1, len(file.parts))]
    for top in tops:
        for ending in endings:
            path = top / ending
            if path == file or (path not in recorded and os.path.isfile(path)):  # noqa: PTH113
                return path
    return file
