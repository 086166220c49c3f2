"""Own time by call stack: what a flame graph shows."""

from collections.abc import Iterator

import numpy as np

from sgxperf.analysis.streaming import Tally
from sgxperf.analysis.streaming.groups import rows_by_key
from sgxperf.trace.columns import NONE, Calls, Column
from sgxperf.trace.reading import CHUNK_ROWS
from sgxperf.trace.selection import Advance, SelectedTrace

# Each stack is written out whole, so a recursion's stacks grow with the square of its depth.
DEEPEST_STACK = 256
# Of three calls or more. A recursion that branches has a new one for nearly every call, whereas
# the interface bounds the shorter ones.
MOST_NESTED_STACKS = 60_000
# In a stack, these stand for calls that are left out. The innermost call follows.
DEEPER_CALLS = -1  # those below the deepest level
RARE_CALLS = -2  # all below the outermost, in a stack that is new once there are too many


def own_time_by_stack(
    selected: SelectedTrace, chunk_rows: int = CHUNK_ROWS, advance: Advance | None = None
) -> Iterator[tuple[list[int], int]]:
    """Function ids from the outermost call in, and the time in selected calls with that stack,
    less their children's. A call that never returned has no time of its own, unless it is
    still running."""
    selected = selected.within_period()
    tree = StackTree(max(selected.trace.functions, default=0) + 1)
    own_ns = Tally(np.add)
    for calls, mask in selected.masked_calls(chunk_rows, advance):
        nodes, parents = tree.place(calls)
        _, covered_ns = selected.covered(calls)
        has_length = covered_ns != NONE
        rows = mask & has_length
        own_ns.add(nodes[rows], covered_ns[rows])
        rows = selected.parent_mask(calls) & has_length
        rows &= (calls.parent_duration_ns != NONE) | selected.has_running_parent(calls)
        own_ns.add(parents[rows], -covered_ns[rows])
    return ((tree.stack(node), total_ns) for node, _, total_ns in own_ns.rows() if total_ns > 0)


class StackTree:
    """Numbers each distinct stack. Node 0 is the empty one."""

    def __init__(self, function_slots: int) -> None:
        self.was_full = False
        self._deeper, self._rare = function_slots, function_slots + 1
        self._frame_slots = function_slots + 2
        self._room = MOST_NESTED_STACKS
        self._keys = [0]  # by node: parent node * frame_slots + function id
        self._outermost = [0]  # by node: that of its outermost call
        self._nodes: dict[int, int] = {}  # by key
        self._latest: dict[tuple[int, int], int] = {}  # by thread and depth, in earlier chunks

    def stack(self, node: int) -> list[int]:
        function_ids = []
        while node:
            node, function_id = self.parent_and_function(node)
            function_ids.append(function_id)
        return function_ids[::-1]

    def parent_and_function(self, node: int) -> tuple[int, int]:
        parent, frame = divmod(self._keys[node], self._frame_slots)
        if frame == self._deeper:
            return parent, DEEPER_CALLS
        return parent, RARE_CALLS if frame == self._rare else frame

    def place(self, calls: Calls) -> tuple[Column, Column]:
        """Each call's node, and its direct parent's."""
        nodes, parents = np.zeros((2, len(calls)), np.int64)
        latest = {}
        for depth, rows in rows_by_key(np.minimum(calls.depth, DEEPEST_STACK)):
            if depth == DEEPEST_STACK:
                self._place_deep(calls, nodes, parents)
                break
            if depth:
                parents[rows] = nodes[np.searchsorted(calls.id, calls.parent_id[rows])]
                earlier = rows[calls.parent_id[rows] < calls.id[0]]
                parents[earlier] = self._open_nodes(calls.thread_id[earlier], depth - 1)
            nodes[rows] = self._children(parents[rows], calls.function_id[rows])
            threads, from_end = np.unique(calls.thread_id[rows[::-1]], return_index=True)
            last_nodes = nodes[rows[::-1][from_end]].tolist()
            latest.update(
                {(t, depth): n for t, n in zip(threads.tolist(), last_nodes, strict=True)}
            )
        self._latest.update(latest)
        return nodes, parents

    def _place_deep(self, calls: Calls, nodes: Column, parents: Column) -> None:
        """A deep call lies in its thread's latest call of the last depth that is kept."""
        rows = np.flatnonzero(calls.depth >= DEEPEST_STACK - 1)
        rows = rows[np.argsort(calls.thread_id[rows], kind="stable")]
        is_deep = calls.depth[rows] >= DEEPEST_STACK
        places = np.maximum.accumulate(np.where(is_deep, -1, np.arange(len(rows))))[is_deep]
        kept_rows, rows = rows[places], rows[is_deep]
        threads, kept = calls.thread_id[rows], nodes[kept_rows]
        earlier = (places < 0) | (calls.thread_id[kept_rows] != threads)
        kept[earlier] = self._open_nodes(threads[earlier], DEEPEST_STACK - 1)
        deeper = self._children(kept, np.full_like(kept, self._deeper))
        nodes[rows] = self._children(deeper, calls.function_id[rows])
        deep_parents = self._children(deeper, calls.parent_function_id[rows])
        parents[rows] = np.where(calls.depth[rows] > DEEPEST_STACK, deep_parents, kept)

    def _open_nodes(self, thread_ids: Column, depth: int) -> Column:
        threads, which = np.unique(thread_ids, return_inverse=True)
        nodes = [self._latest[thread, depth] for thread in threads.tolist()]
        return np.array(nodes, np.int64)[which]

    def _children(self, parents: Column, frames: Column) -> Column:
        distinct, which = np.unique(parents * self._frame_slots + frames, return_inverse=True)
        return np.array([self._node(key) for key in distinct.tolist()], np.int64)[which]

    def _node(self, key: int) -> int:
        if key in self._nodes:
            return self._nodes[key]
        parent, frame = divmod(key, self._frame_slots)
        outermost = self._outermost[parent]
        if parent != outermost:
            if self._room:
                self._room -= 1
            else:
                parent, self.was_full = self._child(outermost, self._rare), True
        return self._child(parent, frame)

    def _child(self, parent: int, frame: int) -> int:
        key = parent * self._frame_slots + frame
        if key not in self._nodes:
            node = self._nodes[key] = len(self._keys)
            self._keys.append(key)
            self._outermost.append(self._outermost[parent] or node)
        return self._nodes[key]
