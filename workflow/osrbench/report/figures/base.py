"""The style and the layout of all figures."""

import math
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from osrbench.config.validation import StrictModel
from osrbench.files import atomic_write_path, write_csv

# The colorblind-safe palette of Okabe and Ito, with gray instead of yellow.
COLORS = ("#000000", "#E69F00", "#56B4E9", "#009E73", "#0072B2", "#D55E00", "#CC79A7", "#8C8C8C")
LINE_STYLES = ("-", "--", ":", "-.")
MARKERS = "osD^"

matplotlib.rcParams.update(
    {
        "font.size": 9,
        "axes.titlesize": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "legend.fontsize": 8,
        "figure.titlesize": 10,
        "figure.constrained_layout.use": True,
        "pdf.fonttype": 42,  # publishers reject Type 3 fonts
        "text.parse_math": False,  # users' labels may contain $
    }
)


class SeriesStyle(StrictModel):
    """A method's appearance in figures."""

    label: str
    style: int  # the method's index in the study, so that it has one color in all figures


class Plot:
    """A figure with a grid of panels, and the data points for its CSV file."""

    def __init__(
        self,
        title: str,
        *,
        panel_count: int,
        column_count: int,
        panel_size: tuple[float, float],
        sharey: bool = False,
    ) -> None:
        """`panel_size` is the width and height in inches."""
        column_count = min(column_count, panel_count)
        row_count = math.ceil(panel_count / column_count)
        width, height = column_count * panel_size[0], row_count * panel_size[1]
        self.figure = Figure((max(5.5, width), height + 0.4))
        self.figure.suptitle(title)
        grid = self.figure.subplots(row_count, column_count, squeeze=False, sharey=sharey).ravel()
        for unused_axes in grid[panel_count:]:
            unused_axes.remove()
        self.panels: list[Axes] = list(grid[:panel_count])
        self.data_rows: list[tuple[Any, ...]] = []

    def record_points(self, axes: Axes, series: str, *columns: Iterable[float]) -> None:
        """Add points to the CSV file. `columns` are x, y and optionally y's standard deviation."""
        panel = axes.get_title() or axes.get_ylabel()
        padding = [""] * (3 - len(columns))
        for point in zip(*columns, strict=True):
            self.data_rows.append((panel, series, *(float(f"{x:.6g}") for x in point), *padding))

    def plot_mean(
        self, axes: Axes, series: SeriesStyle, x: Any, trials: Sequence[Any], markers: bool = False
    ) -> None:
        """Plot the mean of `trials`, with a band of one sample standard deviation."""
        cycle, color_index = divmod(series.style, len(COLORS))
        color, line_style = COLORS[color_index], LINE_STYLES[cycle % len(LINE_STYLES)]
        marker = MARKERS[series.style % len(MARKERS)] if markers else None
        mean = np.mean(trials, axis=0)
        axes.plot(
            x, mean, color=color, ls=line_style, lw=1.2, marker=marker, ms=3, label=series.label
        )
        if len(trials) == 1:
            return self.record_points(axes, series.label, x, mean)
        std = np.std(trials, axis=0, ddof=1)
        axes.fill_between(x, mean - std, mean + std, color=color, alpha=0.12, lw=0)
        self.record_points(axes, series.label, x, mean, std)

    def add_legend(self, **options: Any) -> None:
        """Add one legend below all panels."""
        handles = {
            label: artist
            for axes in self.panels
            for artist in (*axes.lines, *axes.collections, *axes.patches)
            if not (label := str(artist.get_label())).startswith("_")
        }
        label_length = max(map(len, handles), default=0)
        column_width = max(1.7, 0.6 + 0.062 * label_length)  # in inches, at the legend's font size
        column_count = max(1, min(len(handles), int(self.figure.get_figwidth() / column_width)))
        legend_height = 0.2 * math.ceil(len(handles) / column_count)
        self.figure.set_figheight(self.figure.get_figheight() + legend_height)
        self.figure.legend(
            handles.values(), handles, loc="outside lower center", ncols=column_count, **options
        )

    def save(self, path: Path) -> None:
        """Write a PNG and a PDF file, and a CSV file if points were recorded."""
        if self.data_rows:
            header = ("panel", "series", "x", "y", "deviation")
            write_csv(path.with_suffix(".csv"), header, self.data_rows)
        for suffix in (".pdf", ".png"):
            with (
                atomic_write_path(path.with_suffix(suffix)) as temporary_path,
                warnings.catch_warnings(),
            ):
                warnings.filterwarnings("ignore", "Glyph .* missing")
                self.figure.savefig(temporary_path, dpi=150)
            self.figure.set_layout_engine("none")  # reuse the layout, which takes half of the time
