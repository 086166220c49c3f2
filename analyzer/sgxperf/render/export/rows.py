"""Rows as CSV, JSON or an aligned table, written as they come."""

import csv
import io
import itertools
import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len

from sgxperf.errors import printable
from sgxperf.trace.query import Value

Rows = Iterable[Sequence[Value]]

_BATCH_ROWS = 1_000
_WIDEST_PADDING = 60
# Where a cell may begin: in many countries a spreadsheet splits at semicolons.
_BEFORE_FORMULA = re.compile(r'(^|;)(?=[ "]*[-+=@＝＋－＠])')  # noqa: RUF001


def spreadsheet_safe(text: str) -> str:
    """One line that no spreadsheet takes for a formula."""
    return _BEFORE_FORMULA.sub(r"\1'", printable(text))


def _batches(rows: Rows) -> Iterator[list[Sequence[Value]]]:
    remaining = iter(rows)
    return iter(lambda: list(itertools.islice(remaining, _BATCH_ROWS)), [])


def _plain(value: Value) -> Value:
    return value.hex() if isinstance(value, bytes) else value


def render_safe_csv(columns: Sequence[str], rows: Rows) -> Iterator[bytes]:
    """For rows whose texts have been through `spreadsheet_safe`."""
    for batch in _batches(itertools.chain([list(map(spreadsheet_safe, columns))], rows)):
        lines = io.StringIO()
        csv.writer(lines, lineterminator="\n").writerows(batch)
        yield lines.getvalue().encode()


def render_csv(columns: Sequence[str], rows: Rows) -> Iterator[bytes]:
    safe = ([spreadsheet_safe(v) if isinstance(v, str) else _plain(v) for v in row] for row in rows)
    return render_safe_csv(columns, safe)


def render_json(columns: Sequence[str], rows: Rows) -> Iterator[bytes]:
    def finite(value: Value) -> Value:
        return str(value) if isinstance(value, float) and math.isinf(value) else _plain(value)

    opening = "["
    for batch in _batches(rows):
        objects = (json.dumps(dict(zip(columns, map(finite, row), strict=True))) for row in batch)
        yield (opening + "\n  " + ",\n  ".join(objects)).encode()
        opening = ","
    yield b"[]\n" if opening == "[" else b"\n]\n"


def render_table(columns: Sequence[str], rows: Rows) -> Iterator[bytes]:
    """The first rows set the widths. Nothing is cut off."""

    def shown(value: Value) -> str:
        return "NULL" if value is None else printable(_plain(value))

    def line(row: Sequence[Value]) -> str:
        cells = []
        for cell, width, is_text in zip(map(shown, row), widths, holds_text, strict=True):
            padding = " " * (width - cell_len(cell))
            cells.append(cell + padding if is_text else padding + cell)
        return "  ".join(cells).rstrip() + "\n"

    batches = _batches(rows)
    first = next(batches, [])
    by_column = list(zip(columns, *first, strict=True))
    widths = [min(max(cell_len(shown(v)) for v in each), _WIDEST_PADDING) for each in by_column]
    holds_text = [any(isinstance(v, str | bytes) for v in each[1:]) for each in by_column]
    yield line(columns).encode()
    for batch in itertools.chain([first], batches):
        yield "".join(map(line, batch)).encode()
