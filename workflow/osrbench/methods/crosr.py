"""Yoshihashi et al., "Classification-Reconstruction Learning for Open-Set Recognition" (2019)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from osrbench.networks.backbone import normalize_images
from osrbench.networks.dhrnet import DHRNet
from osrbench.training import Task, Training


class DHRNetClassifier(Training):
    """Cross-entropy plus `reconstruction` times the mean squared reconstruction error."""

    needs_images = True

    bottleneck: int = 32
    reconstruction: float = 1.0

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.network = DHRNet(task.size, task.recipe.dropout, self.bottleneck, task.channels)
        self.head = nn.Linear(DHRNet.width, task.classes)

    def outputs(self, images: Tensor) -> dict[str, Tensor]:
        """Add `latent` (N, L), the max-pooled latent maps, and the reconstruction `error` (N,)."""
        inputs = normalize_images(images) if self.task.recipe.normalize else images
        features, latents, reconstructed = self.network(inputs)
        return {
            "features": features,
            "logits": self.head(features),
            "latent": torch.cat([latent.amax((2, 3)) for latent in latents], 1),
            "error": (reconstructed - images).square().mean((1, 2, 3)),
        }

    def loss(self, images: Tensor, labels: Tensor) -> Tensor:
        outputs = self.outputs(images)
        error = outputs["error"].mean()
        return F.cross_entropy(outputs["logits"], labels) + self.reconstruction * error


class LadderNetClassifier(DHRNetClassifier):
    """DHRNet without a bottleneck in its lateral connections."""

    bottleneck: int = 0


class DHRNetControl(DHRNetClassifier):
    """DHRNet's classifier without the reconstruction loss, to measure the backbone alone."""

    reconstruction: float = 0.0
