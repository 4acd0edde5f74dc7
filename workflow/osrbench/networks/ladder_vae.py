"""The building blocks of CGDL's ladder VAE (Sun et al., 2020)."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

CHANNELS = (3, 64, 64, 128, 128, 256, 256, 512, 512, 512, 512)
LATENT_SIZES = (512, 512, 256, 256, 128, 128, 64, 64, 32, 32)


class Gaussian(NamedTuple):
    """A batch of diagonal Gaussians. Both tensors have shape (N, D)."""

    mean: Tensor
    variance: Tensor

    @classmethod
    def from_parameters(cls, parameters: Tensor) -> "Gaussian":
        """Split `parameters` (N, 2 D) into the mean and the pre-softplus variance."""
        mean, raw_variance = parameters.chunk(2, 1)
        return cls(mean, F.softplus(raw_variance) + 1e-4)

    def multiply_density(self, other: "Gaussian") -> "Gaussian":
        """Return the normalized product of both densities: a precision-weighted mean."""
        variance = 1 / (1 / self.variance + 1 / other.variance)
        weighted_means = self.mean / self.variance + other.mean / other.variance
        return Gaussian(variance * weighted_means, variance)

    def rsample(self) -> Tensor:
        """Sample with the reparameterization trick."""
        return self.mean + self.variance.sqrt() * torch.randn_like(self.mean)

    def compute_kl_divergence(self, prior: "Gaussian") -> Tensor:
        """Return KL(self ‖ prior), of shape (N,)."""
        ratio = self.variance / prior.variance
        return (ratio - ratio.log() - 1 + (self.mean - prior.mean) ** 2 / prior.variance).sum(1) / 2


class LadderEncoder(nn.Module):
    """Ten convolutional blocks with alternating strides of 1 and 2.

    Each block's output is average-pooled to at most `pooled_size` × `pooled_size` positions.

    Attributes:
        feature_counts: The number of values in each pooled output.
    """

    def __init__(self, size: int, pooled_size: int) -> None:
        super().__init__()
        map_sizes = [max(1, size // 2 ** ((index + 1) // 2)) for index in range(len(LATENT_SIZES))]
        self.pooled_sizes = [min(map_size, pooled_size) for map_size in map_sizes]
        self.feature_counts = [
            channels * side**2
            for channels, side in zip(CHANNELS[1:], self.pooled_sizes, strict=True)
        ]
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(in_channels, out_channels, 3, 1 + index % 2, padding=1, bias=False),
                nn.BatchNorm2d(out_channels, affine=False),
                nn.PReLU(),
            )
            for index, (in_channels, out_channels) in enumerate(pairwise(CHANNELS))
        )

    def forward(self, images: Tensor) -> list[Tensor]:
        """Return each block's pooled output, of shape (N, feature count)."""
        feature_maps, pooled = images, []
        for block, side in zip(self.blocks, self.pooled_sizes, strict=True):
            feature_maps = block(feature_maps)
            pooled_maps = F.adaptive_avg_pool2d(feature_maps.float(), side)
            pooled.append(pooled_maps.permute(0, 2, 3, 1).flatten(1))
        return pooled


def create_top_down_layer(upper_size: int, lower_size: int) -> nn.Module:
    """Return a network that maps a latent to the Gaussian parameters of the level below it."""
    return nn.Sequential(
        nn.Linear(upper_size, lower_size),
        nn.BatchNorm1d(lower_size, affine=False),
        nn.PReLU(),
        nn.Linear(lower_size, 2 * lower_size),
    )
