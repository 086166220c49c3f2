"""Own time by call stack: what a flame graph shows."""

from collections.abc import Iterator

import numpy as np

from sgxperf.analysis.tally import Tally, runs
from sgxperf.trace.columns import NONE, Calls, Column
from sgxperf.trace.reading import CHUNK_ROWS
from sgxperf.trace.selection import Advance, SelectedTrace


def own_time_by_stack(
    selected: SelectedTrace, chunk_rows: int = CHUNK_ROWS, advance: Advance | None = None
) -> Iterator[tuple[list[int], int]]:
    """Function ids from the outermost call in, and the time in selected calls with that stack,
    less their children's. A call that never returned has no time of its own."""
    tree = _StackTree(max(selected.trace.functions, default=0) + 1)
    own_ns = Tally(np.add)
    for calls, mask in selected.masked_calls(chunk_rows, advance):
        nodes, parents = tree.place(calls)
        returned = calls.duration_ns != NONE
        rows = mask & returned
        own_ns.add(nodes[rows], calls.duration_ns[rows])
        rows = selected.parent_mask(calls) & returned & (calls.parent_duration_ns != NONE)
        own_ns.add(parents[rows], -calls.duration_ns[rows])
    return ((tree.stack(node), total_ns) for node, _, total_ns in own_ns.rows() if total_ns > 0)


class _StackTree:
    """Numbers each distinct stack. Node 0 is the empty one."""

    def __init__(self, function_slots: int) -> None:
        self._function_slots = function_slots
        self._keys = [0]  # by node: parent node * function_slots + function id
        self._nodes: dict[int, int] = {}  # by key
        self._latest: dict[tuple[int, int], int] = {}  # by thread and depth, in earlier chunks

    def stack(self, node: int) -> list[int]:
        function_ids = []
        while node:
            node, function_id = divmod(self._keys[node], self._function_slots)
            function_ids.append(function_id)
        return function_ids[::-1]

    def place(self, calls: Calls) -> tuple[Column, Column]:
        """Each call's node, and its direct parent's."""
        nodes, parents = np.zeros((2, len(calls)), np.int64)
        latest = {}
        order = np.argsort(calls.depth, kind="stable")
        for depth, span in runs(calls.depth[order]):
            rows = order[span]
            if depth:
                parents[rows] = nodes[np.searchsorted(calls.id, calls.parent_id[rows])]
                earlier = rows[calls.parent_id[rows] < calls.id[0]]
                threads, which = np.unique(calls.thread_id[earlier], return_inverse=True)
                open_nodes = [self._latest[thread, depth - 1] for thread in threads.tolist()]
                parents[earlier] = np.array(open_nodes, np.int64)[which]
            keys = parents[rows] * self._function_slots + calls.function_id[rows]
            distinct, which = np.unique(keys, return_inverse=True)
            nodes[rows] = np.array([self._node(key) for key in distinct.tolist()])[which]
            threads, from_end = np.unique(calls.thread_id[rows[::-1]], return_index=True)
            last_nodes = nodes[rows[::-1][from_end]].tolist()
            latest.update(
                {(t, depth): n for t, n in zip(threads.tolist(), last_nodes, strict=True)}
            )
        self._latest.update(latest)
        return nodes, parents

    def _node(self, key: int) -> int:
        if key not in self._nodes:
            self._nodes[key] = len(self._keys)
            self._keys.append(key)
        return self._nodes[key]
