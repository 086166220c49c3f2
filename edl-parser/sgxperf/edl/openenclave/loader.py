"""Follows a file's imports and puts the functions in oeedger8r's order."""

import os
import shutil
from collections.abc import Collection, Iterable
from pathlib import Path

from sgxperf.edl.checks import declared_again
from sgxperf.edl.loader import assembled, check_steps
from sgxperf.edl.model import Function, Interface, Location
from sgxperf.edl.openenclave.conditions import chosen_words
from sgxperf.edl.openenclave.parser import parse
from sgxperf.edl.parser import Import, ParsedFile
from sgxperf.edl.search import SdkFolders, SearchPath
from sgxperf.edl.source import Reader, Source, error_at, quoted
from sgxperf.errors import suggestion

_DEFAULT_SDK = Path("/opt/openenclave")
_SYSTEM_FILES = '"openenclave/'


def is_meant(top: Source) -> bool:
    """Whether a file imports or includes Open Enclave's own."""
    return any(word.text.startswith(_SYSTEM_FILES) for line in top.lines for word in line)


def load(
    top: Path,
    search_path: Iterable[str | os.PathLike[str]],
    reader: Reader,
    defines: Collection[str],
) -> Interface:
    reader.stop_joining_lines()
    search = SearchPath(search_path, top, _sdk_folders())
    importer = _Importer(reader, search, defines)
    functions = list(importer.functions(top, None).values())
    return assembled(top, functions, importer.files, reader, search, "openenclave")


def _sdk_folders() -> SdkFolders:
    """Those that Open Enclave's samples and CMake files pass to the generator."""
    generator = shutil.which("oeedger8r")
    sdk = Path(generator).parent.parent if generator else _DEFAULT_SDK
    include = Path(os.environ.get("OE_SDK") or sdk, "include")
    folders = [include, include / "openenclave/edl/sgx"]
    return SdkFolders(folders, "OE_SDK", ("openenclave/", "platform.edl"))


class _Importer:
    def __init__(self, reader: Reader, search: SearchPath, defines: Collection[str]) -> None:
        self.files: list[ParsedFile] = []
        self._reader, self._search, self._defines = reader, search, defines
        self._read: dict[str, dict[str, Function]] = {}
        self._open: dict[str, Path] = {}
        self._steps = 0

    def functions(self, path: Path, asked_at: Location | None) -> dict[str, Function]:
        """By name: the file's own, then those of each import, in the order that it lists them."""
        identity = os.path.realpath(path)
        if identity not in self._read:
            source = self._reader.read(path, asked_at)
            file = parse(list(chosen_words(source, self._defines)), path)
            self.files.append(file)
            functions: dict[str, Function] = {}
            _add(functions, (declaration.function for declaration in file.declarations))
            self._open[identity] = path
            for statement in file.imports:
                _add(functions, self._imported(statement))
            del self._open[identity]
            self._read[identity] = functions
        return self._read[identity]

    def _imported(self, statement: Import) -> list[Function]:
        place = statement.location
        path = self._search.locate(statement.file_name, place, self._reader, self._open)
        offered = self.functions(path, place)
        names = statement.names or offered
        self._steps += 40 + len(names)
        check_steps(self._steps, place)
        if missing := next((name for name in names if name not in offered), None):
            cause = f"cannot import {quoted(missing)}: {path} does not declare it"
            raise error_at(place, cause, suggestion(missing, offered, "Check the name."))
        return [offered[name] for name in names]


def _add(functions: dict[str, Function], added: Iterable[Function]) -> None:
    for function in added:
        if (first := functions.setdefault(function.name, function)) is not function:
            raise declared_again(function, first)
