"""The steps that plot predictions and synthetic images."""

from dataclasses import replace
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np

from osrbench.data.splits import load_images, read_split
from osrbench.evaluation.alignment import align_predictions
from osrbench.evaluation.predictions import Predictions, read_predictions
from osrbench.report.figures import samples, scores
from osrbench.report.figures.base import SeriesStyle
from osrbench.scorers import create_scorer
from osrbench.steps.arrays import read_arrays
from osrbench.storage.metadata import DeclaredInputs

TAIL_SIZES = (5, 10, 20, 40, 60, 100, 300, 1000)


def read_predictions_by_method(paths: list[Path], method_count: int) -> list[list[Predictions]]:
    """Return each method's trials. `paths` is ordered by method, and then by trial."""
    trial_count = len(paths) // method_count
    return [list(map(read_predictions, trials)) for trials in batched(paths, trial_count)]


def plot_scores(
    curves_path: Path,
    histograms_path: Path,
    false_positives_path: Path,
    *,
    predictions: list[Path],
    split: Path,
    datasets: list[Path],
    title: str,
    lines: list[SeriesStyle],
) -> None:
    methods, rows = read_predictions_by_method(predictions, len(lines)), read_split(split)
    scores.plot_curves(title, lines, methods).save(curves_path)
    scores.plot_histograms(title, lines, methods).save(histograms_path)
    top_rows = []
    for trials in methods:
        first_trial = align_predictions(trials[0], rows)
        unknown_indices = np.flatnonzero(first_trial.true < 0)
        order = np.argsort(-first_trial.score[unknown_indices])
        top_rows += [rows[index] for index in unknown_indices[order[: samples.COLUMN_COUNT]]]
    images = load_images(top_rows, datasets)
    samples.plot_top_false_positives(title, lines, images).save(false_positives_path)


def plot_sweeps(
    output: Path,
    *,
    predictions: list[Path],
    training_outputs: list[Path],
    outputs: list[Path],
    scorers: list[tuple[int, str, dict[str, Any]]],
    scorer_inputs: list[DeclaredInputs],
    accept: float,
    title: str,
    lines: list[SeriesStyle],
) -> None:
    """Refit each of `scorers` for every tail size, from the stored model outputs.

    An item of `scorers` is a method's index in `lines`, its scorer and its settings.
    """
    methods = read_predictions_by_method(predictions, len(lines))
    trial_files = zip(training_outputs, outputs, scorer_inputs, strict=True)
    tail_sweeps: dict[int, dict[int, list[Predictions]]] = {}
    for method_index, reference, settings in scorers:
        tail_sweeps[method_index] = {tail: [] for tail in TAIL_SIZES}
        for trial in methods[method_index]:
            training_path, test_path, inputs = next(trial_files)
            training_arrays, test_arrays = read_arrays(training_path), read_arrays(test_path)
            for tail in TAIL_SIZES:
                scorer = create_scorer(reference, {**settings, "tail": tail}, trial.classes, inputs)
                scorer.state = scorer.fit(training_arrays, training_arrays["labels"])
                predicted, score, _ = scorer.score(test_arrays)
                tail_sweeps[method_index][tail].append(
                    replace(trial, true=test_arrays["labels"], predicted=predicted, score=score)
                )
    scores.plot_parameter_sweeps(title, lines, methods, tail_sweeps, accept).save(output)


def plot_samples(output: Path, *, synthetic: Path, title: str) -> None:
    arrays = read_arrays(synthetic)
    samples.plot_image_grid(title, arrays["images"], arrays.get("sources")).save(output)
