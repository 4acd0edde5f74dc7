"""Feature-space figures: SLCPL's Figs. 1, 3, 4 and 6."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes

from osrbench.data.splits import SplitRow
from osrbench.report.figures.base import COLORS, Plot
from osrbench.report.figures.samples import tile_images

MAX_POINTS_PER_GROUP = 1500
CLASS_COLORS = (*COLORS, "#882255", "#999933")
EXAMPLE_PARTS = {"cat": "cifar10", "2": "test", "8": "test"}  # Fig. 3's images, by class name


@dataclass
class FeatureGroups:
    """Groups a test split into known images, unknown classes, and each overlay dataset."""

    rows: list[SplitRow]
    overlays: dict[str, str]  # labels by dataset name

    def __iter__(self) -> Iterator[tuple[str, str, np.ndarray]]:
        """Yield the label, color and row indices of each non-empty group."""
        parts = np.array([row.part for row in self.rows])
        is_test, is_known = parts == "test", np.array([row.label >= 0 for row in self.rows])
        masks = {"Known": is_known & is_test, "Unknown digits": ~is_known & is_test}
        masks |= {label: parts == name for name, label in self.overlays.items()}
        for (label, mask), color in zip(masks.items(), (COLORS[-1], *COLORS), strict=False):
            if mask.any():
                yield label, color, np.flatnonzero(mask)

    def format_title(self, title: str) -> str:
        """Append the overlays that have no images to `title`."""
        parts = {row.part for row in self.rows}
        missing = [label for name, label in self.overlays.items() if name not in parts]
        return f"{title}\nWithout {', '.join(missing)}: not in data_dir" if missing else title

    def get_plotted_rows(self) -> np.ndarray:
        return np.concatenate([subsample_rows(rows) for _, _, rows in self])

    def find_example_rows(self) -> dict[str, int]:
        """Return the index of the first image of each available class in `EXAMPLE_PARTS`."""
        first_indices: dict[str, int] = {}
        for index, row in enumerate(self.rows):
            if EXAMPLE_PARTS.get(row.class_name) == row.part:
                first_indices.setdefault(row.class_name, index)
        return {name: first_indices[name] for name in EXAMPLE_PARTS if name in first_indices}


def subsample_rows(rows: np.ndarray) -> np.ndarray:
    return rows[:: math.ceil(len(rows) / MAX_POINTS_PER_GROUP)]


def plot_points(plot: Plot, axes: Axes, series: str, points: np.ndarray, **style: object) -> None:
    axes.scatter(*points.T, s=2, lw=0, alpha=0.7, rasterized=True, **style)  # type: ignore[misc, arg-type]
    plot.record_points(axes, series, *points.T)


def plot_embeddings(
    title: str, groups: FeatureGroups, embeddings: dict[str, np.ndarray], axis_name: str
) -> Plot:
    """Plot each method's points (N, 2): the known classes above, and all groups below."""
    method_count = len(embeddings)
    plot = Plot(
        groups.format_title(title),
        panel_count=2 * method_count,
        column_count=method_count,
        panel_size=(3, 2.8),
    )
    labels = np.array([row.label for row in groups.rows])
    for column, (method, points) in enumerate(embeddings.items()):
        known_axes, open_set_axes = plot.panels[column::method_count]
        known_axes.set_title(f"{method}: known classes")
        open_set_axes.set_title(f"{method}: open set")
        for name, color, rows in groups:
            rows = subsample_rows(rows)
            plot_points(plot, open_set_axes, name, points[rows], color=color, label=name)
            if name == "Known":
                colors = [CLASS_COLORS[label % len(CLASS_COLORS)] for label in labels[rows]]
                plot_points(plot, known_axes, name, points[rows], c=colors)
        for axes in (known_axes, open_set_axes):
            axes.set(xlabel=f"{axis_name} 1", ylabel=f"{axis_name} 2")
        known_axes.set(xlim=open_set_axes.get_xlim(), ylim=open_set_axes.get_ylim())
        if axis_name == "Feature":  # t-SNE embeds only the plotted rows
            for name, row in groups.find_example_rows().items():
                open_set_axes.plot(*points[row], "*", ms=10, color="white", mec="black")
                open_set_axes.annotate(
                    name, points[row], (5, 5), textcoords="offset points", weight="bold"
                )
    plot.add_legend(markerscale=5)
    return plot


def plot_distance_histograms(
    title: str, groups: FeatureGroups, distances_by_method: dict[str, np.ndarray]
) -> Plot:
    plot = Plot(
        groups.format_title(title),
        panel_count=len(distances_by_method),
        column_count=3,
        panel_size=(3, 2.4),
    )
    for axes, (method, distances) in zip(plot.panels, distances_by_method.items(), strict=True):
        axes.set(title=method, xlabel="Distance to the center", ylabel="Images (%)")
        edges = np.linspace(0, np.quantile(distances[groups.get_plotted_rows()], 0.999), 41)
        for name, color, rows in groups:
            percentages = 100 * np.histogram(distances[rows], edges)[0] / len(rows)
            axes.stairs(percentages, edges, fill=name == "Known", color=color, label=name)
            plot.record_points(axes, name, edges[:-1], percentages)
    plot.add_legend()
    return plot


def plot_activation_grids(
    title: str, example_names: list[str], feature_maps: dict[str, np.ndarray]
) -> Plot:
    """Plot absolute activations. `feature_maps` holds an array (examples, C, H, W) per method."""
    method_count = len(feature_maps)
    plot = Plot(
        title,
        panel_count=len(example_names) * method_count,
        column_count=method_count,
        panel_size=(2.8, 1.6),
    )
    for column, (method, activations) in enumerate(feature_maps.items()):
        magnitudes, panels = np.abs(activations), plot.panels[column::method_count]
        for axes, name, channels in zip(panels, example_names, magnitudes, strict=True):
            grid = tile_images(channels[..., None], column_count=16, border_value=np.nan)[..., 0]
            axes.imshow(grid, cmap="magma", vmin=0, vmax=np.quantile(magnitudes, 0.995))
            axes.set_title(f"{method}, {name}: mean |x| = {channels.mean():.2g}")
            axes.set_axis_off()
    return plot
