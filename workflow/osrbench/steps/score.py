"""The step of the rule `score`."""

from pathlib import Path
from typing import Any

import numpy as np

from osrbench.data.splits import UNKNOWN_LABEL, get_class_names, read_split
from osrbench.errors import StudyError
from osrbench.files import write_csv
from osrbench.scorers import create_scorer
from osrbench.steps.arrays import read_arrays, write_arrays
from osrbench.storage.metadata import DeclaredInputs


def score_outputs(
    predictions_path: Path,
    state_path: Path,
    *,
    split: Path,
    outputs: Path,
    training_outputs: Path | None = None,
    scorer: str,
    settings: dict[str, Any],
    inputs: DeclaredInputs,
) -> None:
    """Fit the scorer on `training_outputs`, if given, and write its predictions for `outputs`."""
    rows = read_split(split)
    classes = get_class_names(rows)
    instance = create_scorer(scorer, settings, classes, inputs)
    if training_outputs:
        training_arrays = read_arrays(training_outputs)
        labels = training_arrays.pop("labels")
        instance.state = instance.fit(training_arrays, labels)
    test_arrays = read_arrays(outputs)
    del test_arrays["labels"]  # a scorer must not see the test labels
    scores = instance.score(test_arrays)
    if nan_count := np.isnan(scores.score).sum():
        raise StudyError(f"{scorer} returned NaN for {nan_count} of the images in {outputs}.")
    columns = {
        "id": [row.id for row in rows],
        "part": [row.part for row in rows],
        "true": ["unknown" if row.label == UNKNOWN_LABEL else row.class_name for row in rows],
        "predicted": [classes[label] for label in scores.predicted],
        "score": scores.score.tolist(),
    }
    if scores.rejected is not None:
        columns["rejected"] = scores.rejected.astype(int).tolist()
    write_arrays(state_path, instance.state)
    write_csv(predictions_path, list(columns), zip(*columns.values(), strict=True))
