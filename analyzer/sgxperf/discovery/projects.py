"""Decides where a program's project ends, so that a search takes no file of its neighbours."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

_BUILD_FILES = (
    *("Makefile", "makefile", "GNUmakefile", "CMakeLists.txt", "configure", "meson.build"),
    *("Cargo.toml", "WORKSPACE", "MODULE.bazel", "build.sh"),
)
# A folder with such a name is a part of the one above it.
_PARTS = {"bin", "build", "lib", "out", "debug", "release", "app", "host", "untrusted"}


def upwards(folder: Path) -> Iterator[Path]:
    yield folder
    while has_project_above(folder):
        yield (folder := folder.parent)


def has_project_above(folder: Path) -> bool:
    """Outside a repository, a project ends at its highest folder with a build file."""
    above = list(_unshared_above(folder))
    return bool(above) and (_is_part(folder) or any(map(_is_marked, above)))


def is_neighbour(folder: Path, enclave: Path | None, own: Collection[Path]) -> bool:
    """Whether it is the top of another project: one with a build file, or a twin of this one.

    `own` has the folders of this program's binaries and source.
    """
    if any(each.is_relative_to(folder) for each in own):
        return False
    if _is_marked(folder.parent) or has_project_above(folder.parent):
        return False
    own_steps = (step for each in own for step in (each, *each.parents))
    if any(step.parent == folder.parent and _is_part(step) for step in own_steps):
        return False
    if enclave and enclave.is_relative_to(folder.parent):
        inner = enclave.relative_to(folder.parent).parts[1:]
        if inner and os.path.lexists(folder.joinpath(*inner)):
            return True
    return _is_marked(folder)


def _is_part(folder: Path) -> bool:
    return folder.name.lower() in _PARTS


def _is_marked(folder: Path) -> bool:
    return any(os.path.lexists(folder / name) for name in (".git", *_BUILD_FILES))


def _unshared_above(folder: Path) -> Iterator[Path]:
    """They end at a repository's top, and at a folder in the home folder, in /tmp or in /opt."""
    home = os.environ.get("HOME")
    while len(folder.parts) > 3 and str(folder.parent) != home:
        if os.path.lexists(folder / ".git"):
            return
        yield (folder := folder.parent)
