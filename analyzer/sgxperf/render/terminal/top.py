"""The screen of `sgxperf top`."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from rich.console import Group, RenderableType
from rich.table import Table

from sgxperf.grouping import grouped
from sgxperf.monitor.rates import CallRates, ProcessRates, Rates
from sgxperf.render.terminal.screen import text
from sgxperf.units import duration, size

_NOT_MEASURED = "-"

Row = TypeVar("Row")
# Its header, whether it holds words, and its cell. The last ones go first on a narrow screen.
Column = tuple[str, bool, Callable[[Row], str | None]]


def _number(value: float | None) -> str | None:
    if value is None:
        return None
    for suffix, unit in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if value >= 10 * unit:
            return f"{value / unit:.0f}{suffix}"
    return f"{value:.1f}" if 0 < value < 1 else f"{value:.0f}"


_PROCESS_COLUMNS: list[Column[ProcessRates]] = [
    ("pid", False, lambda row: str(row.pid) if row.pid else None),
    ("command", True, lambda row: row.command),
    ("container", True, lambda row: row.container or None),
    ("ecalls", False, lambda row: _number(row.ecalls_per_s)),
    ("ocalls", False, lambda row: _number(row.ocalls_per_s)),
    ("sleeps", False, lambda row: _number(row.lock_sleeps_per_s)),
    ("EPC out", False, lambda row: _number(row.epc_evicted_per_s)),
    ("EPC in", False, lambda row: _number(row.epc_loaded_per_s)),
    ("syscalls", False, lambda row: _number(row.syscalls_per_s)),
    ("mostly", True, lambda row: row.top_syscall),
    ("switches", False, lambda row: _number(row.context_switches_per_s)),
    ("faults", False, lambda row: _number(row.page_faults_per_s)),
    ("enclaves", False, lambda row: _number(row.enclaves)),
    ("EPC added", False, lambda row: _number(row.epc_added_per_s)),
    ("page cache", False, lambda row: _number(row.page_cache_operations_per_s)),
    ("LLC misses", False, lambda row: _number(row.llc_misses_per_s)),
]
_CALL_COLUMNS: list[Column[CallRates]] = [
    ("pid", False, lambda row: str(row.pid) if row.pid else None),
    ("kind", True, lambda row: row.kind),
    ("name", True, lambda row: row.name if len(row.name) <= 40 else f"{row.name[:37]}..."),
    ("calls", False, lambda row: _number(row.calls_per_s)),
    ("failures", False, lambda row: _number(row.failures_per_s)),
    ("mean", False, lambda row: duration(row.mean_ns) if row.mean_ns else None),
    ("p99 under", False, lambda row: duration(row.p99_at_most_ns) if row.p99_at_most_ns else None),
    ("total", False, lambda row: f"{row.count:,}"),
    ("enclave", True, lambda row: row.enclave),
]


def top_screen(rates: Rates, width: int, height: int | None) -> RenderableType:
    """With no height, every row is shown."""
    title = f"Per second, over the last {rates.interval_s:.1f} s; {_NOT_MEASURED} is not measured."
    if rates.epc_size_bytes is not None and rates.epc_free_bytes is not None:
        title += f" EPC: {size(rates.epc_free_bytes)} of {size(rates.epc_size_bytes)} free."
    sources_by_reason = grouped((reason, source) for source, reason in rates.unavailable.items())
    notes = [f"{', '.join(names)}: {reason}" for reason, names in sources_by_reason.items()]
    if not rates.calls:
        notes.append("Ecalls and ocalls show for programs that run with --metrics-only.")

    calls, processes = rates.calls, rates.processes
    if height is not None:
        rows = max(height - sum(len(line) // width + 1 for line in [title, *notes]) - 4, 2)
        calls = calls[: max(rows // 2, rows - len(processes))]
        processes = processes[: rows - len(calls)]
    parts: list[RenderableType] = [text((title, "bold")), *(text((note, "dim")) for note in notes)]
    if processes:
        parts += ["", _table(_PROCESS_COLUMNS, processes, width)]
    if calls:
        parts += ["", _table(_CALL_COLUMNS, calls, width)]
    return Group(*parts)


def _table(columns: Sequence[Column[Row]], rows: Sequence[Row], width: int) -> Table:
    table = Table(box=None, pad_edge=False, header_style="reverse")
    shown = []
    for header, holds_words, cell_of in columns:
        values = [cell_of(row) for row in rows]
        if not any(values):
            continue
        cells = [text(value or _NOT_MEASURED) for value in values]
        width -= max(len(header), *(cell.cell_len for cell in cells)) + 2
        if width < -2:
            break
        table.add_column(header, justify="left" if holds_words else "right", no_wrap=True)
        shown.append(cells)
    for cells_of_row in zip(*shown, strict=True):
        table.add_row(*cells_of_row)
    return table
