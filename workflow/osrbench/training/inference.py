"""Batched inference with a trained model."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from osrbench.errors import StudyError
from osrbench.training import Training
from osrbench.training.augmentation import convert_to_input
from osrbench.training.devices import move_to_device
from osrbench.training.precision import build_autocast_forwards, replace_forwards

PRETRAINED_INPUT_SIZE = 224  # of most timm models; it determines only the batch size
PIXELS_PER_BATCH = {"cpu": 2**15, "cuda": 2**20}  # fits a CPU's cache, or saturates a GPU


def prepare_for_inference[Model: nn.Module](model: Model, device: torch.device) -> Model:
    """Fold batch norm and move `model` to `device`. The model cannot be trained afterwards.

    It is modified in place, because a user's model may not support `copy.deepcopy`.
    """
    fold_batch_norm(model.eval())
    move_to_device(model, device)
    return model


def fold_batch_norm(model: nn.Module) -> None:
    """In each `nn.Sequential`, fuse every convolution with a batch norm that directly follows."""
    for layers in [module for module in model.modules() if type(module) is nn.Sequential]:
        for index, (first, second) in enumerate(pairwise(list(layers))):
            if type(first) is nn.Conv2d and type(second) is nn.BatchNorm2d:
                layers[index] = nn.utils.fuse_conv_bn_eval(first, second)
                layers[index + 1] = nn.Identity()


@contextmanager
def use_inference_mode(
    model: nn.Module, device: torch.device, *, gpu_autocast: bool = False
) -> Iterator[None]:
    """Disable gradients and TF32. Autocast applies on a CPU, and with `gpu_autocast` on a GPU."""
    use_autocast = gpu_autocast or device.type != "cuda"
    with (
        replace_forwards(build_autocast_forwards(model, device) if use_autocast else {}),
        torch.backends.cudnn.flags(enabled=True, benchmark=False, allow_tf32=False),
        torch.no_grad(),
    ):
        yield


def iter_batches(pixels: np.ndarray, device: torch.device, input_size: int = 0) -> Iterator[Tensor]:
    """Yield `pixels` as batches of network input. Pass `input_size` if the network resizes it."""
    pixels_per_image = input_size**2 or (pixels.shape[1] ** 2 if pixels.ndim == 4 else 1)
    pixels_per_batch = PIXELS_PER_BATCH.get(device.type, PIXELS_PER_BATCH["cpu"])
    batch_size = max(4, pixels_per_batch // pixels_per_image)
    for start in range(0, len(pixels), batch_size):
        yield convert_to_input(torch.tensor(pixels[start : start + batch_size], device=device))


def compute_batch_outputs(model: Training, images: Tensor) -> dict[str, Tensor]:
    outputs = model.outputs(images)
    for name, value in outputs.items():
        if not isinstance(value, Tensor) or value.shape[:1] != images.shape[:1]:
            actual = f"shape {tuple(value.shape)}" if isinstance(value, Tensor) else type(value)
            raise StudyError(
                f"{type(model).__name__}.outputs() returned {name!r} with {actual} for "
                f"{len(images)} images. Each output must be a tensor with one row per image."
            )
    return outputs


def compute_outputs(
    model: Training, pixels: np.ndarray, device: torch.device
) -> dict[str, np.ndarray]:
    """Return `model.outputs` of all `pixels`, for a model from `prepare_for_inference`."""
    is_resized = model.task.recipe.pretrained and pixels.ndim == 4
    batches = iter_batches(pixels, device, PRETRAINED_INPUT_SIZE if is_resized else 0)
    with use_inference_mode(model, device):
        outputs = [compute_batch_outputs(model, images) for images in batches]
    return {name: torch.cat([x[name] for x in outputs]).cpu().numpy() for name in outputs[0]}
