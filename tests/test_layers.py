"""Each layer depends only on those below it, and keeps to its own job."""

import ast

import pytest
from elftools.elf.elffile import ELFFile

from support.paths import ROOT

# A package may import those on later lines.
LAYERS = [
    {"commands", "api"},
    {"render"},
    {"monitor", "bench"},
    {"gate", "doctor"},
    {"rules"},
    {"analysis"},
    {"trace", "edl"},
    {"text_files"},
    {"native"},
    {"errors"},
]
PRINTING = {"print", "sys.stdout", "sys.stderr"}
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer}
PACKAGES = (ROOT / "analyzer" / "sgxperf", ROOT / "edl-parser" / "sgxperf")


def imports_in(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path}: a relative import would escape this check"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


# Each file's top-level package or module, its name, and something that it imports.
IMPORTS = [
    (path.relative_to(folder).parts[0].removesuffix(".py"), path.name, name)
    for folder in PACKAGES
    for path in folder.rglob("*.py")
    if path != folder / "__init__.py"
    for name in imports_in(path)
]


def test_imports_run_one_way():
    ours = {
        (package, file, name.split(".")[1])
        for package, file, name in IMPORTS
        if name.startswith("sgxperf.")
    }
    assert {package for package, _, _ in IMPORTS} == set(DEPTH)
    assert not {
        (package, file, other)
        for package, file, other in ours
        if other != package and DEPTH[other] <= DEPTH[package]
    }


def test_only_the_trace_package_speaks_sql():
    assert {package for package, _, name in IMPORTS if "sqlite3" in name} == {"trace"}


def test_only_commands_and_renderers_print():
    printers = {
        path.relative_to(folder).parts[0]
        for folder in PACKAGES
        for path in folder.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Name | ast.Attribute) and ast.unparse(node) in PRINTING
    }
    assert printers == {"commands", "render"}


@pytest.mark.parametrize("library", ["liblogger.so", "libwse.so"])
def test_what_is_preloaded_needs_only_libc(library):
    with (ROOT / "build" / library).open("rb") as file:
        tags = ELFFile(file).get_section_by_name(".dynamic").iter_tags("DT_NEEDED")
        needed = {tag.needed.partition(".")[0] for tag in tags}
    # Before glibc 2.34, the other two were separate files.
    assert needed - {"libdl", "libpthread"} == {"libc"}
