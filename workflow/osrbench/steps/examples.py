"""Loads the labeled images that `train` and `embed` read."""

from pathlib import Path

import numpy as np

from osrbench.data.splits import get_class_names, get_labels, load_images, read_split
from osrbench.steps.arrays import read_arrays


def load_examples(
    split: Path, datasets: list[Path], synthetic: Path | None
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Return the images, labels and K class names. Synthetic images are appended with label K."""
    rows = read_split(split)
    pixels, labels, classes = load_images(rows, datasets), get_labels(rows), get_class_names(rows)
    if synthetic:
        synthetic_pixels = read_arrays(synthetic)["images"]
        pixels = np.concatenate([pixels, synthetic_pixels])
        labels = np.concatenate([labels, np.full(len(synthetic_pixels), len(classes))])
    return pixels, labels, classes
