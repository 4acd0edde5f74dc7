"""The steps that download a pretrained backbone and extract its features."""

from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch

from osrbench.config.hardware import Hardware
from osrbench.data.images import broadcast_to_rgb
from osrbench.errors import StudyError
from osrbench.files import atomic_write_path, write_file
from osrbench.networks.pretrained import PretrainedNetwork
from osrbench.training.backbones import FeatureExtractor
from osrbench.training.devices import acquire_device, get_device_name

CHUNK_SIZE = 256


def download_backbone(output: Path, *, name: str) -> None:
    try:
        network = PretrainedNetwork(name, download=True)
    except (OSError, RuntimeError) as error:
        raise StudyError(
            f"Failed to download the weights for pretrained={name!r}: {error}"
        ) from error
    write_file(output, safetensors.torch.save(network.state_dict()))


def extract_features(
    output: Path, *, images: Path, weights: Path, hardware: Hardware
) -> dict[str, Any]:
    """Write the features (N, D) of a dataset. Rows are independent, so no test data leaks."""
    pixels = np.load(images, mmap_mode="r") if images.stat().st_size else np.empty(0)
    with acquire_device(hardware) as device:
        extractor = FeatureExtractor(weights.stem, weights, device)
        features = np.empty((len(pixels), extractor.network.width), np.float32)
        for start in range(0, len(pixels), CHUNK_SIZE):
            rows = slice(start, start + CHUNK_SIZE)
            features[rows] = extractor.extract_features(broadcast_to_rgb(pixels[rows]))
    with atomic_write_path(output) as temporary_path:
        np.save(temporary_path, features)
    return {"device": get_device_name(device)}
