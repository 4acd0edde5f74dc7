"""Grids of images."""

import math

import numpy as np

from osrbench.report.figures.base import Plot, SeriesStyle

COLUMN_COUNT, ROW_COUNT = 16, 8


def tile_images(images: np.ndarray, column_count: int, border_value: float) -> np.ndarray:
    """Arrange `images` (N, H, W, C) in row-major order, separated by one-pixel borders."""
    row_count = math.ceil(len(images) / column_count)
    padding = ((0, row_count * column_count - len(images)), (0, 1), (0, 1), (0, 0))
    tiles = np.pad(images, padding, constant_values=border_value)
    height, width, channels = tiles.shape[1:]
    grid = tiles.reshape(row_count, column_count, height, width, channels).swapaxes(1, 2)
    return grid.reshape(row_count * height, column_count * width, channels)[:-1, :-1]


def plot_image_grid(title: str, images: np.ndarray, sources: np.ndarray | None) -> Plot:
    """Plot generated images. With `sources`, each row is shown below its source images."""
    if sources is not None:
        count = min(len(images), COLUMN_COUNT * ROW_COUNT // 2)
        column_count = min(COLUMN_COUNT, count)
        count -= count % column_count
        rows = [x[:count].reshape(-1, column_count, *x.shape[1:]) for x in (sources, images)]
        images = np.stack(rows, axis=1).reshape(-1, *images.shape[1:])
        title += ", each row below its source images"
    plot = Plot(title, panel_count=1, column_count=1, panel_size=(7, 3.5))
    grid = tile_images(images[: COLUMN_COUNT * ROW_COUNT], COLUMN_COUNT, border_value=255)
    plot.panels[0].imshow(grid, interpolation="nearest")
    plot.panels[0].set_axis_off()
    return plot


def plot_top_false_positives(title: str, styles: list[SeriesStyle], images: np.ndarray) -> Plot:
    """Plot one row per method. `images` is ordered by method, with an equal number for each."""
    title = f"{title}: the unknown images with the highest scores"
    plot = Plot(title, panel_count=1, column_count=1, panel_size=(7.5, 0.4 * len(styles)))
    (axes,), row_height = plot.panels, images.shape[1] + 1
    grid = tile_images(images, len(images) // len(styles), border_value=255)
    axes.imshow(grid, interpolation="nearest")
    row_centers = row_height * (np.arange(len(styles)) + 0.5) - 1
    axes.set_yticks(row_centers, [style.label for style in styles])
    axes.set_xticks([])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return plot
