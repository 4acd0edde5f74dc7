from torch import Tensor, nn

from osrbench.code.loader import load_reference
from osrbench.config.recipes import Recipe
from osrbench.networks.pretrained import PrecomputedFeatures, PretrainedNetwork


class Backbone(nn.Module):
    """The recipe's input normalization and network. It maps images to features (N, width).

    `recipe.network` names a module class that is constructed as `Network(size, dropout)` and has
    the attribute `width`.
    """

    def __init__(self, recipe: Recipe, size: int) -> None:
        super().__init__()
        self.normalize = recipe.normalize and not recipe.pretrained
        if not recipe.pretrained:
            network = load_reference(recipe.network)(size, recipe.dropout)
        elif recipe.frozen:
            network = PrecomputedFeatures(size)
        else:
            network = PretrainedNetwork(recipe.pretrained)
        self.body = network
        self.width: int = network.width

    def forward(self, images: Tensor) -> Tensor:
        return self.body(normalize_images(images) if self.normalize else images)


def normalize_images(images: Tensor) -> Tensor:
    """Normalize with a constant mean and standard deviation, which depend on no dataset."""
    return (images - 0.5) / 0.25
