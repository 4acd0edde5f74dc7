"""The step of every training rule."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from osrbench.config.hardware import Hardware
from osrbench.config.recipes import Recipe
from osrbench.data.images import count_channels
from osrbench.steps.examples import load_examples
from osrbench.storage.metadata import DeclaredInputs, ModelMetadata
from osrbench.training.backbones import load_backbone_weights
from osrbench.training.checkpoints import Checkpoint
from osrbench.training.devices import acquire_device, get_device_name
from osrbench.training.serialization import build_model, save_model
from osrbench.training.trainer import Trainer


def train_model(
    output: Path,
    *,
    split: Path,
    datasets: list[Path],
    synthetic: Path | None = None,
    initial: Path | None = None,
    backbone: Sequence[Path] = (),
    inputs: DeclaredInputs,
    training: str,
    settings: dict[str, Any],
    recipe: Recipe,
    seed: int,
    name: str,
    hardware: Hardware,
    checkpoint: Path,
    migrate_checkpoint: Callable[..., None],
) -> dict[str, Any]:
    """Train and save a model. The model `initial` initializes the weights of matching names."""
    pixels, labels, classes = load_examples(split, datasets, synthetic)
    metadata = ModelMetadata(
        training=training,
        settings=settings,
        recipe=recipe,
        classes=classes,
        size=pixels.shape[1],
        channels=3 if recipe.frozen else count_channels(pixels),
    )
    model = build_model(metadata, inputs, seed)
    for weights_path in backbone:
        load_backbone_weights(model, weights_path)
    if initial:
        model.load_state_dict(safetensors.torch.load_file(initial), strict=False)

    contents = (pixels.data, labels.data, initial.read_bytes() if initial else b"")
    migrate_checkpoint(metadata, name, seed, contents)
    with acquire_device(hardware) as device:
        trainer = Trainer(
            model,
            torch.from_numpy(pixels).to(device),
            torch.from_numpy(labels).to(device),
            seed=seed,
            name=name,
            checkpoint=Checkpoint(checkpoint),
        )
        trainer.train()
        save_model(output, model, metadata)
    return {
        "device": get_device_name(device),
        "training_seconds": round(trainer.elapsed_seconds, 2),
    }
