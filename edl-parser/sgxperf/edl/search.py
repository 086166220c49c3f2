"""Finds the file that an import names."""

import filecmp
import os
from collections.abc import Iterable
from pathlib import Path

from sgxperf.edl.model import Location
from sgxperf.edl.source import Reader, error_at
from sgxperf.native import native_file

_OUR_EDL = "sgxperf_methods.edl"


def sdk_include_folder() -> Path | None:
    sdk = os.environ.get("SGX_SDK")
    return Path(sdk, "include") if sdk else None


def first_file(name: str, folders: Iterable[Path]) -> Path | None:
    spellings = (name, name.replace("\\", "/"))  # the second for a file written on Windows
    paths = (folder / spelling for folder in folders for spelling in spellings)
    # Path.is_file would raise for a name that is too long, or a folder that we may not read.
    return next(filter(os.path.isfile, paths), None)


class SearchPath:
    def __init__(self, entries: Iterable[str | os.PathLike[str]], top_file: Path) -> None:
        self._entries = [_folders(os.fspath(entry)) for entry in entries]
        self._top_folder = top_file.parent
        self.given = tuple(folder for entry in self._entries for folder in entry)

    def find(self, name: str, wanted_at: Location, reader: Reader) -> Path:
        """Warns when the choice is one that the enclave's build may have made differently."""
        nearby = [self._top_folder, Path(), wanted_at.file.parent]
        sdk = [folder] if (folder := sdk_include_folder()) else []
        for choices in (self._entries, [[folder] for folder in nearby], [sdk]):
            found = [path for folders in choices if (path := first_file(name, folders))]
            if not found:
                continue
            for rival in found[1:]:
                if not filecmp.cmp(found[0], rival, shallow=False):
                    reader.warn(
                        wanted_at,
                        f"using {found[0]}, but {rival} differs;"
                        " to choose, give one -I with the folders in order, joined by colons",
                    )
                    break
            return found[0]
        if name == _OUR_EDL:
            return native_file("include") / name

        searched = ", ".join(dict.fromkeys(map(str, [*self.given, *nearby, *sdk])))
        hint = "Pass its folder with -I, as the build does with --search-path."
        if name.startswith("sgx_") and not sdk:
            hint = "If it is the SDK's, set SGX_SDK, or pass the SDK's include folder with -I."
        raise error_at(wanted_at, f'cannot find "{name[:200]}" (searched {searched})', hint)


def _folders(entry: str) -> list[Path]:
    if ":" not in entry or os.path.isdir(entry):  # noqa: PTH112
        return [Path(entry)]
    return [Path(part) for part in entry.split(":") if part]
