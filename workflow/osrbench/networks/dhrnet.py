"""DHRNet and LadderNet (Yoshihashi et al., 2019): classifiers that reconstruct their input."""

from itertools import pairwise

from torch import Tensor, nn

from osrbench.networks.dcgan import expand_to_rgb, require_power_of_two

GROUP_CHANNELS = ((3, 64, 64), (64, 128, 128), (128, 256, 256, 256))


class DHRNet(nn.Module):
    """Each group's output x_l has a lateral connection to the decoder.

        x̃_l = up_l(x̃_{l+1} + expand_l(compress_l(x_l)))

    With `bottleneck` = 0 channels the connections are identities, which gives LadderNet.
    `dropout` = 0.2 gives the published rates of 0.25 and 0.5.
    """

    width = 512

    def __init__(self, size: int, dropout: float, bottleneck: int, image_channels: int = 3) -> None:
        super().__init__()
        require_power_of_two(size)
        self.is_gray = image_channels == 1
        self.groups, self.compress, self.expand, self.ups = (nn.ModuleList() for _ in range(4))
        for channels in GROUP_CHANNELS:
            group = nn.Sequential()
            for in_channels, out_channels in pairwise(channels):
                convolution = nn.Conv2d(in_channels, out_channels, 3, padding=1, bias=False)
                group.extend([convolution, nn.BatchNorm2d(out_channels), nn.ReLU(inplace=True)])
            self.groups.append(group.extend([nn.MaxPool2d(2), nn.Dropout(1.25 * dropout)]))
            self.compress.append(create_lateral_layer(channels[-1], bottleneck, nn.ReLU()))
            self.expand.append(create_lateral_layer(bottleneck, channels[-1]))
            upsample = nn.ConvTranspose2d(channels[-1], channels[0], 2, 2)
            self.ups.append(nn.Sequential(upsample, nn.ReLU()) if self.ups else upsample)
        self.dense = nn.Sequential(nn.Flatten())
        for in_features in (GROUP_CHANNELS[-1][-1] * (size // 8) ** 2, self.width):
            self.dense.extend([nn.Linear(in_features, self.width), nn.BatchNorm1d(self.width)])
            self.dense.extend([nn.ReLU(), nn.Dropout(min(0.5, 2.5 * dropout))])

    def forward(self, images: Tensor) -> tuple[Tensor, list[Tensor], Tensor]:
        """Return the features (N, width), each group's latent map, and the reconstruction."""
        feature_maps, latents = images, []
        for group, compress in zip(self.groups, self.compress, strict=True):
            feature_maps = group(feature_maps)
            latents.append(compress(feature_maps))
        reconstruction = feature_maps.new_zeros(())
        levels = list(zip(latents, self.expand, self.ups, strict=True))
        for latent, expand, upsample in reversed(levels):
            reconstruction = upsample(reconstruction + expand(latent))
        if self.is_gray:
            # One output channel would triple this layer's effective learning rate, and diverge.
            reconstruction = expand_to_rgb(reconstruction.mean(1, keepdim=True))
        return self.dense(feature_maps), latents, reconstruction


def create_lateral_layer(in_channels: int, out_channels: int, *activations: nn.Module) -> nn.Module:
    """Return a 3 × 3 convolution, or the identity if either channel count is 0."""
    if in_channels and out_channels:
        return nn.Sequential(nn.Conv2d(in_channels, out_channels, 3, padding=1), *activations)
    return nn.Identity()
