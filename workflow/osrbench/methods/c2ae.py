"""Oza and Patel, "C2AE: Class Conditioned Auto-Encoder for Open-set Recognition" (2019)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from osrbench.networks.autoencoder import create_decoder
from osrbench.networks.backbone import normalize_images
from osrbench.networks.classifier32 import Classifier32
from osrbench.networks.dcgan import require_power_of_two
from osrbench.networks.unet import UNetDecoder, UNetEncoder
from osrbench.training import Stage, Task, Training, Update


def create_identity_film(class_count: int, value_count: int) -> nn.Module:
    """Return a linear map to γ and β, of `value_count` values each. It starts at γ = 1, β = 0."""
    film = nn.Linear(class_count, 2 * value_count)
    nn.init.zeros_(film.weight)
    nn.init.ones_(film.bias[:value_count])
    nn.init.zeros_(film.bias[value_count:])
    return film


class C2AE(Training):
    """Trains a classifier, and then a decoder of its frozen last feature map z.

    The decoder's input is FiLM-conditioned, γ(l) ⊙ z + β(l), where l is +1 at one class and −1
    elsewhere. For the true class its target is the input image (match). For another class its
    target is an image of that class (non-match). The L1 losses have weights `match`, 1 − `match`.

    With `unet`, the networks are a U-Net's, whose decoder also reads all unconditioned maps.
    """

    needs_images = True

    match: float = 0.9
    unet: bool = False

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        require_power_of_two(task.size)
        self.encoder: nn.Module
        self.decoder: nn.Module
        if self.unet:
            self.encoder = UNetEncoder(task.size)
            self.decoder = UNetDecoder(task.size, task.channels)
            width, latent_size = self.encoder.width, UNetEncoder.latent_size
        else:
            self.encoder = Classifier32(task.size, task.recipe.dropout).trunk
            self.decoder = create_decoder(Classifier32.width, task.channels)
            width, latent_size = Classifier32.width, task.size // 8
        self.head = nn.Linear(width, task.classes, bias=False)
        self.film = create_identity_film(task.classes, width * latent_size**2)

    def encode(self, images: Tensor) -> list[Tensor]:
        """Return the feature maps that the decoder reads. The last is z, of shape (N, C, H, W)."""
        outputs = self.encoder(normalize_images(images) if self.task.recipe.normalize else images)
        return outputs if self.unet else [outputs]

    def compute_errors(
        self, feature_maps: list[Tensor], conditions: Tensor, targets: Tensor
    ) -> Tensor:
        """Return the L1 error (N,) of `feature_maps` decoded under the classes `conditions`."""
        film = self.film(2 * self.one_hot(conditions) - 1)
        scale, shift = film.view(-1, 2, *feature_maps[-1].shape[1:]).unbind(1)
        latents = scale * feature_maps[-1] + shift
        decoded = self.decoder(latents, feature_maps) if self.unet else self.decoder(latents)
        return (decoded - targets).abs().mean((1, 2, 3))

    def compute_classifier_loss(self, images: Tensor, labels: Tensor) -> Tensor:
        return F.cross_entropy(self.head(self.encode(images)[-1].mean((2, 3))), labels)

    def compute_decoder_loss(self, images: Tensor, labels: Tensor) -> Tensor:
        with torch.no_grad():
            feature_maps = self.encode(images)
        is_other_class = labels[:, None] != labels
        random_keys = is_other_class * torch.rand_like(is_other_class, dtype=torch.float32)
        other_rows = random_keys.argmax(1)
        # Both cases share one forward pass, so that batch statistics do not identify the case.
        match_errors, non_match_errors = self.compute_errors(
            feature_maps=[torch.cat([maps, maps]) for maps in feature_maps],
            conditions=torch.cat([labels, labels[other_rows]]),
            targets=torch.cat([images, images[other_rows]]),
        ).chunk(2)
        match_loss = match_errors.mean()
        non_match_loss = (non_match_errors * is_other_class.any(1)).mean()
        return self.match * match_loss + (1 - self.match) * non_match_loss

    def outputs(self, images: Tensor) -> dict[str, Tensor]:
        """Add `errors` (N, K), the reconstruction error under each class."""
        feature_maps = self.encode(images)
        features = feature_maps[-1].mean((2, 3))
        errors = [
            self.compute_errors(feature_maps, label.expand(len(images)), images)
            for label in torch.arange(self.task.classes, device=images.device)
        ]
        return {
            "features": features,
            "logits": self.head(features),
            "errors": torch.stack(errors, 1),
        }

    def stages(self) -> list[Stage]:
        recipe, classifier = self.task.recipe, [self.encoder, self.head]
        decoder_recipe = recipe.beside(
            epochs=50, min_steps=2000, batch=64, optimizer="adam", lr=3e-4
        )
        decoder_update = Update(self.compute_decoder_loss, [self.film, self.decoder])
        return [
            Stage("classifier", recipe, [Update(self.compute_classifier_loss, classifier)]),
            Stage("decoder", decoder_recipe, [decoder_update], frozen=classifier),
        ]
