"""DCGAN (Radford et al., 2016) for power-of-two image sizes, optionally class-conditional."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from osrbench.errors import StudyError


class ConditionalLayer(nn.Module):
    """A convolution plus, if `class_count` > 0, a linear projection of the class vector.

    The projection has one value per output channel and position. It is initialized at the scale of
    the activations, because a short training ignores a weaker condition.
    """

    def __init__(
        self,
        convolution: nn.Conv2d | nn.ConvTranspose2d,
        output_size: int,
        class_count: int,
        *,
        batch_norm: bool,
    ) -> None:
        super().__init__()
        channels = convolution.out_channels
        nn.init.normal_(convolution.weight, 0, 0.02)
        self.convolution = nn.Sequential(convolution)
        if batch_norm:
            self.convolution.append(nn.BatchNorm2d(channels))
        self.condition = None
        if class_count:
            self.condition = nn.Linear(class_count, output_size**2 * channels, bias=False)
            nn.init.normal_(self.condition.weight)

    def forward(self, inputs: Tensor, class_vectors: Tensor | None) -> Tensor:
        outputs = self.convolution(inputs)
        if not self.condition:
            return outputs
        projection = self.condition(class_vectors).view(-1, *outputs.shape[2:], outputs.shape[1])
        return outputs + projection.permute(0, 3, 1, 2)


def require_power_of_two(size: int) -> None:
    if size < 8 or size.bit_count() != 1:
        raise StudyError(f"This method needs an image size of 8, 16, 32, 64, …, but size={size}.")


def expand_to_rgb(images: Tensor) -> Tensor:
    """Broadcast images (N, 1, H, W) to three equal channels. RGB images are unchanged."""
    return images.expand(-1, 3, -1, -1)


def compute_gan_loss(logits: Tensor, target: float) -> Tensor:
    """Return the binary cross-entropy of discriminator logits. Real is 1, and generated is 0."""
    return F.binary_cross_entropy_with_logits(logits, torch.full_like(logits, target))


def list_channel_counts(size: int, width: int) -> list[int]:
    """Return the channel count at each resolution from `size` / 2 down to 4."""
    require_power_of_two(size)
    return [width * 2 ** min(level, 2) for level in range(size.bit_length() - 3)]


class Generator(nn.Module):
    """Maps latents (N, latent_size) and class vectors (N, class_count) to RGB images.

    With `image_channels` = 1, the images are gray.
    """

    def __init__(
        self, size: int, latent_size: int, width: int, class_count: int = 0, image_channels: int = 3
    ) -> None:
        super().__init__()
        channels = list_channel_counts(size, width)[::-1]
        convolutions = [nn.ConvTranspose2d(latent_size, channels[0], 4, bias=False)]
        convolutions += [
            nn.ConvTranspose2d(in_channels, out_channels, 4, 2, 1, bias=False)
            for in_channels, out_channels in pairwise(channels)
        ]
        self.layers = nn.ModuleList(
            ConditionalLayer(convolution, 4 * 2**level, class_count, batch_norm=True)
            for level, convolution in enumerate(convolutions)
        )
        output_convolution = nn.ConvTranspose2d(width, image_channels, 4, 2, 1)
        self.paint = ConditionalLayer(output_convolution, size, 0, batch_norm=False)

    def forward(self, latents: Tensor, class_vectors: Tensor | None = None) -> Tensor:
        feature_maps = latents[:, :, None, None]
        for layer in self.layers:
            feature_maps = F.relu(layer(feature_maps, class_vectors))
        return expand_to_rgb(self.paint(feature_maps, class_vectors).sigmoid())


class Discriminator(nn.Module):
    """Maps images and class vectors (N, class_count) to logits (N,)."""

    def __init__(self, size: int, width: int, class_count: int = 0) -> None:
        super().__init__()
        channels = [3, *list_channel_counts(size, width)]
        self.layers = nn.ModuleList()
        for level, (in_channels, out_channels) in enumerate(pairwise(channels), start=1):
            convolution = nn.Conv2d(in_channels, out_channels, 4, 2, 1, bias=False)
            self.layers.append(
                ConditionalLayer(convolution, size // 2**level, class_count, batch_norm=level > 1)
            )
        output_convolution = nn.Conv2d(channels[-1], 1, 4)
        self.judge = ConditionalLayer(output_convolution, 1, 0, batch_norm=False)

    def forward(self, images: Tensor, class_vectors: Tensor | None = None) -> Tensor:
        feature_maps = 2 * images - 1
        for layer in self.layers:
            feature_maps = F.leaky_relu(layer(feature_maps, class_vectors), 0.2)
        return self.judge(feature_maps, class_vectors).flatten()
