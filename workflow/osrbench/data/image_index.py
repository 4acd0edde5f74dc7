"""The images of one dataset part, before preprocessing."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass
class ImageIndex:
    images: np.ndarray | Sequence[Path]  # uint8 pixels, or image files
    classes: Sequence[str]
    ids: Sequence[str]
    ignored_count: int = 0  # directory entries that are hidden or are not images

    def __post_init__(self) -> None:
        if not len(self.images) == len(self.classes) > 0:
            raise ValueError(f"found {len(self.images)} images and {len(self.classes)} labels")

    def sample_rows(self, count: int) -> "ImageIndex":
        """Return a subset of `count` rows, sampled with a fixed seed."""
        rows = sorted(np.random.default_rng(0).permutation(len(self.ids))[:count].tolist())
        images = self.images
        return ImageIndex(
            images=images[rows] if isinstance(images, np.ndarray) else [images[i] for i in rows],
            classes=[self.classes[i] for i in rows],
            ids=[self.ids[i] for i in rows],
        )
