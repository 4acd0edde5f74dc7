"""Ge et al., "Generative OpenMax for Multi-Class Open Set Classification" (2017).

A class-conditional GAN generates images from mixtures of class vectors. Those that SoftMax does not
assign to the mixture's dominant class form the synthetic class of a second classifier.
"""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

from osrbench.methods.softmax import SoftMax
from osrbench.networks.dcgan import Discriminator, Generator, compute_gan_loss
from osrbench.training import Stage, Task, Training, Update


class ConditionalGAN(Training):
    """A DCGAN with latent size `noise`, base channel count `width`, and label smoothing."""

    noise: int = 50
    width: int = 64
    real_label: float = 0.9

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.generator = Generator(task.size, self.noise, self.width, task.classes, task.channels)
        self.discriminator = Discriminator(task.size, self.width, task.classes)

    def generate_images(self, class_vectors: Tensor) -> Tensor:
        """Generate one image for each row of `class_vectors` (N, K)."""
        latents = torch.randn(len(class_vectors), self.noise, device=class_vectors.device)
        return self.generator(latents, class_vectors)

    def compute_discriminator_loss(self, images: Tensor, labels: Tensor) -> Tensor:
        class_vectors = self.one_hot(labels)
        with torch.no_grad():
            generated = self.generate_images(class_vectors)
        real_loss = compute_gan_loss(self.discriminator(images, class_vectors), self.real_label)
        return real_loss + compute_gan_loss(self.discriminator(generated, class_vectors), target=0)

    def compute_generator_loss(self, images: Tensor, labels: Tensor) -> Tensor:
        class_vectors = self.one_hot(labels)
        generated = self.generate_images(class_vectors)
        return compute_gan_loss(self.discriminator(generated, class_vectors), target=1)

    def stages(self) -> list[Stage]:
        recipe = self.task.recipe.beside(
            epochs=25, min_steps=1000, batch=64, optimizer="adam", lr=2e-4, momentum=0.5
        )
        updates = [
            Update(self.compute_discriminator_loss, [self.discriminator]),
            Update(self.compute_generator_loss, [self.generator]),
        ]
        return [Stage("GAN", recipe, updates)]


def sample_mixtures(count: int, class_count: int) -> Tensor:
    """Return class vectors (count, K) with K − 1 Gaussian entries and a sum of 1.

    The paper gives no variance. With 1 / 2K, a mixture has about the norm of the one-hot training
    inputs; with 1, the generator produces stripes and blank images. The entry that completes the
    sum has a larger variance, so the entries are shuffled to keep the classes symmetric.
    """
    sampled = 1 / class_count + torch.randn(count, class_count - 1) / (2 * class_count) ** 0.5
    entries = torch.cat([sampled, 1 - sampled.sum(1, keepdim=True)], 1)
    return entries.gather(1, torch.rand(count, class_count).argsort(1))


def select_misclassified(
    logit_batches: Iterable[np.ndarray], mixtures: np.ndarray, target_count: int
) -> tuple[list[int], int]:
    """Return the rows whose predicted class is not their mixture's dominant class.

    `logit_batches` is consumed until `target_count` rows are found. The second result is the number
    of rows that were evaluated.
    """
    dominant_classes = mixtures.argmax(axis=1)
    selected_rows: list[int] = []
    evaluated_count = 0
    for logits in logit_batches:
        rows = np.arange(evaluated_count, evaluated_count + len(logits))
        selected_rows += rows[logits.argmax(axis=1) != dominant_classes[rows]].tolist()
        evaluated_count += len(logits)
        if len(selected_rows) >= target_count:
            break
    return selected_rows, evaluated_count


class GSoftMax(SoftMax):
    """SoftMax with an additional class for the synthetic images."""

    def __init__(self, task: Task) -> None:
        super().__init__(task, extra_classes=1)
