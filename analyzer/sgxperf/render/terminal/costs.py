"""The tables of marshalled bytes, and of long calls by cause."""

from collections.abc import Sequence

from sgxperf import units
from sgxperf.analysis.calls.result import CallStats
from sgxperf.analysis.costs.result import Costs
from sgxperf.render.terminal.screen import Screen
from sgxperf.render.text import cost_words

_ROWS_SHOWN = 3
# Without --all, an ocall is listed if it has marshalled this much, and this much a call.
_NOTABLE_TOTAL_BYTES = 1 << 20
_NOTABLE_MEAN_BYTES = 1 << 10


def show_costs(screen: Screen, costs: Costs, calls: Sequence[CallStats], everything: bool) -> None:
    _show_sizes(screen, costs, calls, everything)
    if everything:
        _show_splits(screen, costs, calls)


def _show_sizes(screen: Screen, costs: Costs, calls: Sequence[CallStats], everything: bool) -> None:
    ocalls = [(call.label, costs.sizes[call.id]) for call in calls if call.id in costs.sizes]
    ocalls.sort(key=lambda ocall: -(ocall[1].total_bytes or 0))
    if not everything:
        ocalls = [
            (name, sizes)
            for name, sizes in ocalls
            if (sizes.total_bytes or 0) >= _NOTABLE_TOTAL_BYTES
            and (sizes.mean_bytes or 0) >= _NOTABLE_MEAN_BYTES
        ][:_ROWS_SHOWN]
    if not ocalls:
        return
    screen.heading("Bytes that ocalls marshal", "" if everything else "(the largest)")
    rows = []
    for name, sizes in ocalls:
        figures = (sizes.mean_bytes, sizes.max_bytes, sizes.total_bytes)
        rows.append([name, *("-" if each is None else units.size(each) for each in figures)])
    screen.table(["", "mean", "max", "total"], rows)
    for name, sizes in ocalls:
        if sizes.gaps:
            screen.line(f"{name}: {cost_words.size_gaps(sizes)}.", label="  - ")


def _show_splits(screen: Screen, costs: Costs, calls: Sequence[CallStats]) -> None:
    rows = []
    for call in calls:
        if split := costs.splits.get(call.id):
            figures = [units.duration(each) if split.is_measured else "-" for each in split[:4]]
            rows.append([call.label, *figures, units.duration(split.not_measured_ns)])
    if rows:
        screen.heading("Long calls", "(own time, where it went on for 100 µs or more)")
        screen.table(["", "running", "waiting", "blocked", "either", "not measured"], rows)
