"""`osrbench check`: tests the contract that every method must satisfy."""

import contextlib
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
import yaml

from osrbench.commands.contract_study import PATHS, WILDCARDS, ContractStudy
from osrbench.errors import StudyError
from osrbench.evaluation.predictions import read_predictions
from osrbench.recognizer import Recognizer, resolve_input_paths
from osrbench.storage.metadata import read_export_metadata, read_model_metadata
from osrbench.training.checkpoints import Checkpoint
from osrbench.training.devices import get_autocast_dtype
from osrbench.training.serialization import build_model
from osrbench.training.trainer import Trainer


class ContractError(Exception):
    """A method violates the contract."""


class SimulatedInterrupt(Exception):
    """Ends a training, as a killed job would."""


class InterruptingCheckpoint(Checkpoint):
    """Interrupts the training after each save."""

    def save(self, state: dict[str, Any]) -> None:
        super().save(state)
        raise SimulatedInterrupt


def check_no_test_leakage(study: ContractStudy, method: str) -> None:
    real_export = study.ensure_exported(method)
    noise_export = study.ensure_exported(method, from_noise_run=True)
    for name in ("model.safetensors", "scorer.safetensors", "export.json"):
        if (real_export / name).read_bytes() != (noise_export / name).read_bytes():
            raise ContractError(
                f"{name} differs: the method reads test images, or uses an unseeded generator."
            )


def check_batch_independence(study: ContractStudy, method: str) -> None:
    """Score one image, a batch of known images and a shuffled batch with the exported model."""
    recognizer = Recognizer(study.ensure_exported(method), "cpu")
    predictions_path = study.real_directory / PATHS.predictions.format(method=method, **WILDCARDS)
    expected = read_predictions(predictions_path).score
    pixels, labels = study.load_split_images(PATHS.test_split)
    relative_tolerance = 30 * max(torch.finfo(get_autocast_dtype(recognizer.device)).eps, 1e-4)
    tolerance = relative_tolerance * expected.std() + 1e-5 * np.abs(expected).max()
    shuffled_rows = np.random.default_rng(0).permutation(len(labels))[:40]
    for rows in (shuffled_rows[:1], np.flatnonzero(labels >= 0)[:40], shuffled_rows):
        max_error = np.abs(recognizer.score(pixels[rows]).score - expected[rows]).max()
        if not max_error <= tolerance:
            raise ContractError(
                f"A score changes by {max_error:.2g} with the other images of its batch "
                f"(tolerance {tolerance:.2g})."
            )


def check_resume_determinism(study: ContractStudy, method: str) -> None:
    directory = study.ensure_exported(method)
    metadata = read_model_metadata(directory / "model.safetensors")
    two_step_recipe = metadata.recipe.model_copy(update={"max_steps": 2})
    metadata = metadata.model_copy(update={"recipe": two_step_recipe})
    inputs = resolve_input_paths(directory, read_export_metadata(directory).training_inputs)
    pixels, labels = (
        torch.from_numpy(x[:8]) for x in study.load_split_images(PATHS.training_split)
    )

    def train_until_finished(checkpoint: Checkpoint | None) -> list[torch.Tensor]:
        while True:
            with contextlib.suppress(SimulatedInterrupt):
                model = build_model(metadata, inputs)
                Trainer(model, pixels, labels, seed=0, name=method, checkpoint=checkpoint).train()
                return list(model.state_dict().values())

    uninterrupted = train_until_finished(None)
    resumed = train_until_finished(InterruptingCheckpoint(study.real_directory / f"{method}.pt"))
    if not all(map(torch.equal, uninterrupted, resumed)):
        raise ContractError(
            "The weights differ: store all state that changes in training in parameters or buffers."
        )


CONTRACT: dict[str, Callable[[ContractStudy, str], None]] = {
    "Weights, scorer and threshold do not depend on test or unknown images.": check_no_test_leakage,
    "An image's score does not depend on its batch.": check_batch_independence,
    "A resumed training equals an uninterrupted one.": check_resume_determinism,
}


def check_methods(methods: list[str]) -> Iterator[tuple[bool, str]]:
    """Yield the outcome and an output line for each method and each requirement."""
    config_path = Path("config.yaml")
    config = yaml.safe_load(config_path.read_bytes()) if config_path.exists() else {}
    variants = {name: x for name, x in (config.get("variants") or {}).items() if name in methods}
    with tempfile.TemporaryDirectory() as directory:
        study = ContractStudy(Path(directory), methods, variants)
        if not study.methods:
            raise StudyError(
                f"Cannot check {', '.join(methods)}: a method with its own Snakemake rule has no "
                "model. The study validates its predictions against the split."
            )
        for method in study.methods:
            for requirement, run_check in CONTRACT.items():
                try:
                    run_check(study, method)
                    yield True, f"ok      {method}: {requirement}"
                except ContractError as error:
                    yield False, f"FAILED  {method}: {requirement} {error}"
