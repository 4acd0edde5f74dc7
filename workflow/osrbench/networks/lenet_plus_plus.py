from itertools import pairwise

from torch import Tensor, nn


class LenetPlusPlus(nn.Module):
    """LeNet++ (Wen et al., 2016), with two features for plotting. It ignores `dropout`."""

    width = 2

    def __init__(self, size: int, dropout: float) -> None:
        super().__init__()
        self.trunk = nn.Sequential()
        for in_channels, channels in pairwise((3, 32, 64, 128)):
            self.trunk.extend([nn.Conv2d(in_channels, channels, 5, padding=2), nn.PReLU()])
            self.trunk.extend([nn.Conv2d(channels, channels, 5, padding=2), nn.PReLU()])
            self.trunk.append(nn.MaxPool2d(2))
        self.plane = nn.Sequential(nn.Flatten(), nn.Linear(128 * (size // 8) ** 2, 2), nn.PReLU())

    def forward(self, images: Tensor) -> Tensor:
        return self.plane(self.trunk(images))
