"""Inference with an exported model. It needs no file of the study that trained it."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy
import torch

from osrbench.code.isolation import IsolatedPackage
from osrbench.code.loader import load_reference
from osrbench.data.image_directories import iter_image_files
from osrbench.data.images import broadcast_to_rgb, try_preprocess_image
from osrbench.scorers import Scores, create_scorer
from osrbench.storage.metadata import DeclaredInputs, read_export_metadata, read_model_metadata
from osrbench.storage.migrations import migrate_scorer_settings
from osrbench.training import Training
from osrbench.training.backbones import FeatureExtractor
from osrbench.training.inference import compute_outputs, prepare_for_inference
from osrbench.training.serialization import load_model

MAX_BATCH_SIZE = 128


def resolve_input_paths(directory: Path, inputs: DeclaredInputs) -> DeclaredInputs:
    """Convert paths that are relative to the export `directory` to absolute paths."""
    directory = directory.absolute()
    return {
        name: [directory / path for path in paths] if isinstance(paths, list) else directory / paths
        for name, paths in inputs.items()
    }


def load_exported_model(path: Path, package: IsolatedPackage, inputs: DeclaredInputs) -> Training:
    metadata = read_model_metadata(path)
    network = package.qualify_name(metadata.recipe.network)
    update = {
        "training": package.qualify_name(metadata.training),
        "recipe": metadata.recipe.model_copy(update={"network": network}),
    }
    return load_model(path, inputs, metadata.model_copy(update=update))


def iter_image_paths(paths: str | Path | Iterable[str | Path]) -> Iterator[Path]:
    """Yield each path, with directories expanded recursively to their images."""
    for path in map(Path, [paths] if isinstance(paths, str | Path) else paths):
        yield from map(Path, iter_image_files(path)) if path.is_dir() else [path]


class Prediction(NamedTuple):
    """The result for one file. If it cannot be read, only `path` and `error` are set."""

    path: Path
    label: str | None  # a class name, or "unknown"
    score: float | None
    error: str | None = None


class Recognizer:
    """A model that `osrbench export` wrote. It changes no process-wide setting.

    Args:
        directory: The export's directory. Any modules in its `code/` subdirectory are executed.
        device: A torch device name. The default is "cuda" if available, and otherwise "cpu".
    """

    def __init__(self, directory: str | Path, device: str | None = None) -> None:
        directory = Path(directory)
        self.metadata = metadata = read_export_metadata(directory)
        self.device = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        package = IsolatedPackage(directory / "code")

        inputs = resolve_input_paths(directory, metadata.training_inputs)
        model = load_exported_model(directory / "model.safetensors", package, inputs)
        self.model = prepare_for_inference(model, self.device)

        reference = package.qualify_name(metadata.scorer)
        settings = migrate_scorer_settings(metadata.settings, dir(load_reference(reference)))
        inputs = resolve_input_paths(directory, metadata.scorer_inputs)
        self.scorer = create_scorer(reference, settings, metadata.classes, inputs)
        self.scorer.state = safetensors.numpy.load_file(directory / "scorer.safetensors")

        recipe, self.extractor = model.task.recipe, None
        if recipe.frozen and recipe.pretrained:
            weights_path = directory / "backbone.safetensors"
            self.extractor = FeatureExtractor(recipe.pretrained, weights_path, self.device)

    def score(self, pixels: np.ndarray) -> Scores:
        """Score preprocessed uint8 images of shape (N, size, size, 3)."""
        inputs = self.extractor.extract_features(pixels) if self.extractor else pixels
        return self.scorer.score(compute_outputs(self.model, inputs, self.device))

    def predict(self, paths: str | Path | Iterable[str | Path]) -> Iterator[Prediction]:
        """Yield a prediction for each image file, and for each image in a directory, in order."""
        files = iter_image_paths(paths)
        preprocess = partial(try_preprocess_image, preprocessing=self.metadata.preprocessing)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            batch_size = 1  # doubled after each batch, for a low latency of the first result
            while batch := list(islice(files, batch_size)):
                yield from self.predict_batch(batch, list(pool.map(preprocess, batch)))
                batch_size = min(2 * batch_size, MAX_BATCH_SIZE)

    def predict_batch(
        self, paths: list[Path], images: list[np.ndarray | str]
    ) -> Iterator[Prediction]:
        """Each item of `images` is the pixels of a file, or the error message from reading it."""
        results: Iterator[tuple[int, float]] = iter(())
        if readable := [image for image in images if not isinstance(image, str)]:
            scores = self.score(broadcast_to_rgb(np.stack(readable)))
            results = zip(scores.predicted, map(float, scores.score), strict=True)
        for path, image in zip(paths, images, strict=True):
            if isinstance(image, str):
                yield Prediction(path, None, None, error=image)
            else:
                class_index, score = next(results)
                is_accepted = score >= self.metadata.threshold
                label = self.metadata.classes[class_index] if is_accepted else "unknown"
                yield Prediction(path, label, score)
