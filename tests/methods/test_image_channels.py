"""Generators and decoders produce gray images for a gray dataset."""

import numpy as np
import pytest
import torch
from support import build_training

from osrbench.data.images import count_channels
from osrbench.methods.arpl import ARPLConfusingSamples
from osrbench.methods.c2ae import C2AE
from osrbench.methods.cgdl import CGDL
from osrbench.methods.crosr import DHRNetClassifier, LadderNetClassifier
from osrbench.methods.gopenmax import ConditionalGAN
from osrbench.methods.osrci import EncoderDecoderGAN


class UNetC2AE(C2AE):
    unet = True


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    ("training", "module_name"),
    [
        (ConditionalGAN, "generator"),
        (ARPLConfusingSamples, "generator"),
        (EncoderDecoderGAN, "decoder"),
        (C2AE, "decoder"),
        (UNetC2AE, "decoder"),
        (CGDL, "decoder"),
        (DHRNetClassifier, "network"),
        (LadderNetClassifier, "network"),
    ],
)
def test_generated_images_have_task_channels(training, module_name, channels):
    model, outputs = build_training(training, channels=channels), []
    getattr(model, module_name).register_forward_hook(lambda *values: outputs.append(values[-1]))
    for update in model.stages()[-1].updates:
        update.loss(torch.rand(4, 3, 8, 8), torch.arange(4) % 3)
    assert outputs
    for output in outputs:
        images = output[-1] if isinstance(output, tuple) else output
        assert images.shape[1:] == (3, 8, 8)
        assert bool((images == images[:, :1]).all()) == (channels == 1)


@pytest.mark.parametrize("channel", range(3))
def test_one_colored_pixel_makes_dataset_rgb(channel):
    pixels = np.random.default_rng(0).integers(255, size=(5, 8, 8, 1)).repeat(3, axis=3)
    assert count_channels(pixels) == 1
    pixels[-1, -1, -1, channel] += 1
    assert count_channels(pixels) == 3
