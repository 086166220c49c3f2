"""Each call's histogram and scatter plot.

Matplotlib draws the marks on a clear ground, and the page sets the axes around them as text.
That follows the theme, and takes a twentieth of the time and space of a whole figure.
"""

import base64
import io
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from sgxperf.analysis.timeline.plots import CallPlot
from sgxperf.runtimes.runtime import Kind

_WIDTH, _HEIGHT = 480, 220  # report.css has the same proportions
# Each has a contrast of 3:1 or more with both themes' backgrounds.
_COLOURS = {"ecall": (66, 129, 222), "ocall": (24, 156, 137)}
_OUTLIER_COLOUR = (214, 116, 20)
_OPACITIES = 8
_LOWEST_BAR = 0.012  # of the height, so that a single slow call shows beside millions
_UNITS = (("s", 1e9), ("ms", 1e6), ("µs", 1e3))

Tick = tuple[float, str]  # percent along the axis, and its label


@dataclass(frozen=True)
class Figure:
    image: Markup  # a data: URL
    x_ticks: list[Tick]
    y_ticks: list[Tick]


@dataclass(frozen=True)
class CallFigures:
    histogram: Figure
    scatter: Figure
    plot: CallPlot

    @property
    def size_bytes(self) -> int:
        return len(self.histogram.image) + len(self.scatter.image)


class Painter:
    """Draws any number of figures on one canvas, at `scale` times the size they are shown in."""

    def __init__(self, scale: int) -> None:
        # Matplotlib leaves this class without annotations.
        renderer_type: Any = RendererAgg
        self._renderer = renderer_type(_WIDTH * scale, _HEIGHT * scale, 72 * scale)
        self._size = np.array([_WIDTH, _HEIGHT]) * scale
        self._linear = MaxNLocator(5, steps=[1, 2, 5, 10], integer=True)

    def draw(self, plot: CallPlot, kind: Kind) -> CallFigures:
        low, high = np.log10(plot.bar_edges_ns[[0, -1]])
        margin = max(0.04 * (high - low), (0.3 - (high - low)) / 2)
        durations = _Axis(low - margin, high + margin, is_logarithmic=True)
        ticks = durations.ticks(self._duration_ticks(durations))
        return CallFigures(
            self._histogram(plot, kind, durations, ticks),
            self._scatter(plot, kind, durations, ticks),
            plot,
        )

    def _histogram(
        self, plot: CallPlot, kind: Kind, durations: "_Axis", ticks: list[Tick]
    ) -> Figure:
        counts = _Axis(0, 1.05 * int(plot.bar_counts.max()))
        heights = np.maximum(counts.place(plot.bar_counts), _LOWEST_BAR * (plot.bar_counts > 0))
        x = np.repeat(durations.place(plot.bar_edges_ns), 2)
        y = np.concatenate([[0], np.repeat(heights, 2), [0]])
        corners = np.rint(np.column_stack([x, y]) * self._size)
        bars = Polygon(corners, facecolor="black", linewidth=0, antialiased=False)
        labels = {value: f"{value:,.0f}" for value in self._linear_ticks(counts.low, counts.high)}
        return Figure(self._image(kind, bars), ticks, counts.ticks(labels))

    def _scatter(self, plot: CallPlot, kind: Kind, durations: "_Axis", ticks: list[Tick]) -> Figure:
        starts = np.concatenate([plot.sample.start_ns, plot.outliers.start_ns])
        first, last = int(starts.min()), int(starts.max())
        margin = max(0.025 * (last - first) or 0.5 * first, 5)
        time = _Axis(first - margin, last + margin)
        is_sparse = plot.point_count < 300
        layers = [
            Line2D(
                time.place(spans.start_ns) * self._size[0],
                durations.place(spans.duration_ns) * self._size[1],
                linestyle="none",
                marker="o",
                markersize=5 if is_sparse else 3,
                markeredgewidth=0,
                markerfacecolor=colour,
                alpha=0.85 if is_sparse else 0.7,
            )
            for spans, colour in ((plot.sample, "black"), (plot.outliers, "red"))
        ]
        moments = self._linear_ticks(max(time.low, 0), time.high)
        labels = {ns: _exact_time(ns, unit_of=last) for ns in moments}
        return Figure(self._image(kind, *layers), time.ticks(labels), ticks)

    def _linear_ticks(self, low: float, high: float) -> list[float]:
        return [float(v) for v in self._linear.tick_values(low, high) if low <= v <= high]

    def _duration_ticks(self, axis: "_Axis") -> dict[float, str]:
        decades = axis.high - axis.low
        if decades < 0.9:
            values = self._linear_ticks(10**axis.low, 10**axis.high)
        else:
            factors = (1, 2, 5) if decades < 2.2 else (1,)
            powers = range(math.floor(axis.low), math.ceil(axis.high), 1 + int(decades // 7))
            values = [factor * 10.0**power for power in powers for factor in factors]
        return {ns: _exact_time(ns, unit_of=ns) for ns in values}

    def _image(self, kind: Kind, *artists: Artist) -> Markup:
        """Black marks take the kind's colour and red ones the outliers', in a 16-colour PNG."""
        self._renderer.clear()
        for artist in artists:
            artist.draw(self._renderer)
        pixels = np.asarray(self._renderer.buffer_rgba()).view("<u4")[..., 0]
        opacity = (pixels >> 29).astype(np.uint8)
        is_red = pixels.astype(np.uint8) >> 7
        image = Image.fromarray(opacity * 2 + is_red)
        image.putpalette([*_COLOURS[kind], *_OUTLIER_COLOUR] * _OPACITIES)
        alphas = bytes(255 * (index // 2) // (_OPACITIES - 1) for index in range(2 * _OPACITIES))
        file = io.BytesIO()
        image.save(file, "PNG", bits=4, transparency=alphas, compress_level=4)
        return Markup("data:image/png;base64," + base64.b64encode(file.getvalue()).decode())


@dataclass(frozen=True)
class _Axis:
    low: float  # of a logarithmic axis, the exponent
    high: float
    is_logarithmic: bool = False

    def place(self, values: ArrayLike) -> NDArray[np.float64]:
        """From 0 at the axis' start to 1 at its end."""
        scaled = np.asarray(values, np.float64)
        if self.is_logarithmic:
            scaled = np.log10(np.maximum(scaled, 1))
        return (scaled - self.low) / (self.high - self.low)

    def ticks(self, labels: dict[float, str]) -> list[Tick]:
        places = zip(self.place(list(labels)).tolist(), labels.values(), strict=True)
        return [(round(100 * place, 1), label) for place, label in places if 0 <= place <= 1]


def _exact_time(ns: float, unit_of: float) -> str:
    """Ticks are round numbers, which may differ only in a late digit."""
    unit, size = next(((unit, size) for unit, size in _UNITS if unit_of >= size), ("ns", 1))
    return f"{ns / size:.12g} {unit}"
