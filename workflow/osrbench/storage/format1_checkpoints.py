"""Finds a format-1 checkpoint, whose name hashes its training's settings, code and images."""

import hashlib
import re
from collections.abc import Callable, Iterable
from itertools import product
from pathlib import Path

from osrbench.code.fingerprints import Fingerprint
from osrbench.code.renames import to_original_references
from osrbench.config.recipes import Recipe
from osrbench.files import hash_json, read_json, write_json
from osrbench.storage.jobs import TRAIN_STEP
from osrbench.storage.metadata import ModelMetadata
from osrbench.storage.migrations import read_format1_fingerprints
from osrbench.storage.weights import split_key

FINGERPRINTS_FILE = "format1-fingerprints.json"
FORMAT1_RECIPE_KEYS = {
    *("network", "dropout", "normalize", "pretrained", "frozen", "epochs", "min_steps"),
    *("max_steps", "batch", "optimizer", "lr", "filter_lr", "momentum", "nesterov"),
    *("weight_decay", "schedule", "warmup", "shift", "mirror", "cutout", "warp", "color"),
    "published",
}


def is_format1_checkpoint(path: Path) -> bool:
    return bool(re.fullmatch(r"[0-9a-f]{16}\.pt", path.name))


def read_user_fingerprints(directory: Path) -> dict[str, str]:
    path = directory / FINGERPRINTS_FILE
    return read_json(path) if path.exists() else {}


def add_user_fingerprints(directory: Path, fingerprints: dict[str, str]) -> None:
    """Store the format-1 fingerprints of a user's code, by their format-2 ones."""
    write_json(directory / FINGERPRINTS_FILE, read_user_fingerprints(directory) | fingerprints)


def migrate_checkpoint(
    checkpoint: Path,
    get_fingerprint: Callable[[str], Fingerprint],
    metadata: ModelMetadata,
    name: str,
    seed: int,
    contents: Iterable[memoryview | bytes],
) -> None:
    """Rename the training's format-1 checkpoint, if it has one, to `checkpoint`.

    `contents` are the training's pixels, its labels and its initial model's file.
    """
    directory, (_, revision) = checkpoint.parent, split_key(checkpoint.stem)
    existing = {path.stem: path for path in directory.glob("*.pt") if is_format1_checkpoint(path)}
    added_keys = metadata.recipe.model_dump(exclude_defaults=True).keys() - FORMAT1_RECIPE_KEYS
    if not existing or added_keys or revision or checkpoint.exists():
        return
    user_fingerprints = read_user_fingerprints(directory)

    def list_format1_fingerprints(reference: str) -> list[str | None]:
        if (fingerprint := get_fingerprint(reference)) == Fingerprint(version=1):
            return list(read_format1_fingerprints().get(reference, []))
        return [user_fingerprints.get(str(fingerprint))]

    # Validating every field turns the defaults of float fields into floats, as they were hashed.
    recipe = Recipe(**metadata.recipe.model_dump()).model_dump(include=FORMAT1_RECIPE_KEYS)
    stored_metadata = to_original_references(metadata.model_dump(exclude={"channels"})) | {
        "format": 1,
        "recipe": recipe,
    }
    hashes = [hashlib.sha256(content).hexdigest() for content in contents]
    references = (metadata.training, metadata.recipe.network, TRAIN_STEP)
    for fingerprints in product(*map(list_format1_fingerprints, references)):
        if path := existing.get(hash_json([name, seed, stored_metadata, hashes, fingerprints])):
            path.replace(checkpoint)
