"""Text for a terminal: wrapped to its width, in colour only there, and never read as markup."""

import contextlib
import math
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from sgxperf.errors import printable

_WIDEST = 110
_NARROWEST = 40
_ROWS_AFTER_OUTPUT = 2  # the closing line and the prompt
_PROGRESS_FROM_CALLS = 1_000_000

Span = str | tuple[str, str]  # text, or text and its style


def text(*spans: Span) -> Text:
    line = Text()
    for span in spans:
        words, style = (span, "") if isinstance(span, str) else span
        line.append(_encodable(printable(words)), style)
    return line


def _encodable(words: str) -> str:
    encoding = sys.stdout.encoding or "ascii"
    if not encoding.lower().startswith("utf"):
        words = words.translate({ord("µ"): "u", ord("█"): "#", ord("×"): "x"})
    return words.encode(encoding, "backslashreplace").decode(encoding)


class StdoutConsole(Console):
    def on_broken_pipe(self) -> None:
        """Rich would exit with 1, which means a failed gate."""
        raise BrokenPipeError


class Screen:
    def __init__(self) -> None:
        columns, self._rows_left = shutil.get_terminal_size((100, 0))
        self.width = max(_NARROWEST, min(columns, _WIDEST))
        self._console = StdoutConsole(width=self.width, highlight=False)

    def lines_of(self, show: Callable[[], None]) -> int:
        """How many lines of the terminal `show` would fill. Nothing is printed."""
        rows_left = self._rows_left
        with self._console.capture() as capture:
            show()
        self._rows_left = rows_left
        rows = Text.from_ansi(capture.get()).plain.splitlines()
        return sum(max(math.ceil(len(row) / self.width), 1) for row in rows)

    def line(self, *spans: Span, indent: int = 0, label: Span = "") -> None:
        """A paragraph, whose further lines hang under the end of `label`."""
        prefix = text(" " * indent, label)
        for row in text(*spans).wrap(self._console, max(self.width - prefix.cell_len, 20)):
            row.rstrip()
            self._console.print(prefix + row, soft_wrap=True)
            prefix = Text(" " * prefix.cell_len)
            self._rows_left -= 1

    def place(self, words: str, indent: int) -> None:
        """A line with a path, left to the terminal to wrap, so that it can be copied or clicked."""
        row = text(" " * indent, (words, "dim"))
        self._console.print(row, soft_wrap=True)
        self._rows_left -= math.ceil(row.cell_len / self.width)

    def recap(self, *spans: Span) -> None:
        """Says the most important thing again, if it has scrolled out of the terminal."""
        if sys.stdout.isatty() and self._rows_left < _ROWS_AFTER_OUTPUT:
            self.line()
            self.line(*spans)

    def heading(self, title: str, note: str = "") -> None:
        self.line()
        self.line((title, "bold"), (f" {note}" if note else "", "dim"))

    def fits(self, headers: Sequence[str], rows: Sequence[Sequence[Span]]) -> bool:
        """Whether a table needs no folding."""
        columns = zip(headers, *rows, strict=True)
        return sum(max(text(cell).cell_len for cell in each) + 2 for each in columns) <= self.width

    def table(self, headers: Sequence[str], rows: Sequence[Sequence[Span]], left: int = 1) -> None:
        """The first `left` columns hold words, and fold if they must; the others hold figures."""
        table = Table(box=None, pad_edge=False, header_style="dim", show_header=any(headers))
        for index, header in enumerate(headers):
            if index < left:
                table.add_column(text(header), overflow="fold")
            else:
                table.add_column(text(header), justify="right", no_wrap=True)
        for row in rows:
            table.add_row(*map(text, row))
        self._console.print(Padding(table, (0, 0, 0, 2), expand=False))
        self._rows_left -= len(rows) + any(headers)


@contextlib.contextmanager
def progress(call_count: int) -> Iterator[Callable[[int], None]]:
    """A bar that vanishes when done; only on a terminal, and only for a large trace."""
    if call_count < _PROGRESS_FROM_CALLS or not sys.stderr.isatty():
        yield lambda calls: None
        return
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(f"Analysing {call_count:,} calls", total=call_count)
        yield lambda calls: bar.advance(task, calls)
