"""The steps of the rule `plot_features`. All take the same arguments, `FeatureFigureArguments`."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy

from osrbench.config.validation import StrictModel
from osrbench.data.splits import load_images, read_split
from osrbench.report.figures import features as plots
from osrbench.report.figures.base import SeriesStyle
from osrbench.steps.arrays import read_arrays
from osrbench.storage.metadata import DeclaredInputs


class MethodFeatures(NamedTuple):
    label: str
    features: np.ndarray  # (N, D), for the rows of the test split
    model_path: Path


class FeatureFigureArguments(StrictModel):
    split: Path
    datasets: list[Path]
    outputs: list[Path]
    models: list[Path]
    model_inputs: dict[Path, DeclaredInputs]
    overlays: dict[str, str]
    title: str
    lines: list[SeriesStyle]

    def read_groups(self) -> plots.FeatureGroups:
        return plots.FeatureGroups(read_split(self.split), self.overlays)

    def read_features(self) -> list[MethodFeatures]:
        """Return an item for each method whose outputs include `features`."""
        methods = zip(self.lines, map(read_arrays, self.outputs), self.models, strict=True)
        return [
            MethodFeatures(style.label, outputs["features"], model_path)
            for style, outputs, model_path in methods
            if "features" in outputs
        ]


def plot_plane(output: Path, **values: Any) -> None:
    """Plot the features of the models that have exactly two."""
    arguments = FeatureFigureArguments(**values)
    points = {x.label: x.features for x in arguments.read_features() if x.features.shape[1] == 2}
    plots.plot_embeddings(arguments.title, arguments.read_groups(), points, "Feature").save(output)


def plot_tsne(output: Path, **values: Any) -> None:
    from sklearn.manifold import TSNE

    arguments = FeatureFigureArguments(**values)
    groups, points = arguments.read_groups(), {}
    rows = groups.get_plotted_rows()
    for label, features, _ in arguments.read_features():
        points[label] = np.zeros((len(features), 2))
        points[label][rows] = TSNE(max_iter=500, random_state=0).fit_transform(features[rows])
    plots.plot_embeddings(arguments.title, groups, points, "t-SNE").save(output)


def plot_center_distances(output: Path, **values: Any) -> None:
    """Plot distances to the mean of the prototypes, or to the origin for a model without any."""
    arguments, distances = FeatureFigureArguments(**values), {}
    for label, features, model_path in arguments.read_features():
        prototypes = safetensors.numpy.load_file(model_path).get("prototypes", np.zeros((1, 1)))
        distances[label] = np.linalg.norm(features - prototypes.mean(axis=0), axis=1)
    plots.plot_distance_histograms(arguments.title, arguments.read_groups(), distances).save(output)


def plot_feature_maps(output: Path, **values: Any) -> None:
    """Plot LeNet++'s last feature maps before pooling, for a few example images."""
    import torch

    from osrbench.networks.lenet_plus_plus import LenetPlusPlus
    from osrbench.training.augmentation import convert_to_input
    from osrbench.training.serialization import load_model

    arguments = FeatureFigureArguments(**values)
    groups, feature_maps = arguments.read_groups(), {}
    examples = groups.find_example_rows()
    pixels = load_images([groups.rows[index] for index in examples.values()], arguments.datasets)
    images = convert_to_input(torch.from_numpy(pixels))
    for label, _, model_path in arguments.read_features():
        for module in load_model(model_path, arguments.model_inputs[model_path]).modules():
            if isinstance(module, LenetPlusPlus):
                feature_maps[label] = module.trunk[:-1](images).detach().numpy()
    title = f"{arguments.title}: feature maps of the last convolution"
    if "cat" not in examples:
        title += "\nWithout the cat image: CIFAR10 is not in data_dir"
    plots.plot_activation_grids(title, list(examples), feature_maps).save(output)
