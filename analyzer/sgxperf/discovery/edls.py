"""Chooses each enclave's EDL, and the folders that its imports need."""

import contextlib
import itertools
import os
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from sgxperf.discovery.choice import NONE_FOUND, Choice, one_of
from sgxperf.discovery.neighbourhood import Neighbourhood, Ring
from sgxperf.edl import Interface, load_interface
from sgxperf.edl.search import MissingImport, first_file
from sgxperf.errors import InputError
from sgxperf.file_names import from_here
from sgxperf.trace.edl_binding import Evidence, Matcher
from sgxperf.trace.model import Image
from sgxperf.trace.reading import Trace

ENDING = ".edl"
_MOST_READINGS = 60  # for each enclave; one takes some tens of milliseconds
_MOST_COPIES = 3  # of one imported file


class _Fit(NamedTuple):
    interface: Interface
    evidence: Evidence
    depth: int


class EdlFinder:
    """`search_path` grows by the folders that the chosen files need."""

    def __init__(
        self, trace: Trace, near: Neighbourhood, search_path: Sequence[str], defines: Sequence[str]
    ) -> None:
        self.search_path = list(search_path)
        self._trace, self._near, self._defines = trace, near, defines
        self._matcher = Matcher(trace)
        self._readings_left = 0

    def choose(self, image: Image) -> Choice:
        self._readings_left = _MOST_READINGS
        refusals: list[str] = []
        for ring in self._near.rings(image, ENDING):
            # One that is out of date must not be replaced by another project's of the same name.
            if refusals and image.interface and not ring.is_own:
                break
            # Why a distant file of any name does not fit is of no use to the user.
            told = refusals if image.interface or ring.is_own else []
            if fits := list(self._fits(image, ring, told)):
                return self._best(fits)
        return Choice(refusal=next(iter(refusals), f"{NONE_FOUND}. Name it with --edl."))

    def _fits(self, image: Image, ring: Ring, refusals: list[str]) -> Iterator[_Fit]:
        """The host's symbols give the EDL's name. Without them, any file may be the one."""
        for path, depth in ring.depths.items():
            if image.interface not in (None, Interface(path).prefix):
                continue
            for reading in self._readings(image, from_here(path), self.search_path):
                if isinstance(reading, InputError):
                    refusals.append(f"{reading}. {reading.hint or ''}".rstrip())
                elif conflict := next(self._matcher.conflicts(reading, image), None):
                    refusals.append(f"{conflict}. If it has changed, build the program again.")
                else:
                    yield _Fit(reading, self._matcher.evidence(reading, image), depth)
                    break

    def _best(self, fits: list[_Fit]) -> Choice:
        def rank(fit: _Fit) -> tuple[int, int]:
            return -fit.evidence, fit.depth

        first = min(fits, key=rank)
        best = first.interface
        if first.evidence == Evidence.SHAPE:
            doubt = f"{best.path} may fit, but the binaries lack the names to confirm it"
            return Choice(refusal=f"{doubt}. If it is the one, name it with --edl.")
        rivals = (fit.interface for fit in fits if rank(fit) == rank(first))
        choice = one_of({each.path: _declarations(each) for each in rivals}, "Name one with --edl.")
        if choice.path:
            known = {Path(part) for each in self.search_path for part in (each, *each.split(":"))}
            self.search_path += [str(folder) for folder in best.search_path if folder not in known]
        return choice

    def _readings(
        self, image: Image, path: Path, search_path: Sequence[str]
    ) -> Iterator[Interface | InputError]:
        """One for each way to supply the imports that the EDL reader does not find by itself."""
        if self._readings_left == 0:
            return
        self._readings_left -= 1
        dialect = self._trace.runtime.edl_dialect
        try:
            yield load_interface(path, search_path, dialect=dialect, defines=self._defines)
        except MissingImport as error:
            folders = itertools.islice(self._folders_with(error.name, image, path), _MOST_COPIES)
            folder = None
            for folder in folders:
                yield from self._readings(image, path, [*search_path, str(from_here(folder))])
            if folder is None:
                yield error
        except InputError as error:
            yield error
        except OSError as error:
            yield InputError(f"{error.filename or path}: {error.strerror}")

    def _folders_with(self, name: str, image: Image, importer: Path) -> Iterator[Path]:
        """The program's own folders come before the SDK's, and those before other projects'."""
        parts = Path(name.replace("\\", "/")).parts
        sdk_folders = (each for each in self._sdk_folders() if first_file(name, [each]))
        for ring in self._near.rings(image, ENDING, [importer]):
            if not ring.is_own:
                yield from sdk_folders
            for path in ring.depths:
                if parts and len(path.parts) > len(parts) and path.parts[-len(parts) :] == parts:
                    yield path.parents[len(parts) - 1]

    def _sdk_folders(self) -> Iterator[Path]:
        """In simulation mode, a program loads the runtime from the SDK that it was built with."""
        from sgxperf.doctor.program import libraries_of

        runtime = self._trace.runtime
        programs = (p.executable for p in self._trace.processes.values() if p.runtime)
        if program := next(filter(None, programs), None):
            with contextlib.suppress(OSError, subprocess.SubprocessError):
                for library, file in libraries_of(Path(program)):
                    if library.startswith(tuple(runtime.libraries)):
                        yield Path(os.path.realpath(file)).parent.parent / "include"
        yield from (Path(folder, "include") for folder in runtime.usual_folders)


def _declarations(interface: Interface) -> list[str]:
    return [function.declaration() for function in (*interface.ecalls, *interface.ocalls)]
