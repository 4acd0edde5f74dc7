"""OSRCI's encoder, decoder and critic (Neal et al., 2018)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from osrbench.networks.classifier32 import Classifier32
from osrbench.networks.dcgan import expand_to_rgb

LATENT_CHANNELS = 64


def normalize_latents(latents: Tensor) -> Tensor:
    """Scale latents (N, C, size / 8, size / 8) to unit norm at each spatial position."""
    return F.normalize(latents, dim=1)


def create_encoder(size: int) -> nn.Module:
    trunk = Classifier32(size, dropout=0).trunk
    return nn.Sequential(trunk, nn.Conv2d(Classifier32.width, LATENT_CHANNELS, 3, padding=1))


class ImageOutput(nn.Module):
    """Maps logits (N, 1 or 3, H, W) to RGB images in [0, 1]."""

    def forward(self, logits: Tensor) -> Tensor:
        return expand_to_rgb(logits.sigmoid())


def create_decoder(latent_channels: int = LATENT_CHANNELS, image_channels: int = 3) -> nn.Module:
    """Return a network that upsamples latents by a factor of 8, to RGB images in [0, 1]."""
    layers = nn.Sequential(nn.Conv2d(latent_channels, 512, 1))
    for in_channels, out_channels in ((512, 256), (256, 128), (128, image_channels)):
        layers.extend([nn.LeakyReLU(), nn.BatchNorm2d(in_channels)])
        layers.append(nn.ConvTranspose2d(in_channels, out_channels, 4, 2, 1))
    return layers.append(ImageOutput())


class Critic(nn.Module):
    """Maps images to logits (N,). Its input includes batch statistics, against mode collapse."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.trunk = Classifier32(size, dropout=0).trunk
        self.judge = nn.Linear(2 * Classifier32.width * (size // 8) ** 2, 1)  # the output layer

    def forward(self, images: Tensor) -> Tensor:
        features = self.trunk(images).flatten(1)
        batch_features = (-features.mean(0)).exp().expand_as(features)
        return self.judge(torch.cat([features, batch_features], 1)).flatten()
