"""Describes what a build of sgxperf offers, in the terms that tests/released/ stores."""

import contextlib
import re
import shutil
import sqlite3

_JSON_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean"}


def unpack(release, folder):
    """Puts a release's traces and other files in `folder`, where its commands are to run."""
    shutil.copytree(release / "files", folder, dirs_exist_ok=True)
    for dump in (release / "traces").glob("*.sql"):
        with contextlib.closing(sqlite3.connect(folder / f"{dump.stem}.db")) as database:
            database.executescript(dump.read_text("utf-8"))


def typed_keys(value, path="$"):
    """Lines such as `$.calls[].count number`. A null gives only the key."""
    yield path
    if value is not None:
        yield f"{path} {_JSON_TYPES.get(type(value), 'number')}"
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from typed_keys(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from typed_keys(inner, f"{path}[]")


def flags_in(help_text):
    """Lines such as `--all`, `--output VALUE` and `--format json`, from a command's help."""
    for usage in re.findall(r"^  (-\S.*?)(?:  |$)", help_text, re.MULTILINE):
        spellings = [each.partition(" ") for each in usage.split(", ")]
        # Since Python 3.13, only the last spelling shows the value.
        value = spellings[-1][2]
        choices = value.strip("{}").split(",") if value.startswith("{") else []
        for flag, _, _ in spellings:
            yield f"{flag} VALUE" if value else flag
            yield from (f"{flag} {choice}" for choice in choices)


def columns_of(trace):
    """Lines such as `table threads 0 id INTEGER`, with the column's position and type."""
    sql = """SELECT t.type, t.name, c.cid, c.name, iif(t.type = 'table', c.type, '')
             FROM sqlite_master t, pragma_table_info(t.name) c ORDER BY 1, 2, 3"""
    with contextlib.closing(sqlite3.connect(trace)) as database:
        return [" ".join(map(str, row)).strip() for row in database.execute(sql)]


def figures_in(analysis):
    """What the JSON of `analyze` says that a trace holds. No rule or threshold bears on it."""
    calls = [
        [call[key] for key in ("name", "count", "timed", "median_ns", "total_ns")]
        for call in analysis["calls"]
    ]
    paging, pages, methods = (analysis[key] for key in ("paging", "working_set", "methods"))
    return {
        "calls": sorted(calls, key=str),
        "complete": analysis["complete"],
        "lost_events": analysis["lost_events"],
        "threads": len(analysis["threads"]),
        "enclaves": len(analysis["enclaves"]),
        "signals": len(analysis["signals"]),
        "phases": [phase["name"] for phase in analysis["phases"]],
        "page_ins": paging and paging["page_ins"],
        "pages": pages and pages["pages"],
        "function_calls": methods and methods["calls"],
    }
