"""A control without parameters, which detects benchmarks that low-level statistics solve."""

import torch
from torch import Tensor

from osrbench.training import Stage, Training


def compute_difference_ratio(images: Tensor) -> Tensor:
    """Return the gray image's mean absolute second difference over its first, of shape (N, 1).

    It is 0 for a ramp, and 2 for a checkerboard. Aliasing increases it.
    """
    gray = images.mean(1, keepdim=True)
    first, second = (
        gray.diff(order, dim=2).abs().mean((2, 3)) + gray.diff(order, dim=3).abs().mean((2, 3))
        for order in (1, 2)
    )
    return second / first.clamp_min(1e-6)


class PixelStatistics(Training):
    """Outputs each channel's mean, standard deviation, and total variation along both axes.

    With `difference_ratio`, it also outputs the result of `compute_difference_ratio`.
    """

    needs_images = True

    difference_ratio: bool = True

    def outputs(self, images: Tensor) -> dict[str, Tensor]:
        variations = [images.diff(dim=axis).abs().mean((2, 3)) for axis in (2, 3)]
        statistics = [images.mean((2, 3)), images.std((2, 3)), *variations]
        if self.difference_ratio:
            statistics.append(compute_difference_ratio(images))
        return {"features": torch.cat(statistics, 1)}

    def stages(self) -> list[Stage]:
        return []
