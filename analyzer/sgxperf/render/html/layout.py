"""A layered drawing of a directed graph (Sugiyama's method), so that no Graphviz is needed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import networkx as nx

NODE_HEIGHT = 40
LAYER_STEP = 92
MARGIN = 24
LOOP_WIDTH = 72  # room beside a node for its self-loop and the loop's count
_NODE_GAP = 22
_BEND_WIDTH = 10
_SWEEPS = 4
_LEAF_WEIGHT = 0.001
# An edge takes one bend in each layer that it crosses; their number decides the running time.
_MAX_BENDS = 1500
# Parts that are not connected are packed in rows of about this width.
_ROW_WIDTH = 1100

Point = tuple[int, int]
Link = tuple[int, int]


@dataclass
class Layout:
    width: int = 0
    height: int = 0
    centres: dict[int, Point] = field(default_factory=dict)
    # From source to target. Self-loops have no route, nor have the links that found no room.
    routes: dict[Link, list[Point]] = field(default_factory=dict)


def lay_out(widths: Mapping[int, int], links: Sequence[Link], entries: Sequence[int]) -> Layout:
    """Places the nodes (numbers from 0, with their widths) and routes the links.

    Links come most important first: those point downwards, and the last give way when a cycle
    must be broken or room runs out. `entries` lists the nodes in the order in which a reader
    would meet them, which decides where a ring is opened.
    """
    looped = {source for source, target in links if source == target}
    # A loop is drawn on the right; padding both sides keeps the node centred on its edges.
    room = {node: width + 2 * LOOP_WIDTH * (node in looped) for node, width in widths.items()}
    links = [link for link in links if link[0] != link[1]]
    dag = _without_cycles(entries, links)
    layer = _layers(dag)

    chains: dict[Link, list[int]] = {}
    bends = 0
    for source, target in links:
        step = 1 if layer[target] > layer[source] else -1
        crossed = range(layer[source] + step, layer[target], step)
        if bends + len(crossed) > _MAX_BENDS:
            continue
        chain = [source]
        for level in crossed:
            bends += 1
            layer[-bends], room[-bends] = level, _BEND_WIDTH
            chain.append(-bends)
        chains[source, target] = [*chain, target]

    graph: nx.Graph[int] = nx.Graph()
    graph.add_nodes_from(entries)
    for chain in chains.values():
        nx.add_path(graph, chain)
    layout, centres = _pack(graph, layer, room)
    layout.centres = {node: centres[node] for node in widths}
    layout.routes = _routes(chains, centres, widths)
    return layout


def _without_cycles(entries: Sequence[int], links: Sequence[Link]) -> "nx.DiGraph[int]":
    """Turns round the links that lead back, in a walk that follows important links first."""
    graph: nx.DiGraph[int] = nx.DiGraph()
    graph.add_nodes_from(entries)
    graph.add_edges_from(links)
    finished = {node: rank for rank, node in enumerate(nx.dfs_postorder_nodes(graph))}
    dag: nx.DiGraph[int] = nx.DiGraph()
    dag.add_nodes_from(entries)
    dag.add_edges_from((a, b) if finished[a] > finished[b] else (b, a) for a, b in links)
    return dag


def _layers(dag: "nx.DiGraph[int]") -> dict[int, int]:
    layer = {
        node: level for level, nodes in enumerate(nx.topological_generations(dag)) for node in nodes
    }
    # A node with more links below than above sinks towards them, which shortens the total.
    for node in sorted(layer, key=lambda node: -layer[node]):
        below = [layer[other] for other in dag.succ[node]]
        if len(below) > len(dag.pred[node]):
            layer[node] = min(below) - 1
    return layer


def _pack(
    graph: "nx.Graph[int]", layer: Mapping[int, int], room: Mapping[int, int]
) -> tuple[Layout, dict[int, Point]]:
    parts = []
    for members in nx.connected_components(graph):
        top = min(layer[node] for node in members)
        rows: list[list[int]] = [[] for _ in range(max(layer[node] for node in members) - top + 1)]
        first = min(members, key=lambda node: (layer[node], abs(node)))
        for node in nx.dfs_preorder_nodes(graph, first):
            rows[layer[node] - top].append(node)
        x = _arrange(graph, rows, room)
        start = min(x[node] - room[node] / 2 for node in members)
        width = round(max(x[node] + room[node] / 2 for node in members) - start)
        parts.append((rows, {node: round(at - start) for node, at in x.items()}, width))

    parts.sort(key=lambda part: -len(part[1]))
    row_width = max([_ROW_WIDTH, *(width for _, _, width in parts)])
    layout = Layout()
    centres: dict[int, Point] = {}
    left, top, bottom = 0, MARGIN, 0
    for rows, offsets, width in parts:
        if left and left + width > row_width:
            left, top = 0, bottom + _NODE_GAP
        for level, row in enumerate(rows):
            y = top + NODE_HEIGHT // 2 + level * LAYER_STEP
            centres.update((node, (MARGIN + left + offsets[node], y)) for node in row)
        bottom = max(bottom, top + NODE_HEIGHT + (len(rows) - 1) * LAYER_STEP)
        layout.width = max(layout.width, left + width + 2 * MARGIN)
        layout.height = bottom + MARGIN
        left += width + _NODE_GAP
    return layout, centres


def _arrange(
    graph: "nx.Graph[int]", rows: list[list[int]], room: Mapping[int, int]
) -> dict[int, float]:
    """Sweeps down and up, moving each node towards the mean of its neighbours in the last row."""
    neighbours = {node: list(graph.adj[node]) for row in rows for node in row}
    # A leaf gives way, or a chain with one at every step would drift sideways like a staircase.
    weights = {node: 1.0 if len(near) > 1 else _LEAF_WEIGHT for node, near in neighbours.items()}
    x: dict[int, float] = {}
    for row in rows:
        x.update(_spread(row, dict.fromkeys(row, 0.0), room, weights))
    for sweep in range(2 * _SWEEPS + 1):
        for previous, row in pairwise(rows if sweep % 2 == 0 else rows[::-1]):
            fixed = set(previous)
            wanted = {}
            for node in row:
                near = [x[other] for other in neighbours[node] if other in fixed] or [x[node]]
                wanted[node] = sum(near) / len(near)
            row.sort(key=wanted.__getitem__)
            x.update(_spread(row, wanted, room, weights))
    return x


def _spread(
    row: Sequence[int],
    wanted: Mapping[int, float],
    room: Mapping[int, int],
    weights: Mapping[int, float],
) -> dict[int, float]:
    """The positions nearest to the wanted ones that keep the order and do not overlap."""
    offsets = [0.0]
    for left, right in pairwise(row):
        offsets.append(offsets[-1] + (room[left] + room[right]) / 2 + _NODE_GAP)
    # Nodes that would collide move as one block, to the mean of their wishes.
    blocks: list[tuple[float, float, int]] = []
    for node, offset in zip(row, offsets, strict=True):
        shift, weight, size = wanted[node] - offset, weights[node], 1
        while blocks and blocks[-1][0] > shift:
            left_shift, left_weight, left_size = blocks.pop()
            shift = (shift * weight + left_shift * left_weight) / (weight + left_weight)
            weight, size = weight + left_weight, size + left_size
        blocks.append((shift, weight, size))
    shifts = [shift for shift, _, size in blocks for _ in range(size)]
    return {node: at + shift for node, at, shift in zip(row, offsets, shifts, strict=True)}


def _routes(
    chains: Mapping[Link, list[int]], centres: Mapping[int, Point], widths: Mapping[int, int]
) -> dict[Link, list[Point]]:
    """Fans out the links that meet one side of a node, so that their arrowheads stay apart."""
    routes = {link: [centres[node] for node in chain] for link, chain in chains.items()}
    sides: dict[tuple[int, int], list[tuple[int, Link, int]]] = {}
    for link, route in routes.items():
        for node, end, towards in ((link[0], 0, route[1]), (link[1], -1, route[-2])):
            side = 1 if towards[1] > centres[node][1] else -1
            sides.setdefault((node, side), []).append((towards[0], link, end))
    for (node, side), ends in sides.items():
        x, y = centres[node]
        step = min(44, (widths[node] - NODE_HEIGHT) / len(ends))
        for place, (_, link, end) in enumerate(sorted(ends)):
            shift = round((place - (len(ends) - 1) / 2) * step)
            routes[link][end] = (x + shift, y + side * NODE_HEIGHT // 2)
    return routes
