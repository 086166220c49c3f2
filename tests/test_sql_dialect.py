"""Our SQL keeps to SQLite 3.34. The system tests run on that release; this reads every line."""

import re

import pytest

from support.paths import ROOT

LATER_SQL = re.compile(
    r"\bRETURNING\b|ON CONFLICT[\s\"]+DO UPDATE|\bDROP COLUMN\b|\bMATERIALIZED\b|\)\s*STRICT\b|->>"
    r"|\b(RIGHT|FULL)( OUTER)? JOIN\b|\bDISTINCT FROM\b|\b(unixepoch|octet_length|string_agg)\("
)


def test_no_source_has_later_sql():
    sources = [
        path
        for folder in ("analyzer", "benchmarks", "logger")
        for path in (ROOT / folder).rglob("*")
        if path.suffix in (".c", ".h", ".py", ".sql")
    ]
    assert ROOT / "logger/collector/schema.sql" in sources
    assert {p: m[0] for p in sources if (m := LATER_SQL.search(p.read_text()))} == {}


@pytest.mark.parametrize(
    ("source", "is_later"),
    [
        ('"INSERT INTO t VALUES (?) RETURNING id"', True),
        ('"INSERT INTO t VALUES (?) ON CONFLICT"\n    " DO UPDATE SET a = 1"', True),
        ('"INSERT INTO t VALUES (?) ON CONFLICT (a) DO UPDATE SET a = 1"', False),
    ],
)
def test_later_sql_is_told_from_earlier(source, is_later):
    assert bool(LATER_SQL.search(source)) == is_later
