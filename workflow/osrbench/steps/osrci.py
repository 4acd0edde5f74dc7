"""The step that generates OSRCI's counterfactual images."""

from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from torch.optim.swa_utils import update_bn

from osrbench.config.hardware import Hardware
from osrbench.config.recipes import PAPER_EPOCHS
from osrbench.data.splits import load_images, read_split
from osrbench.methods.osrci import EncoderDecoderGAN, search_counterfactuals
from osrbench.steps.arrays import write_arrays
from osrbench.training.augmentation import convert_to_pixels
from osrbench.training.devices import acquire_device, get_device_name
from osrbench.training.inference import iter_batches, prepare_for_inference, use_inference_mode
from osrbench.training.serialization import load_model

PUBLISHED_IMAGE_COUNT = 3200
MIN_IMAGE_COUNT = 512
BATCH_NORM_IMAGE_COUNT = 256
SEARCH_STEP_COUNT = 100


def generate_counterfactuals(
    output: Path,
    *,
    gan: Path,
    model: Path,
    split: Path,
    datasets: list[Path],
    seed: int,
    hardware: Hardware,
) -> dict[str, Any]:
    """The image count scales with the classifier's epochs, up to 20 % of the training images."""
    gan_model, classifier = cast(EncoderDecoderGAN, load_model(gan)), load_model(model)
    rows, recipe = read_split(split), classifier.task.recipe
    count = max(MIN_IMAGE_COUNT, round(PUBLISHED_IMAGE_COUNT * recipe.epochs / PAPER_EPOCHS))
    indices = np.random.default_rng(seed).permutation(len(rows))[:count]
    pixels = load_images([rows[index] for index in indices], datasets)
    sources = pixels[: len(rows) // 5 + 1]
    step_count = min(SEARCH_STEP_COUNT, recipe.max_steps or SEARCH_STEP_COUNT)
    with (
        acquire_device(hardware) as device,
        use_inference_mode(prepare_for_inference(gan_model, device), device, gpu_autocast=True),
        use_inference_mode(prepare_for_inference(classifier, device), device, gpu_autocast=True),
    ):
        # Recompute the decoder's batch norm statistics without the critic's random latents.
        batches = iter_batches(pixels[:BATCH_NORM_IMAGE_COUNT], device)
        update_bn([torch.cat([gan_model.encode(batch) for batch in batches])], gan_model.decoder)
        images = [
            convert_to_pixels(search_counterfactuals(gan_model, classifier, batch, step_count))
            for batch in iter_batches(sources, device)
        ]
    write_arrays(output, {"images": np.concatenate(images), "sources": sources})
    return {"device": get_device_name(device)}
