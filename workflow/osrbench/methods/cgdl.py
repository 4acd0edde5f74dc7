"""Sun et al., "Conditional Gaussian Distribution Learning for Open Set Recognition" (2020)."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from osrbench.config.recipes import AUGMENTATION_KEYS
from osrbench.networks.backbone import normalize_images
from osrbench.networks.dcgan import Generator
from osrbench.networks.ladder_vae import (
    LATENT_SIZES,
    Gaussian,
    LadderEncoder,
    create_top_down_layer,
)
from osrbench.training import Stage, Task, Training, Update


class VAEOutputs(NamedTuple):
    posterior: Gaussian  # of the top level
    latent: Tensor  # (N, 32); a sample of `posterior` in training, and otherwise its mean
    lower_kl: Tensor  # (N,); the sum over the lower levels
    error: Tensor  # (N,); the weighted reconstruction error


class CGDL(Training):
    """A ladder VAE whose top latent has the prior N(μ_y, I) and feeds a linear classifier.

    The loss is cross-entropy + (error + β · mean KL over the levels) / λ, where λ is
    `classification`, and β increases linearly from 0 to 1 during training. The error is
    `error_weight` · mean |x̃ − x| ^ `error_power`, which by default is the mean squared error of the
    normalized images. Each level's head reads at most `pooled_size` × `pooled_size` positions.
    """

    needs_images = True

    classification: float = 100.0
    error_power: int = 2
    error_weight: float = 16.0
    pooled_size: int = 4

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.upward = LadderEncoder(task.size, self.pooled_size)
        self.rungs = nn.ModuleList(  # each level's Gaussian head
            nn.Linear(count, 2 * latent_size)
            for count, latent_size in zip(self.upward.feature_counts, LATENT_SIZES, strict=True)
        )
        self.downward = nn.ModuleList(
            create_top_down_layer(*sizes) for sizes in pairwise(LATENT_SIZES[::-1])
        )
        self.decoder = Generator(task.size, LATENT_SIZES[0], width=64, image_channels=task.channels)
        self.class_means = nn.Linear(task.classes, LATENT_SIZES[-1])
        self.head = nn.Linear(LATENT_SIZES[-1], task.classes)

    def run_vae(self, images: Tensor) -> VAEOutputs:
        pooled = self.upward(normalize_images(images))
        *lower_levels, top = (
            Gaussian.from_parameters(head(features))
            for head, features in zip(self.rungs, pooled, strict=True)
        )
        top_latent = latent = top.rsample() if self.training else top.mean
        lower_kl = torch.zeros_like(latent[:, 0])
        for layer, bottom_up in zip(self.downward, reversed(lower_levels), strict=True):
            prior = Gaussian.from_parameters(layer(latent))
            posterior = bottom_up.multiply_density(prior)
            lower_kl = lower_kl + posterior.compute_kl_divergence(prior)
            latent = posterior.rsample() if self.training else posterior.mean
        pixel_errors = (self.decoder(latent) - images).abs() ** self.error_power
        error = self.error_weight * pixel_errors.mean((1, 2, 3))
        return VAEOutputs(top, top_latent, lower_kl, error)

    def outputs(self, images: Tensor) -> dict[str, Tensor]:
        vae = self.run_vae(images)
        return {"features": vae.latent, "logits": self.head(vae.latent), "error": vae.error}

    def loss(self, images: Tensor, labels: Tensor) -> Tensor:
        vae = self.run_vae(images)
        prior = Gaussian(self.class_means(self.one_hot(labels)), torch.ones_like(vae.latent))
        mean_kl = (vae.lower_kl + vae.posterior.compute_kl_divergence(prior)) / len(LATENT_SIZES)
        vae_loss = (vae.error + self.progress * mean_kl).mean()
        return F.cross_entropy(self.head(vae.latent), labels) + vae_loss / self.classification

    def stages(self) -> list[Stage]:
        recipe = self.task.recipe
        if recipe.published:  # the paper's lr is 0.001, for a loss that is λ = 100 times larger
            optimizer = {"optimizer": "sgd", "lr": 0.1, "momentum": 0.01, "batch": 64}
            augmentation = recipe.model_dump(include=AUGMENTATION_KEYS)
            recipe = recipe.beside(epochs=50, min_steps=1000, **optimizer | augmentation)
        return [Stage("VAE", recipe, [Update(self.loss, [self])])]
