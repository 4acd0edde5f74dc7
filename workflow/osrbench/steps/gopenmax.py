"""The steps that generate and select G-OpenMax's synthetic images."""

import logging
from pathlib import Path
from typing import Any, cast

import numpy as np

from osrbench.config.hardware import Hardware
from osrbench.data.splits import get_class_names, read_split
from osrbench.errors import StudyError
from osrbench.methods.gopenmax import ConditionalGAN, sample_mixtures, select_misclassified
from osrbench.steps.arrays import read_arrays, write_arrays
from osrbench.training.augmentation import convert_to_pixels
from osrbench.training.devices import CPU, acquire_device, configure_malloc, get_device_name
from osrbench.training.inference import compute_outputs, prepare_for_inference, use_inference_mode
from osrbench.training.random_state import RandomState
from osrbench.training.serialization import load_model

log = logging.getLogger(__name__)

CANDIDATES_PER_SAMPLE = 8
BATCH_SIZE = 256
TARGET_COUNT_KEY = "wanted"  # stored in the candidates' .npz file


def generate_candidates(
    output: Path, *, gan: Path, split: Path, seed: int, hardware: Hardware
) -> dict[str, Any]:
    """Generate candidates for a synthetic class that has the mean size of the known classes."""
    rows = read_split(split)
    class_count = len(get_class_names(rows))
    target_count = len(rows) // class_count
    with acquire_device(hardware) as device:
        model = prepare_for_inference(cast(ConditionalGAN, load_model(gan)), device)
        with RandomState(seed, device).activate(), use_inference_mode(model, device):
            mixtures = sample_mixtures(CANDIDATES_PER_SAMPLE * target_count, class_count)
            batches = [
                convert_to_pixels(model.generate_images(batch.to(device)))
                for batch in mixtures.split(BATCH_SIZE)
            ]
    arrays = {"images": np.concatenate(batches), "mixtures": mixtures.numpy()}
    write_arrays(output, {**arrays, TARGET_COUNT_KEY: np.array(target_count)})
    return {"device": get_device_name(device)}


def select_candidates(output: Path, *, candidates: Path, model: Path) -> dict[str, int]:
    """Keep the candidates that `model` does not assign to their mixture's dominant class."""
    configure_malloc()
    arrays = read_arrays(candidates)
    images, mixtures = arrays["images"], arrays["mixtures"]
    target_count = int(arrays[TARGET_COUNT_KEY])
    classifier = prepare_for_inference(load_model(model), CPU)
    logit_batches = (
        compute_outputs(classifier, images[start : start + BATCH_SIZE], CPU)["logits"]
        for start in range(0, len(images), BATCH_SIZE)
    )
    rows, evaluated_count = select_misclassified(logit_batches, mixtures, target_count)
    if not rows:
        raise StudyError(
            f"Selection kept none of the {evaluated_count} generated images: the classifier "
            "assigns each to its mixture's dominant class, so the synthetic class is empty."
        )
    log.info(f"{len(rows)} of {evaluated_count} candidates qualify; the target is {target_count}.")
    selected = rows[:target_count]
    write_arrays(output, {"images": images[selected], "mixtures": mixtures[selected]})
    return {"evaluated_count": evaluated_count, "qualified_count": len(rows)}
