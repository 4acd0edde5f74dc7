"""The schemas of a model file's metadata and of `export.json`."""

import json
from pathlib import Path
from typing import Any, Literal

import safetensors
from pydantic import Field

from osrbench.config.recipes import Recipe
from osrbench.config.validation import StrictModel, validate_model
from osrbench.data.images import Preprocessing
from osrbench.errors import StudyError
from osrbench.files import read_json
from osrbench.storage.migrations import migrate_export, migrate_model

METADATA_KEY = "osrbench"
DeclaredInputs = dict[str, Path | list[Path]]


class ModelMetadata(StrictModel):
    """The arguments that construct a training, without its declared input files.

    `build_model` completes the settings of format 2, because that needs the training's class.
    """

    format: Literal[2, 3] = 3
    training: str
    settings: dict[str, Any]
    recipe: Recipe
    classes: list[str]
    size: int
    channels: Literal[1, 3] = 3


class ExportMetadata(StrictModel):
    """The content of `export.json`."""

    format: Literal[2] = 2
    method: str
    classes: list[str]
    preprocessing: Preprocessing
    threshold: float
    scorer: str
    settings: dict[str, Any]
    # Relative to the export's directory.
    training_inputs: DeclaredInputs = Field(default_factory=dict)
    scorer_inputs: DeclaredInputs = Field(default_factory=dict)


def read_model_metadata(path: Path) -> ModelMetadata:
    with safetensors.safe_open(path, "numpy") as file:
        values = json.loads(file.metadata()[METADATA_KEY])
    return validate_model(ModelMetadata, migrate_model(values, path), str(path))


def read_export_metadata(directory: Path) -> ExportMetadata:
    path = directory / "export.json"
    if not path.exists():
        raise StudyError(f"{directory} is not an exported model: it has no export.json.")
    return validate_model(ExportMetadata, migrate_export(read_json(path), path), str(path))
