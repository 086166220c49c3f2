"""Imports run one way, and only the trace package speaks SQL."""

import ast

import pytest

from support.paths import ROOT

# A package may import those on later lines.
LAYERS = [
    {"commands"},
    {"render"},
    {"monitor", "bench"},
    {"gate", "doctor"},
    {"rules"},
    {"analysis"},
    {"trace", "edl"},
    {"text_files"},
    {"errors", "native"},
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer}


def imports_of(package):
    folder = ROOT / ("edl-parser" if package == "edl" else "analyzer") / "sgxperf" / package
    for path in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from ((path.name, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((path.name, f"{node.module}.{alias.name}") for alias in node.names)


@pytest.mark.parametrize("package", ["render", "gate", "rules", "analysis", "trace", "edl"])
def test_imports_run_one_way(package):
    ours = [(file, name.split(".")[1]) for file, name in imports_of(package) if "sgxperf." in name]
    assert ours
    assert not [
        (file, other)
        for file, other in ours
        if other != package and DEPTH.get(other, -1) <= DEPTH[package]
    ]


def test_only_the_trace_package_speaks_sql():
    speakers = {
        package for package in DEPTH for _, name in imports_of(package) if "sqlite3" in name
    }
    assert speakers == {"trace"}
