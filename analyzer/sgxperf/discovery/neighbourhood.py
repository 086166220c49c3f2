"""Lists the files near an enclave, the nearest first, with a bound on the work."""

import contextlib
import itertools
import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from sgxperf.discovery.copies import counterpart
from sgxperf.discovery.projects import has_project_above, is_neighbour, upwards
from sgxperf.trace.model import Image
from sgxperf.trace.reading import Trace
from sgxperf.trace.source_files import ecall_source_files

_LEVELS_UP = 3
_LEVELS_DOWN = 4
_MOST_SOURCE_FOLDERS = 100  # of those that a trace names; many may be gone
_MOST_STARTS = 16
# For each ring. Together they keep a search of the home folder to a fraction of a second.
_MOST_FOLDERS = 1000
_MOST_ENTRIES = 30_000
_SKIPPED = {"CMakeFiles", "node_modules", "__pycache__", "site-packages"}
_KERNELS_OWN = {Path("/proc"), Path("/sys"), Path("/dev"), Path("/run")}
_CMAKE_CACHE = "CMakeCache.txt"
_CMAKE_SOURCE = re.compile(rb"^CMAKE_HOME_DIRECTORY:\w+=(/.*)$", re.MULTILINE)
_MOST_CACHE_BYTES = 4 << 20


class Ring(NamedTuple):
    """The files that one more step of the search reaches."""

    depths: dict[Path, int]  # how many folders lie between each and where the step began
    is_own: bool  # it began in a folder of this program, and not in one that others may share


class _Listing(NamedTuple):
    files: list[Path]
    folders: list[Path]
    entry_count: int


class Neighbourhood:
    """Only files with one of the `endings` are noted. Links to folders are not followed."""

    def __init__(self, trace: Trace, endings: Iterable[str]) -> None:
        self._trace, self._endings = trace, tuple(endings)
        self._ecall_sources = ecall_source_files(trace)
        self._listings: dict[Path, _Listing] = {}

    def rings(self, image: Image, ending: str, beside: Sequence[Path] = ()) -> Iterator[Ring]:
        """From the enclave's source and the files in `beside`, then from the binaries and the
        host's source, then from the folders above all those, and last from the current one.

        A copied project is searched before the one in which it was built.
        """
        trace = self._trace
        programs = [image.path, *(each.executable for each in trace.processes.values())]
        binaries = _folders_of(_one_in_each_folder(programs))
        inside = _one_in_each_folder(self._ecall_sources[image.id])
        callers = _one_in_each_folder(site.file for site in trace.call_sites.values())
        outside = [*_cmake_lists(binaries), *callers]
        tops = [top for folder in binaries for top in upwards(folder)]
        copied = {file: counterpart(file, tops, [*inside, *outside]) for file in inside + outside}

        def steps_from(place: Callable[[Path], Path]) -> list[list[Path]]:
            sources = _folders_of([*_one_in_each_folder(beside), *map(place, inside)])
            return _with_steps_up(sources, [*binaries, *_folders_of(map(place, outside))])

        steps = steps_from(copied.__getitem__)
        if any(copy != file for file, copy in copied.items()):
            steps += steps_from(lambda file: file)
        own = [*binaries, *_folders_of([*copied.values(), *_one_in_each_folder(beside)])]
        enclave = next(iter(_one_in_each_folder([image.path])), None)
        seen: set[Path] = set()
        for number, starts in enumerate([*steps, [Path.cwd()]]):
            # The folder in which a wider step begins may hold other projects too.
            inner = (each for start in starts for each in self._listed(start).folders)
            others = {each for each in inner if number >= 2 and is_neighbour(each, enclave, own)}
            files = self._beneath(starts, others)
            new = {p: n for p, n in files if p not in seen and p.suffix.lower() == ending}
            seen.update(new)
            yield Ring(new, is_own=number < 2)

    def files_in(self, folder: Path) -> list[Path]:
        return self._listed(folder).files

    def _beneath(self, starts: Iterable[Path], left_out: set[Path]) -> Iterator[tuple[Path, int]]:
        waiting = deque((folder, 0) for folder in starts)
        visited: set[Path] = set()
        entry_count = 0
        while waiting and len(visited) < _MOST_FOLDERS and entry_count < _MOST_ENTRIES:
            folder, depth = waiting.popleft()
            if folder in visited or folder in left_out:
                continue
            visited.add(folder)
            listing = self._listed(folder)
            entry_count += listing.entry_count
            yield from ((file, depth) for file in listing.files)
            if depth < _LEVELS_DOWN:
                waiting.extend((inner, depth + 1) for inner in listing.folders)

    def _listed(self, folder: Path) -> _Listing:
        if folder not in self._listings:
            self._listings[folder] = _list(folder, self._endings)
        return self._listings[folder]


def _list(folder: Path, endings: tuple[str, ...]) -> _Listing:
    entries: list[os.DirEntry[str]] = []
    with contextlib.suppress(OSError), os.scandir(folder) as scan:
        entries.extend(itertools.islice(scan, _MOST_ENTRIES))
    files, folders = [], []
    for entry in entries:
        if entry.name.startswith(".") or entry.name in _SKIPPED:
            continue
        with contextlib.suppress(OSError):
            if entry.is_dir(follow_symlinks=False):
                folders.append(entry.name)
            # Only regular files, because opening a pipe would wait for ever.
            elif entry.name.lower().endswith(endings) and entry.is_file():
                files.append(folder / entry.name)
    inner = (folder / name for name in sorted(folders)[:_MOST_FOLDERS])
    return _Listing(sorted(files), [p for p in inner if p not in _KERNELS_OWN], len(entries))


def _one_in_each_folder(files: Iterable[str | Path | None]) -> list[Path]:
    """Each with its folder's real path."""
    names = {Path(file).parent: Path(file).name for file in dict.fromkeys(files) if file}
    first = itertools.islice(names.items(), _MOST_SOURCE_FOLDERS)
    return [Path(os.path.realpath(folder), name) for folder, name in first]


def _folders_of(files: Iterable[Path]) -> list[Path]:
    folders = filter(os.path.isdir, dict.fromkeys(file.parent for file in files))
    return list(itertools.islice(folders, _MOST_STARTS))


def _with_steps_up(first: list[Path], second: list[Path]) -> list[list[Path]]:
    steps, above = [first, second], first + second
    for _ in range(_LEVELS_UP):
        above = [folder.parent for folder in above if has_project_above(folder)]
        steps.append(above)
    return steps


def _cmake_lists(binaries: Iterable[Path]) -> list[Path]:
    """A build folder names its source even if the program has no debug information."""
    projects = []
    for folder in {above for each in binaries for above in [each, *each.parents][: _LEVELS_UP + 1]}:
        with contextlib.suppress(OSError):
            if (folder / _CMAKE_CACHE).is_file():
                with (folder / _CMAKE_CACHE).open("rb") as cache:
                    projects += _CMAKE_SOURCE.findall(cache.read(_MOST_CACHE_BYTES))
    return _one_in_each_folder(Path(os.fsdecode(p), "CMakeLists.txt") for p in sorted(projects))
