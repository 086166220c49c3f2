"""Follows a file's imports and puts the functions in sgx_edger8r's order."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from sgxperf.edl.checks import check_interface
from sgxperf.edl.model import Function, Interface, Kind, Location
from sgxperf.edl.parser import Declaration, Import, ParsedFile, parse
from sgxperf.edl.predefined import MACROS
from sgxperf.edl.search import SearchPath
from sgxperf.edl.source import MAX_NESTING, Reader, error_at, quoted

# One for each file and function that an import brings along, at each level.
MAX_IMPORT_STEPS = 2_000_000

_NEEDS_PREPROCESSOR = {"#", "__LINE__", "__COUNTER__", *MACROS}


@dataclass(frozen=True)
class _Share:
    """The functions that one appearance of a file adds. A repeat has no `file`, and no `key`."""

    key: str
    declarations: tuple[Declaration, ...]
    file: ParsedFile | None = None


def load(
    path: str | os.PathLike[str], search_path: Iterable[str | os.PathLike[str]], reader: Reader
) -> tuple[Interface, dict[str, Declaration]]:
    """The interface, and where each of its functions is written."""
    top = Path(path)
    search = SearchPath(search_path, top)
    shares = _Importer(reader, search).shares(top, None, None)
    declarations = [declaration for share in shares for declaration in share.declarations]
    functions = [declaration.function for declaration in declarations]
    files = [share.file for share in shares if share.file]
    types = tuple(definition for file in files for definition in file.types)
    check_interface(top, functions, types, reader)
    interface = Interface(
        path=top,
        ecalls=_numbered(functions, "ecall"),
        ocalls=_numbered(functions, "ocall"),
        includes=tuple(dict.fromkeys(include for file in files for include in file.includes)),
        types=types,
        warnings=tuple(dict.fromkeys(reader.warnings)),
        files=tuple(reader.sources),
        search_path=search.given,
    )
    return interface, {declaration.function.name: declaration for declaration in declarations}


def _numbered(functions: list[Function], kind: Kind) -> tuple[Function, ...]:
    of_kind = (function for function in functions if function.kind == kind)
    return tuple(replace(function, index=index) for index, function in enumerate(of_kind))


class _Importer:
    def __init__(self, reader: Reader, search: SearchPath) -> None:
        self._reader = reader
        self._search = search
        self._parsed: dict[str, ParsedFile] = {}
        # Without this, a chain of diamonds would take exponential time.
        self._finished: dict[tuple[Path, tuple[str, ...] | None], list[_Share]] = {}
        self._chain: dict[str, Path] = {}
        self._steps = 0
        # sgx_edger8r tells declarations apart by content, not by place.
        self._content = cache(lambda item: (item.function.kind, item.function.declaration()))

    def shares(
        self, path: Path, names: tuple[str, ...] | None, asked_at: Location | None
    ) -> list[_Share]:
        """What importing `names` (None: everything) from a file yields, in order."""
        if (path, names) in self._finished:
            return self._finished[path, names]
        identity = os.path.realpath(path)
        if identity not in self._parsed:
            self._parsed[identity] = self._parse(path, asked_at)
        file = self._parsed[identity]

        own, missing = file.declarations, None
        if names is not None:
            wanted = set(names)
            own = [item for item in own if item.function.name in wanted]
            found = {item.function.name for item in own}
            missing = tuple(name for name in names if name not in found)
            if missing and not file.imports:
                raise error_at(
                    asked_at or path,
                    f"cannot import {quoted(missing[0])}: {path} does not declare it",
                    "Check the name, and import it from the file that declares it: sgx_edger8r"
                    " demands a name that a file lacks of every file that this one imports.",
                )

        shares = [_Share(Interface(path).prefix, tuple(own), file)]
        self._chain[identity] = path
        for statement in file.imports:
            # A named import overrides the lists of the imports below it.
            added = self.shares(
                self._locate(statement),
                statement.names if missing is None else missing,
                asked_at if missing else statement.location,
            )
            self._charge(shares, added, statement)
            self._join(shares, added)
        del self._chain[identity]
        self._finished[path, names] = shares
        return shares

    def _parse(self, path: Path, asked_at: Location | None) -> ParsedFile:
        source = self._reader.read(path, asked_at)
        words = [word for line in source.lines for word in line]
        if any(word.text in _NEEDS_PREPROCESSOR for word in words):
            # Few files need it, and it doubles the time.
            from sgxperf.edl.preprocessor import preprocess

            words = preprocess(source, self._reader, self._search.given)
        return parse(words, path)

    def _locate(self, statement: Import) -> Path:
        path = self._search.find(statement.file_name, statement.location, self._reader)
        identity = os.path.realpath(path)
        if identity in self._chain:
            cycle = [*list(self._chain.values())[list(self._chain).index(identity) :], path]
            raise error_at(
                statement.location,
                f"circular import: {' -> '.join(map(str, cycle))}",
                "Move what both files need into a third, and import that.",
            )
        if len(self._chain) >= MAX_NESTING:
            raise error_at(
                statement.location,
                f"imports are nested over {MAX_NESTING} deep",
                "Import the files from the top file instead.",
            )
        return path

    def _charge(self, shares: list[_Share], added: list[_Share], statement: Import) -> None:
        # Looking a file up costs as much as handling many functions.
        self._steps += 40 + len(shares) + sum(1 + len(share.declarations) for share in added)
        if self._steps > MAX_IMPORT_STEPS:
            raise error_at(
                statement.location,
                "the imports repeat one another too often to follow",
                "Import each file once, from the top file.",
            )

    def _join(self, shares: list[_Share], added: list[_Share]) -> None:
        """Files are told apart by base name. A repeat adds what its first appearance lacked.

        As in sgx_edger8r, all repeats share the empty key, so one that is passed up to the
        importing file is compared with the first repeat there, of whichever file.
        """
        first = {share.key: share for share in reversed(shares)}
        for share in added:
            if share.key in first:
                self._steps += len(first[share.key].declarations)
                known = set(map(self._content, first[share.key].declarations))
                new = (item for item in share.declarations if self._content(item) not in known)
                share = _Share("", tuple(new))
                if not share.declarations and "" in first:
                    continue
            first.setdefault(share.key, share)
            shares.append(share)
