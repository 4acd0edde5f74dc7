"""Speed cases for training, augmentation and inference. They do not need Snakemake.

Each `set_up_*` function returns a function that runs one round and returns its image count.
"""

import itertools
import re
import resource
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import plain_loop
import torch

from osrbench.code.loader import resolve_reference
from osrbench.config.recipes import RecipeFile
from osrbench.storage.metadata import ModelMetadata
from osrbench.training.augmentation import augment_batch
from osrbench.training.devices import configure_malloc, move_to_device
from osrbench.training.inference import compute_outputs, prepare_for_inference
from osrbench.training.serialization import build_model
from osrbench.training.stage_trainer import StageTrainer

PROJECT_ROOT = Path(__file__).parents[2]
SOFTMAX = "osrbench.methods.softmax:SoftMax"
TRAINING_IMAGE_COUNT = 28_500  # CIFAR-10's six known classes


class RoundResult(NamedTuple):
    images_per_second: float
    peak_megabytes: float


def read_training_references():
    """Return the reference of each built-in training rule, by training name."""
    paths = sorted(PROJECT_ROOT.glob("workflow/rules/methods/*.smk"))
    source = "".join(path.read_text() for path in paths)
    return dict(re.findall(r'model\("([\w-]+)"\),\s+params:\s+training="(.+)"', source))


def load_recipe(name, dataset="cifar10", **overrides):
    recipe = RecipeFile(name, [PROJECT_ROOT / "config/recipes"]).build_recipe(dataset, overrides)
    return recipe.model_copy(update={"network": resolve_reference(recipe.network, "networks")})


def create_model(training, recipe_name="paper", size=32, dataset="cifar10", seed=0, **overrides):
    recipe = load_recipe(recipe_name, dataset, **overrides)
    metadata = ModelMetadata(
        training=training, settings={}, recipe=recipe, classes=list("abcdef"), size=size
    )
    return build_model(metadata, seed=seed)


def generate_examples(count, size):
    rng = np.random.default_rng(0)
    pixels = rng.integers(256, size=(count, size, size, 3), dtype=np.uint8)
    return pixels, rng.integers(6, size=count)


def set_up_plain_training(device, step_count, training, stage_index, size, recipe_name):
    model = create_model(training, "paper", size)
    stage = model.stages()[stage_index]
    pixels, labels = generate_examples(TRAINING_IMAGE_COUNT, size)
    steps = plain_loop.iter_training_steps(model, stage, pixels, labels, device)
    return lambda: stage.recipe.batch * len(list(itertools.islice(steps, step_count)))


def set_up_tuned_training(device, step_count, training, stage_index, size, recipe_name):
    configure_malloc()
    model = create_model(training, recipe_name, size)
    move_to_device(model, device)
    stage = model.stages()[stage_index]
    examples = generate_examples(TRAINING_IMAGE_COUNT, size)
    trainer = StageTrainer(model, stage, *(torch.from_numpy(x).to(device) for x in examples), (0,))
    trainer.steps_per_epoch = min(step_count, trainer.steps_per_epoch)  # one epoch per round

    def train_epoch():
        for _ in range(trainer.steps_per_epoch):
            trainer.step()
        return min(trainer.steps_per_epoch * stage.recipe.batch, TRAINING_IMAGE_COUNT)

    return train_epoch


def set_up_plain_augmentation(device, step_count, overrides):
    recipe = load_recipe("strong", **overrides)
    dataset = plain_loop.ImageDataset(*generate_examples(TRAINING_IMAGE_COUNT, 32), recipe)
    loader = plain_loop.create_loader(dataset, recipe.batch, device, shuffle=True)
    return lambda: sum(len(images.to(device)) for images, _ in loader)


def set_up_tuned_augmentation(device, step_count, overrides):
    recipe = load_recipe("strong", **overrides)
    pixels = torch.from_numpy(generate_examples(TRAINING_IMAGE_COUNT, 32)[0]).to(device)

    def augment_epoch():
        for rows in torch.randperm(TRAINING_IMAGE_COUNT, device=device).split(recipe.batch):
            images = augment_batch(pixels, rows, recipe)
        images.sum().item()  # synchronizes with the device
        return TRAINING_IMAGE_COUNT

    return augment_epoch


def set_up_plain_inference(device, step_count, size):
    model = create_model(SOFTMAX, size=size)
    pixels, _ = generate_examples(3 * step_count * 128, size)
    return lambda: len(plain_loop.compute_logits(model, pixels, device))


def set_up_tuned_inference(device, step_count, size):
    configure_malloc()
    model = prepare_for_inference(create_model(SOFTMAX, size=size), device)
    pixels, _ = generate_examples(3 * step_count * 128, size)
    return lambda: len(compute_outputs(model, pixels, device)["logits"])


def serve_rounds(connection, setup, device_name, *arguments):
    """Run one round and send its `RoundResult` for each true value that `connection` receives."""
    run_round = setup(torch.device(device_name), *arguments)
    while connection.recv():
        start_time = time.perf_counter()
        rate = run_round() / (time.perf_counter() - start_time)
        peak_kilobytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        connection.send(RoundResult(rate, peak_kilobytes / 1024))
