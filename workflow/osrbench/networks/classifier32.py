from itertools import pairwise

import torch
from torch import Tensor, nn


class Classifier32(nn.Module):
    """The nine-layer CNN of Neal et al. (2018), with global average pooling as in ARPL's code."""

    width = 128

    def __init__(self, size: int, dropout: float) -> None:
        super().__init__()
        self.trunk = nn.Sequential()
        for channels in ((3, 64, 64, 128), (128,) * 4, (128,) * 4):
            self.trunk.append(nn.Dropout2d(dropout))
            layer_shapes = zip(pairwise(channels), (1, 1, 2), strict=True)
            for (in_channels, out_channels), stride in layer_shapes:
                convolution = nn.Conv2d(in_channels, out_channels, 3, stride, padding=1, bias=False)
                norm = nn.BatchNorm2d(out_channels)
                nn.init.normal_(convolution.weight, 0, 0.05)
                nn.init.normal_(norm.weight, 1, 0.02)
                self.trunk.extend([convolution, norm, nn.LeakyReLU(0.2, inplace=True)])

    def forward(self, images: Tensor) -> Tensor:
        feature_maps = self.trunk(images).permute(0, 2, 3, 1)  # keeps the gradient channels-last
        return feature_maps.mean((1, 2), dtype=torch.float32)
