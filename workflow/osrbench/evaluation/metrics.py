"""Computes all metrics of one predictions file."""

import numpy as np

from osrbench.errors import StudyError
from osrbench.evaluation.predictions import UNKNOWN, Predictions
from osrbench.evaluation.ranking import Ranking
from osrbench.evaluation.thresholds import (
    compute_oracle_metrics,
    compute_threshold,
    compute_threshold_metrics,
)


def compute_metrics(
    predictions: Predictions, accept: float, *, oracle: bool = False
) -> dict[str, float]:
    """Return the metrics by name.

    A thresholded metric uses the validation threshold. With the suffix `_own` it uses the method's
    rejection criterion, and with `_oracle` the best threshold on the test images.
    """
    is_validation = predictions.part == "validation"
    test = predictions[~is_validation]
    is_known = test.true >= 0
    if is_known.all() or not is_known.any():
        raise StudyError(
            f"Found {is_known.sum()} known and {np.sum(~is_known)} unknown test rows, but both "
            f"kinds are required. An unknown image has '{UNKNOWN}' in the column 'true'."
        )
    ranking = Ranking(test.score, is_known, test.true == test.predicted)
    metrics = ranking.compute_metrics()
    if is_validation.any():
        threshold = compute_threshold(predictions.score[is_validation], accept)
        metrics["threshold"] = threshold
        metrics |= compute_threshold_metrics(test.true, test.predicted, test.score < threshold)
    if test.rejected is not None:
        own_metrics = compute_threshold_metrics(test.true, test.predicted, test.rejected)
        metrics |= {f"{name}_own": value for name, value in own_metrics.items()}
    if oracle:
        oracle_metrics = compute_oracle_metrics(test.true, test.predicted, ranking)
        metrics |= {f"{name}_oracle": value for name, value in oracle_metrics.items()}
    return metrics
