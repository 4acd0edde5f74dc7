"""The U-Net of C2AE's outlier experiment."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from osrbench.networks.autoencoder import ImageOutput


def list_channel_counts(size: int) -> list[int]:
    """Return the channel count at each resolution from `size`, a power of two, down to 2."""
    return [min(64 * 2**level, 1024) for level in range(size.bit_length() - 1)]


def create_block(convolution: nn.Conv2d | nn.ConvTranspose2d, activation: nn.Module) -> nn.Module:
    return nn.Sequential(convolution, nn.BatchNorm2d(convolution.out_channels), activation)


class UNetEncoder(nn.Module):
    """Maps images to a feature map per resolution. The last has shape (N, width, 2, 2)."""

    latent_size = 2

    def __init__(self, size: int) -> None:
        super().__init__()
        channels = list_channel_counts(size)
        self.width = channels[-1]
        convolutions = [nn.Conv2d(3, channels[0], 3, padding=1, bias=False)]
        convolutions += [nn.Conv2d(*pair, 4, 2, 1, bias=False) for pair in pairwise(channels)]
        self.blocks = nn.ModuleList(
            create_block(convolution, nn.LeakyReLU(0.2, inplace=True))
            for convolution in convolutions
        )

    def forward(self, images: Tensor) -> list[Tensor]:
        feature_maps = [images]
        for block in self.blocks:
            feature_maps.append(block(feature_maps[-1]))
        return feature_maps[1:]


class UNetDecoder(nn.Module):
    """Maps latents to RGB images. Each block also reads the encoder's map of its resolution."""

    def __init__(self, size: int, image_channels: int) -> None:
        super().__init__()
        channels = list_channel_counts(size)[::-1]
        self.blocks = nn.ModuleList(
            create_block(
                nn.ConvTranspose2d(2 * in_channels, out_channels, 4, 2, 1, bias=False),
                nn.ReLU(inplace=True),
            )
            for in_channels, out_channels in pairwise(channels)
        )
        output_convolution = nn.Conv2d(2 * channels[-1], image_channels, 3, padding=1)
        self.blocks.append(nn.Sequential(output_convolution, ImageOutput()))

    def forward(self, latents: Tensor, encoder_maps: list[Tensor]) -> Tensor:
        feature_maps = latents
        for block, skip_maps in zip(self.blocks, reversed(encoder_maps), strict=True):
            feature_maps = block(torch.cat([feature_maps, skip_maps], 1))
        return feature_maps
