"""Model files: safetensors weights, with the metadata to construct the model."""

from pathlib import Path

import safetensors.torch
import torch

from osrbench.code.loader import load_reference
from osrbench.files import write_file
from osrbench.storage.metadata import (
    METADATA_KEY,
    DeclaredInputs,
    ModelMetadata,
    read_model_metadata,
)
from osrbench.storage.migrations import get_format2_settings
from osrbench.training import Task, Training
from osrbench.training.random_state import RandomState


def build_model(
    metadata: ModelMetadata, inputs: DeclaredInputs | None = None, seed: int = 0
) -> Training:
    """Construct the model, with initial weights that depend only on `seed`."""
    class_count, settings = len(metadata.classes), metadata.settings
    task = Task(class_count, metadata.size, metadata.recipe, inputs or {}, metadata.channels)
    with RandomState(seed).activate():
        if metadata.format == 2:
            settings = get_format2_settings(load_reference(metadata.training)) | settings
        return load_reference(metadata.training, settings)(task)


def save_model(path: Path, model: Training, metadata: ModelMetadata) -> None:
    weights = {
        name: value.cpu().clone(memory_format=torch.contiguous_format)
        for name, value in model.state_dict().items()
    }
    write_file(path, safetensors.torch.save(weights, {METADATA_KEY: metadata.model_dump_json()}))


def load_model(
    path: Path, inputs: DeclaredInputs | None = None, metadata: ModelMetadata | None = None
) -> Training:
    """Load the model at `path`. If given, `metadata` overrides the file's metadata."""
    model = build_model(metadata or read_model_metadata(path), inputs)
    model.load_state_dict(safetensors.torch.load_file(path))
    return model
