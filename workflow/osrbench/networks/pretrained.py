"""Pretrained networks from timm, which the optional extra `pretrained` installs."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from osrbench.errors import StudyError


class PretrainedNetwork(nn.Module):
    """A timm model without its classifier, with the model's input size and normalization."""

    def __init__(self, name: str, download: bool = False) -> None:
        import timm

        super().__init__()
        if not timm.is_model(name):
            raise StudyError(f"pretrained: timm has no model '{name}'. See timm.list_pretrained().")
        self.model: Any = timm.create_model(name, pretrained=download, num_classes=0)
        data_config = timm.data.resolve_model_data_config(self.model)
        self.input_size = data_config["input_size"][1:]
        self.mean = nn.Buffer(torch.tensor(data_config["mean"])[:, None, None])
        self.deviation = nn.Buffer(torch.tensor(data_config["std"])[:, None, None])
        self.width: int = self.model.head_hidden_size  # type: ignore[assignment]

    def forward(self, images: Tensor) -> Tensor:
        resized = F.interpolate(images, self.input_size, mode="bilinear", antialias=True)
        return self.model((resized - self.mean) / self.deviation)


class PrecomputedFeatures(nn.Identity):
    """The network of a frozen recipe, whose inputs are already the features (N, width)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
