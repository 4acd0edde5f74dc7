"""Reciprocal points: RPL (Chen et al., 2020) and ARPL (Chen et al., 2021), following ARPL's code.

The reciprocal point P_k represents the complement of class k, so features f of that class are far
from it. q(a, b) = ‖a − b‖² / D for D features, and R is a learned radius.
"""

import copy
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from osrbench.networks.dcgan import Discriminator, Generator, compute_gan_loss
from osrbench.training import Stage, Task, Training, Update


class RPL(Training):
    """Cross-entropy on the logits q(f, P_k), plus `open_space` · (q(f, P_y) − R)²."""

    open_space: float = 0.1

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.network = task.network()
        self.points = nn.Parameter(0.1 * torch.randn(task.classes, self.network.width))
        self.radius = nn.Parameter(torch.zeros(1))

    def compute_distances(self, features: Tensor) -> Tensor:
        """Return q(f, P_k) of shape (N, K), for `features` (N, D)."""
        return (features[:, None] - self.points).square().mean(-1)

    def compute_logits(self, features: Tensor) -> Tensor:
        return self.compute_distances(features)

    def compute_penalty(self, residuals: Tensor) -> Tensor:
        """Return the open-space penalty of each residual q(f, P_y) − R."""
        return residuals.square()

    def outputs(self, images: Tensor) -> dict[str, Tensor]:
        features = self.network(images)
        return {"features": features, "logits": self.compute_logits(features)}

    def loss(self, images: Tensor, labels: Tensor) -> Tensor:
        features = self.network(images)
        residuals = self.compute_distances(features).gather(1, labels[:, None]) - self.radius
        penalty = self.compute_penalty(residuals).mean()
        return F.cross_entropy(self.compute_logits(features), labels) + self.open_space * penalty


class ARPL(RPL):
    """RPL with the logits q(f, P_k) − f · P_k, and the penalty max(0, q(f, P_y) − R + 1)."""

    def compute_logits(self, features: Tensor) -> Tensor:
        return self.compute_distances(features) - features @ self.points.T

    def compute_penalty(self, residuals: Tensor) -> Tensor:
        return F.relu(residuals + 1)


class AuxiliaryBatchNorm(nn.Module):
    """Separate batch norm statistics and parameters for real and for generated images."""

    def __init__(self, norm: nn.BatchNorm2d) -> None:
        super().__init__()
        self.real, self.fake = norm, copy.deepcopy(norm)
        self.use_auxiliary = False

    def forward(self, inputs: Tensor) -> Tensor:
        return self.fake(inputs) if self.use_auxiliary else self.real(inputs)


class ARPLConfusingSamples(ARPL):
    """ARPL+CS: a GAN generates confusing samples, which should be equidistant from all P_k.

    The generator and the classifier both add `confusion` · J to their loss, where
    J = exp(−mean entropy of softmax_k q(f, P_k)) over the generated images. `noise` is the size of
    the generator's latent, and `width` is the GAN's base channel count.
    """

    needs_images = True

    confusion: float = 0.1
    noise: int = 100
    width: int = 128

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        for name, module in list(self.network.named_modules()):
            if isinstance(module, nn.BatchNorm2d):
                self.network.set_submodule(name, AuxiliaryBatchNorm(module))
        self.generator = Generator(task.size, self.noise, self.width, image_channels=task.channels)
        self.discriminator = Discriminator(task.size, self.width)

    @contextmanager
    def use_auxiliary_batch_norm(self) -> Iterator[None]:
        norms = [x for x in self.network.modules() if isinstance(x, AuxiliaryBatchNorm)]
        for norm in norms:
            norm.use_auxiliary = True
        try:
            yield
        finally:
            for norm in norms:
                norm.use_auxiliary = False

    def compute_entropy_penalty(self, generated: Tensor) -> Tensor:
        """Return J for a batch of generated images."""
        with self.use_auxiliary_batch_norm():
            log_probabilities = self.compute_distances(self.network(generated)).log_softmax(1)
        return (log_probabilities.exp() * log_probabilities).sum(1).mean().exp()

    def generate_images(self, images: Tensor) -> Tensor:
        """Generate half as many images as the batch `images` has."""
        latents = torch.randn(get_half_batch_size(images), self.noise, device=images.device)
        return self.generator(latents)

    def compute_discriminator_loss(self, images: Tensor, labels: Tensor) -> Tensor:
        with torch.no_grad():
            generated = self.generate_images(images)
        real_loss = compute_gan_loss(self.discriminator(images[: len(generated)]), target=1)
        return real_loss + compute_gan_loss(self.discriminator(generated), target=0)

    def compute_generator_loss(self, images: Tensor, labels: Tensor) -> Tensor:
        generated = self.generate_images(images)
        adversarial_loss = compute_gan_loss(self.discriminator(generated), target=1)
        return adversarial_loss + self.confusion * self.compute_entropy_penalty(generated)

    def compute_confusing_sample_loss(self, images: Tensor, labels: Tensor) -> Tensor:
        """Return the ARPL loss of the first half of the batch, plus the entropy penalty."""
        with torch.no_grad():
            generated = self.generate_images(images)
        count = get_half_batch_size(images)
        arpl_loss = self.loss(images[:count], labels[:count])
        return arpl_loss + self.confusion * self.compute_entropy_penalty(generated)

    def compute_real_image_loss(self, images: Tensor, labels: Tensor) -> Tensor:
        """Return the ARPL loss of the second half of the batch."""
        count = get_half_batch_size(images)
        return self.loss(images[-count:], labels[-count:])

    def stages(self) -> list[Stage]:
        """The authors alternate ARPL+CS and ARPL epochs. Here each loss takes half of a batch."""
        recipe = self.task.recipe
        doubled = recipe.model_copy(update={"batch": 2 * recipe.batch, "epochs": 2 * recipe.epochs})
        gan_recipe = recipe.beside(epochs=1, batch=2, optimizer="adam", lr=2e-4, momentum=0.5)
        classifier: list[nn.Module | nn.Parameter] = [self.network, self.points, self.radius]
        updates = [
            Update(self.compute_discriminator_loss, [self.discriminator], gan_recipe),
            Update(self.compute_generator_loss, [self.generator], gan_recipe),
            Update(self.compute_confusing_sample_loss, classifier),
            Update(self.compute_real_image_loss, classifier),
        ]
        return [Stage("classifier", doubled, updates)]


def get_half_batch_size(batch: Tensor) -> int:
    return max(2, len(batch) // 2)  # batch norm needs two images
