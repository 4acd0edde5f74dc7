"""Loads pretrained backbone weights, and extracts features with them."""

from pathlib import Path

import numpy as np
import safetensors.torch
import torch

from osrbench.networks.pretrained import PretrainedNetwork
from osrbench.training.inference import iter_batches, prepare_for_inference, use_inference_mode
from osrbench.training.random_state import RandomState


class FeatureExtractor(torch.nn.Module):
    """A frozen pretrained network on `device`."""

    def __init__(self, name: str, weights_path: Path, device: torch.device) -> None:
        super().__init__()
        self.device = device
        with RandomState(seed=0).activate():
            self.network = PretrainedNetwork(name)
        load_backbone_weights(self, weights_path)
        prepare_for_inference(self, device)

    def extract_features(self, pixels: np.ndarray) -> np.ndarray:
        """Map uint8 `pixels` (N, H, W, 3) to float32 features (N, network.width)."""
        batches = iter_batches(pixels, self.device, input_size=self.network.input_size[0])
        with use_inference_mode(self, self.device):
            return torch.cat([self.network(images).cpu() for images in batches]).numpy()


def load_backbone_weights(model: torch.nn.Module, weights_path: Path) -> None:
    """Load the weights into every `PretrainedNetwork` in `model`."""
    for module in model.modules():
        if isinstance(module, PretrainedNetwork):
            module.load_state_dict(safetensors.torch.load_file(weights_path))
