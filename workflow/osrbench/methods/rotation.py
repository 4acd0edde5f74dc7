"""Self-supervised label augmentation by rotation, after Lee et al. (2020)."""

import torch
from torch import Tensor
from torch.nn import functional as F

from osrbench.methods.softmax import SoftMax
from osrbench.training import Task

ROTATION_COUNT = 4


class RotationClassifier(SoftMax):
    """Classify each (class, rotation) pair, with rotations of 0°, 90°, 180° and 270°.

    Training samples one rotation per image, so an epoch costs the same as SoftMax's. Inference
    evaluates all four, and a class's logit is the mean over its four matching pairs.
    """

    needs_images = True

    def __init__(self, task: Task) -> None:
        super().__init__(task, extra_classes=(ROTATION_COUNT - 1) * task.classes)

    def loss(self, images: Tensor, labels: Tensor) -> Tensor:
        rotations = torch.randint_like(labels, ROTATION_COUNT)
        views = [rotate_images(images, k).permute(0, 2, 3, 1) for k in range(ROTATION_COUNT)]
        rows = torch.arange(len(labels), device=labels.device)
        rotated = torch.stack(views)[rotations, rows].permute(0, 3, 1, 2)
        joint_labels = ROTATION_COUNT * labels + rotations
        return F.cross_entropy(self.head(self.network(rotated)), joint_labels)

    def outputs(self, images: Tensor) -> dict[str, Tensor]:
        """Return `features` (N, 4 D), concatenated over the rotations, and `logits` (N, K)."""
        features = [self.network(rotate_images(images, k)) for k in range(ROTATION_COUNT)]
        logits = [self.head(x)[:, k::ROTATION_COUNT] for k, x in enumerate(features)]
        return {"features": torch.cat(features, 1), "logits": torch.stack(logits).mean(0)}


def rotate_images(images: Tensor, rotation: int) -> Tensor:
    """Rotate images (N, C, H, W) counterclockwise by `rotation` · 90°."""
    return images.rot90(rotation, (2, 3)).contiguous(memory_format=torch.channels_last)
