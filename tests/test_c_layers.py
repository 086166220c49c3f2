"""The native parts' folders depend one way, and their modules form no circle.

A module is the files of one folder that share a stem, such as lane.c and lane.h. It uses another if
it includes its header, or if its object needs a symbol that the other's object defines.
"""

import graphlib
import re
import subprocess
from dataclasses import dataclass
from fnmatch import fnmatch

import pytest
from elftools.elf.elffile import ELFFile

from support.paths import ROOT

INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)
INTEL_LIBRARY = re.compile(r"libsgx_\w+")


@dataclass(frozen=True)
class Part:
    # The first is the top, and also where the compiler looks for headers.
    roots: tuple[str, ...]
    # Patterns of folders, relative to the top. A folder may use itself and those of earlier layers.
    layers: tuple[tuple[str, ...], ...]


PARTS = {
    "preload": Part(
        roots=("logger/preload", "wse"),
        layers=(("base",), ("record",), ("features/*", "wse"), ("runtimes/*",), (".",)),
    ),
    "collector": Part(
        roots=("logger/collector",),
        layers=(
            ("base",),
            ("spool",),
            ("symbols",),
            ("runtimes",),
            ("runtimes/*", "store"),
            (".",),
        ),
    ),
}


def files_of(part, tree):
    return [path for root in part.roots for path in sorted((tree / root).rglob("*.[chS]"))]


def module_of(path, part, tree):
    top = tree / part.roots[0]
    return path.relative_to(top if path.is_relative_to(top) else tree).with_suffix("")


def includes(part, tree):
    files = files_of(part, tree)
    for path in files:
        for name in INCLUDE.findall(path.read_text("utf-8")):
            places = [(folder / name).resolve() for folder in (path.parent, tree / part.roots[0])]
            header = next((place for place in places if place.exists()), None)
            if header in files:
                yield path, header


def links(part, tree):
    definers, needs = {}, []
    for path in (path for path in files_of(part, tree) if path.suffix != ".h"):
        with (tree / "build" / "objects" / f"{path.relative_to(tree)}.o").open("rb") as file:
            for symbol in ELFFile(file).get_section_by_name(".symtab").iter_symbols():
                if symbol["st_info"]["bind"] == "STB_LOCAL":
                    continue
                if symbol["st_shndx"] == "SHN_UNDEF":
                    needs.append((path, symbol.name))
                else:
                    definers[symbol.name] = path
    return [(path, definers[name]) for path, name in needs if name in definers]


def uses(part, tree):
    """Pairs of a module and another that it uses."""
    pairs = {
        (module_of(user, part, tree), module_of(used, part, tree))
        for user, used in [*includes(part, tree), *links(part, tree)]
    }
    return {(user, used) for user, used in pairs if user != used}


def layer_of(module, part):
    for depth, patterns in enumerate(part.layers):
        if any(fnmatch(str(module.parent), pattern) for pattern in patterns):
            return depth
    raise AssertionError(f"{module.parent} is in no layer: add it to PARTS")


def wrong_way_uses(part, tree):
    return {
        (str(user), str(used))
        for user, used in uses(part, tree)
        if layer_of(used, part) >= layer_of(user, part) and user.parent != used.parent
    }


def circle(part, tree):
    """The modules of one circle; empty if there is none."""
    sorter = graphlib.TopologicalSorter()
    for user, used in uses(part, tree):
        sorter.add(str(user), str(used))
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        return set(error.args[1])
    return set()


def folders_naming_intel(part, tree):
    return {
        str(module_of(path, part, tree).parent)
        for path in files_of(part, tree)
        if INTEL_LIBRARY.search(path.read_text("utf-8"))
    }


@pytest.mark.parametrize("part", PARTS.values(), ids=PARTS)
def test_folders_depend_one_way(part):
    layers_in_use = {layer_of(module, part) for pair in uses(part, ROOT) for module in pair}
    assert layers_in_use == set(range(len(part.layers)))
    assert wrong_way_uses(part, ROOT) == set()


@pytest.mark.parametrize("part", PARTS.values(), ids=PARTS)
def test_modules_form_no_circle(part):
    assert circle(part, ROOT) == set()


@pytest.mark.parametrize("part", PARTS.values(), ids=PARTS)
def test_only_intels_folder_names_its_libraries(part):
    assert folders_naming_intel(part, ROOT) == {"runtimes/intel"}


MADE_UP = Part(roots=("top",), layers=(("base",), ("features/*",), (".",)))
SOUND_FILES = {
    "base/low.h": "",
    "base/low.c": '#include "low.h"\nint low;',
    "base/other.h": '#include "low.h"',
    "features/a/a.h": "",
    "features/a/a.c": '#include "base/low.h"\nextern int low; int a(void) { return low; }',
    "features/b/b.c": "int b;",
    "main.c": '#include "features/a/a.h"\nint top;',
}


def made_up_tree(tree, changes):
    for name, text in (SOUND_FILES | changes).items():
        (tree / "top" / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / "top" / name).write_text(text + "\n")
    for source in (tree / "top").rglob("*.c"):
        target = tree / "build" / "objects" / f"{source.relative_to(tree)}.o"
        target.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(["cc", "-c", "-I", tree / "top", source, "-o", target], check=True)
    return tree.resolve()


def needing(symbol, beside=""):
    return f"{beside} extern int {symbol}; int *needs_{symbol} = &{symbol};"


@pytest.mark.parametrize(
    ("changes", "wrong_way", "in_circle"),
    [
        ({}, set(), set()),
        ({"base/other.h": '#include "features/a/a.h"'}, {("base/other", "features/a/a")}, set()),
        ({"features/b/b.c": '#include "../a/a.h"'}, {("features/b/b", "features/a/a")}, set()),
        ({"features/b/b.c": needing("top")}, {("features/b/b", "main")}, set()),
        ({"base/low.c": '#include "other.h"\nint low;'}, set(), {"base/low", "base/other"}),
        (
            {"base/x.c": needing("y", "int x;"), "base/y.c": needing("x", "int y;")},
            set(),
            {"base/x", "base/y"},
        ),
    ],
    ids=["sound", "include up", "include sideways", "link up", "include circle", "link circle"],
)
def test_the_checks_find_what_is_wrong_in_a_made_up_tree(tmp_path, changes, wrong_way, in_circle):
    tree = made_up_tree(tmp_path, changes)
    assert wrong_way_uses(MADE_UP, tree) == wrong_way
    assert circle(MADE_UP, tree) == in_circle


def test_a_stray_library_name_is_found_in_a_made_up_tree(tmp_path):
    tree = made_up_tree(tmp_path, {"features/b/b.c": 'const char *b = "libsgx_urts.so";'})
    assert folders_naming_intel(MADE_UP, tree) == {"features/b"}


def test_a_folder_without_a_layer_is_refused(tmp_path):
    tree = made_up_tree(tmp_path, {"stray/stray.c": needing("low")})
    with pytest.raises(AssertionError, match="stray is in no layer"):
        wrong_way_uses(MADE_UP, tree)
