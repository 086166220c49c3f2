"""Works out which files make up a side."""

import glob
from collections.abc import Sequence
from pathlib import Path

from sgxperf.errors import InputError
from sgxperf.file_kinds import kind_of_file
from sgxperf.gate.baseline import MAX_RUNS


def is_baseline(path: Path) -> bool:
    if not path.is_file():
        # A pipe, as from <(git show main:baseline.json), can be read only once.
        return path.is_fifo()
    return kind_of_file(path) not in ("trace", "other")


def files_of(words: Sequence[str]) -> list[Path]:
    """One baseline, or traces. A word is a file, a folder of *.db files, or a glob."""
    files = [file for word in words for file in _expanded(word)]
    if len(files) > MAX_RUNS:
        raise InputError(f"{words[0]}: more than {MAX_RUNS} runs, the limit for a side")
    seen = set()
    for file in files:
        if len(files) > 1 and is_baseline(file):
            raise InputError(f"{file}: a baseline must be alone on its side", "Leave the rest out.")
        if file.resolve() in seen:
            raise InputError(
                f"{file}: given twice, which would hide the noise between runs",
                "Record the program again for each run.",
            )
        seen.add(file.resolve())
    return files


def _expanded(word: str) -> list[Path]:
    path = Path(word)
    if word and path.is_dir():
        files = sorted(file for file in path.glob("*.db") if file.is_file())
        hint = f"Record into it: sgxperf record -o {path / '1.db'} -- ./app"
        if not files:
            raise InputError(f"{path}: this folder holds no *.db trace", hint)
        return files
    if word and path.exists():
        return [path]
    # Path.glob takes no absolute pattern.
    if files := sorted(map(Path, glob.glob(word))):  # noqa: PTH207
        return files
    hint = "A side is a trace, a folder of traces, or a baseline from --write-baseline."
    raise InputError(f"{word or repr(word)}: no such file", hint)
