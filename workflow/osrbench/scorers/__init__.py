"""Scorers map a model's outputs to a class and a score. They use NumPy and do not import torch."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from osrbench.code.loader import load_reference

Arrays = Mapping[str, np.ndarray]


class Scores(NamedTuple):
    """A scorer's result for N images."""

    predicted: np.ndarray  # (N,) indices of known classes
    score: np.ndarray  # (N,) floats; higher means more likely to be known
    rejected: np.ndarray | None = None  # (N,) booleans, by the method's own rejection criterion


class Scorer(ABC):
    """The base class of scorers. A subclass implements `score`, and optionally `fit`.

    A class attribute that holds a number, boolean or string is a setting, which a variant can
    override.

    Attributes:
        classes: The names of the K known classes, ordered by label.
        state: The arrays that `fit` returned.
        inputs: The paths that `method(..., inputs=)` declares, by name.
    """

    inputs: Mapping[str, Any] = {}

    def __init__(self, classes: list[str]) -> None:
        self.classes = classes
        self.state: Arrays = {}

    def fit(self, outputs: Arrays, labels: np.ndarray) -> Arrays:
        """Return the arrays to store as `self.state`.

        The training images are embedded only if a subclass overrides this method.

        Args:
            outputs: The result of `Training.outputs` on the M training images, each (M, ...).
            labels: Class indices, (M,). Synthetic images have label K.
        """
        return {}

    @abstractmethod
    def score(self, outputs: Arrays) -> Scores:
        """Score N images. The result for one image must not depend on the others.

        Args:
            outputs: The result of `Training.outputs`, such as `logits` (N, K) and
                `features` (N, D).
        """

    def known(self, per_class: np.ndarray) -> np.ndarray:
        """Drop the column of a synthetic class, if present: (N, K + 1) becomes (N, K)."""
        return per_class[:, : len(self.classes)]

    def select_known_rows(self, outputs: Arrays, labels: np.ndarray) -> tuple[Arrays, np.ndarray]:
        """Drop the rows of synthetic images from the arguments of `fit`."""
        if (is_known := labels < len(self.classes)).all():
            return outputs, labels
        return {name: values[is_known] for name, values in outputs.items()}, labels[is_known]


def create_scorer(
    reference: str,
    settings: Mapping[str, Any],
    classes: list[str],
    inputs: Mapping[str, Path | list[Path]],
) -> Scorer:
    attributes = {**settings, "inputs": inputs} if inputs else settings
    return load_reference(reference, attributes)(classes)
