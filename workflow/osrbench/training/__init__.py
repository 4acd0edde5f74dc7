"""The interface between a method and the trainer."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from osrbench.config.recipes import Recipe
from osrbench.networks.backbone import Backbone


@dataclass(frozen=True)
class Task:
    """The constructor argument of a `Training`.

    Attributes:
        classes: The number of known classes, K. Synthetic images have label K.
        size: The image height and width in pixels. With a frozen recipe, the feature count.
        recipe: The study's recipe, with the overrides of the dataset and the variant.
        inputs: The paths of the training rule's additional inputs, by name.
        channels: 1 if all training images are gray, and otherwise 3. Images are RGB in both cases.
            A generator must produce this many channels, or color would identify its images.
    """

    classes: int
    size: int
    recipe: Recipe
    inputs: Mapping[str, Any] = field(default_factory=dict)
    channels: int = 3

    def network(self) -> Backbone:
        """Create the recipe's network, which maps images to features (N, network.width)."""
        return Backbone(self.recipe, self.size)


class Update(NamedTuple):
    """One optimizer step on a batch.

    Attributes:
        loss: Maps images (N, 3, size, size) and labels (N,) to a scalar.
        learners: The modules and parameters to optimize. Updates of one stage share an optimizer
            if they pass the same list object.
        recipe: The optimizer's settings and schedule. The default is the stage's recipe.
    """

    loss: Callable[[Tensor, Tensor], Tensor]
    learners: Sequence[nn.Module | nn.Parameter]
    recipe: Recipe | None = None


class Stage(NamedTuple):
    """A sequence of epochs, in which every update is applied to each batch in order.

    Attributes:
        name: The name in logs and progress bars.
        recipe: The stage's length, batch size and augmentation, and the default optimizer.
        updates: The optimizer steps per batch.
        frozen: The modules that stay in evaluation mode.
        balanced: If true, half of each batch is synthetic, and an epoch is one pass over the real
            images. Otherwise, it is one pass over the shuffled real and synthetic images.
    """

    name: str
    recipe: Recipe
    updates: Sequence[Update]
    frozen: Sequence[nn.Module] = ()
    balanced: bool = False


class Training(nn.Module):
    """The base class of trainings. A subclass implements `outputs`, and `loss` or `stages`.

    `images` is a float32 RGB tensor (N, 3, size, size) in [0, 1]. With a frozen recipe it holds the
    backbone's features (N, size) instead.

    A class attribute that holds a number, boolean or string is a setting, which a variant can
    override. A direct submodule that contains a 2-D convolution runs under bfloat16 autocast where
    the hardware supports it, and returns float32.

    Attributes:
        needs_images: If true, planning rejects a frozen recipe. It is not a setting.
        task: The constructor argument.
        progress: A scalar buffer with the completed fraction of the current stage's steps.
    """

    needs_images = False

    def __init__(self, task: Task) -> None:
        super().__init__()
        self.task = task
        self.progress = nn.Buffer(torch.zeros(()))

    def loss(self, images: Tensor, labels: Tensor) -> Tensor:
        """Return the scalar loss of a batch. `labels` are int64 class indices, (N,)."""
        raise NotImplementedError(f"{type(self).__name__} must define loss() or stages().")

    def outputs(self, images: Tensor) -> dict[str, Tensor]:
        """Return the scorer's inputs by name, each of shape (N, ...).

        The built-in scorers read `logits`, (N, K) or (N, K + 1), and `features`, (N, D).
        """
        raise NotImplementedError(f"{type(self).__name__} must define outputs().")

    def stages(self) -> list[Stage]:
        """Return the stages in order. The default minimizes `loss` over all parameters."""
        return [Stage("classifier", self.task.recipe, [Update(self.loss, [self])])]

    def one_hot(self, labels: Tensor) -> Tensor:
        """Encode `labels` (N,) as float32 (N, K). The label K gives a row of zeros."""
        return (labels[:, None] == torch.arange(self.task.classes, device=labels.device)).float()
