"""Finds the ocalls of which one call in each request holds the time, and which call that is."""

import numpy as np

from sgxperf.analysis.requests.result import Standout
from sgxperf.analysis.requests.table import Table
from sgxperf.analysis.streaming import Scope
from sgxperf.analysis.streaming.groups import rows_by_key
from sgxperf.trace.columns import Column

_NEARLY_ALL = 0.8
_LEAST_SHARE = 0.05  # of the requests' time


def standouts(table: Table, rows: Column, scope: Scope) -> dict[int, Standout]:
    cells = table.cells
    cells = cells.take(np.isin(cells.request, rows) & ~scope.is_ecall[cells.function_id])
    least_ns = max(_LEAST_SHARE * float(table.time_ns[rows] @ table.weight[rows]), 1)
    found = {}
    for function_id, part in rows_by_key(cells.function_id):
        own, weights = cells.take(part), table.weight[cells.request[part]]
        # An ocall's duration holds the ecalls that it makes, and its own time does not.
        longest_ns = np.minimum(own.longest_ns, own.own_ns) * weights
        total_ns, count = float(own.own_ns @ weights), float(weights.sum())
        if total_ns < least_ns or longest_ns.sum() < _NEARLY_ALL * total_ns:
            continue
        positions, which = np.unique(own.before_longest + 1, return_inverse=True)
        by_position_ns = np.bincount(which, longest_ns)
        is_steady = by_position_ns.max() >= _NEARLY_ALL * longest_ns.sum()
        others = float(own.calls @ weights) - count
        found[function_id] = Standout(
            function=scope.trace.functions[function_id],
            calls=1 + others / count,
            position=int(positions[by_position_ns.argmax()]) if is_steady else None,
            mean_ns=float(longest_ns.sum()) / count,
            others_mean_ns=(total_ns - float(longest_ns.sum())) / others if others >= 1 else None,
        )
    return found
