"""Neal et al., "Open Set Learning with Counterfactual Images" (2018).

An encoder-decoder GAN transforms training images into similar images of no known class. The
classifier is then fine-tuned to assign those to a synthetic class, whose logit is fixed at 0.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from osrbench.methods.softmax import SoftMax
from osrbench.networks.autoencoder import (
    LATENT_CHANNELS,
    Critic,
    create_decoder,
    create_encoder,
    normalize_latents,
)
from osrbench.networks.dcgan import require_power_of_two
from osrbench.training import Stage, Task, Training, Update

# The published step size of 0.1 applies to the mean loss of a batch of 64. The loss here is a sum.
SEARCH_STEP_SIZE = 0.1 / 64
ADAM_SETTINGS = {"optimizer": "adam", "momentum": 0.5, "batch": 64}
PUBLISHED_GAN_SETTINGS = {"lr": 1e-4, "min_steps": 1500}
SHORT_GAN_SETTINGS = {"lr": 1e-3, "min_steps": 300, "schedule": "linear", "batch": 32}


class OneVsRest(SoftMax):
    """Binary cross-entropy per class, so that a logit of 0 means a probability of 0.5."""

    def loss(self, images: Tensor, labels: Tensor) -> Tensor:
        logits = self.outputs(images)["logits"]
        return F.binary_cross_entropy_with_logits(logits, self.one_hot(labels))


class EncoderDecoderGAN(Training):
    """An autoencoder with an L1 loss, and an adversarial loss of weight `adversarial`."""

    adversarial: float = 0.01
    gradient_penalty: float = 10.0

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        require_power_of_two(task.size)
        self.encoder = create_encoder(task.size)
        self.decoder = create_decoder(image_channels=task.channels)
        self.critic = Critic(task.size)

    def encode(self, images: Tensor) -> Tensor:
        """Return latents of shape (N, 64, size / 8, size / 8)."""
        return normalize_latents(self.encoder(images))

    def compute_critic_loss(self, images: Tensor, labels: Tensor) -> Tensor:
        latent_shape = (len(images), LATENT_CHANNELS, self.task.size // 8, self.task.size // 8)
        with torch.no_grad():
            latents = normalize_latents(torch.randn(latent_shape, device=images.device))
            generated = self.decoder(latents)
        interpolation_weights = torch.rand_like(images[:, :1, :1, :1])
        interpolated = images.lerp(generated, interpolation_weights).requires_grad_()
        logit_sum = self.critic(interpolated).sum()
        (gradient,) = torch.autograd.grad(logit_sum, interpolated, create_graph=True)
        return (
            F.softplus(self.critic(generated)).mean()
            + self.adversarial * F.softplus(-self.critic(images)).mean()
            + self.gradient_penalty * (gradient.norm(dim=1) - 1).square().mean()
        )

    def compute_adversarial_loss(self, images: Tensor, labels: Tensor) -> Tensor:
        with torch.no_grad():
            latents = self.encode(images)
        return -self.adversarial * self.critic(self.decoder(latents)).mean()

    def compute_reconstruction_loss(self, images: Tensor, labels: Tensor) -> Tensor:
        return F.l1_loss(self.decoder(self.encode(images)), images)

    def stages(self) -> list[Stage]:
        # Both losses share one optimizer. A separate Adam would normalize `adversarial` away.
        autoencoder = [self.encoder, self.decoder]
        updates = [
            Update(self.compute_critic_loss, [self.critic]),
            Update(self.compute_adversarial_loss, autoencoder),
            Update(self.compute_reconstruction_loss, autoencoder),
        ]
        recipe = self.task.recipe
        settings = PUBLISHED_GAN_SETTINGS if recipe.published else SHORT_GAN_SETTINGS
        return [Stage("GAN", recipe.beside(epochs=30, **ADAM_SETTINGS | settings), updates)]


def search_counterfactuals(
    gan: EncoderDecoderGAN, classifier: Training, images: Tensor, step_count: int
) -> Tensor:
    """Return G(z) after gradient descent on ‖z − z₀‖² + L, with z₀ = E(x).

    L = log(1 + Σ exp v_k(G(z))) is the cross-entropy of the synthetic class. As in the authors'
    code, the step size is multiplied by the batch's mean of L.
    """
    latents = initial_latents = gan.encode(images).detach()
    for _ in range(step_count):
        with torch.enable_grad():
            latents = latents.detach().requires_grad_()
            logits = classifier.outputs(gan.decoder(latents))["logits"]
            distance = (latents - initial_latents).square().sum()
            cross_entropies = F.pad(logits, (0, 1)).logsumexp(1)
            (gradient,) = torch.autograd.grad(distance + cross_entropies.sum(), latents)
        step_size = SEARCH_STEP_SIZE * cross_entropies.detach().mean()
        latents = normalize_latents(latents.detach() - step_size * gradient)
    return gan.decoder(latents)


class OSRCI(SoftMax):
    """Fine-tunes a `OneVsRest` model on batches of 64 real and 64 synthetic images."""

    def outputs(self, images: Tensor) -> dict[str, Tensor]:
        outputs = super().outputs(images)
        return {**outputs, "logits": F.pad(outputs["logits"], (0, 1))}

    def loss(self, images: Tensor, labels: Tensor) -> Tensor:
        losses = F.cross_entropy(self.outputs(images)["logits"], labels, reduction="none")
        is_synthetic = labels == self.task.classes
        masks = torch.stack([is_synthetic, ~is_synthetic])
        return ((masks * losses).sum(1) / masks.sum(1).clamp_min(1)).sum()

    def stages(self) -> list[Stage]:
        settings = ADAM_SETTINGS | {"batch": 128}
        recipe = self.task.recipe.beside(epochs=3, min_steps=500, lr=1e-5, **settings)
        return [Stage("fine-tuning", recipe, [Update(self.loss, [self])], balanced=True)]
