"""Rejection thresholds, and the metrics that depend on one.

`true` and `predicted` are class indices of shape (N,). `true` is negative for an unknown image.
"""

import math
from fractions import Fraction

import numpy as np

from osrbench.errors import StudyError
from osrbench.evaluation.ranking import Ranking


def compute_threshold(validation_scores: np.ndarray, accept: float) -> float:
    """Return a threshold that a new known image reaches with probability at least `accept`."""
    rank = compute_threshold_rank(len(validation_scores), accept)
    return float(np.sort(validation_scores)[rank - 1])


def compute_threshold_rank(image_count: int, accept: float) -> int:
    """Return k = ⌊(1 − accept)(image_count + 1)⌋. The threshold is the k-th lowest score."""
    reject_rate = 1 - Fraction(str(accept))
    rank = math.floor(reject_rate * (image_count + 1))
    if rank < 1:
        raise StudyError(
            f"accept={accept} needs at least {math.ceil(1 / reject_rate) - 1} known validation "
            f"images, but there are {image_count}."
        )
    return rank


def compute_threshold_metrics(
    true: np.ndarray, predicted: np.ndarray, is_rejected: np.ndarray
) -> dict[str, float]:
    """Return macro F1, the F-measure, and the recall of known and of unknown images.

    Macro F1 averages over the known classes and `unknown`. The F-measure follows Jain et al.
    (2014), in which a rejected unknown image is not a true positive.
    """
    is_known, is_correct = true >= 0, (true == predicted) & ~is_rejected
    label_count = max(true.max(), predicted.max()) + 1
    true_counts = np.bincount(true[is_known], minlength=label_count)
    predicted_counts = np.bincount(predicted[~is_rejected], minlength=label_count)
    correct_counts = np.bincount(true[is_correct], minlength=label_count)
    class_f1 = 2 * correct_counts / np.maximum(true_counts + predicted_counts, 1)

    correct_count, known_count = is_correct.sum(), is_known.sum()
    unknown_count = len(true) - known_count
    rejected_unknown_count = np.sum(~is_known & is_rejected)
    accepted_unknown_count = unknown_count - rejected_unknown_count
    unknown_f1 = 2 * rejected_unknown_count / (unknown_count + is_rejected.sum())
    f_measure = 2 * correct_count / (correct_count + known_count + accepted_unknown_count)
    return {
        "macro_f1": float((class_f1.sum() + unknown_f1) / (count_classes(true, predicted) + 1)),
        "f_measure": float(f_measure),
        "known_recall": float(correct_count / known_count),
        "unknown_recall": float(rejected_unknown_count / unknown_count),
    }


def count_classes(true: np.ndarray, predicted: np.ndarray) -> int:
    """Count the known classes that occur in either array."""
    return int(np.count_nonzero(np.bincount(np.r_[true[true >= 0], predicted])))


def compute_oracle_metrics(
    true: np.ndarray, predicted: np.ndarray, ranking: Ranking
) -> dict[str, float]:
    """Return the maximum of macro F1 and of the F-measure over all thresholds: upper bounds."""
    f1_increments = np.empty(len(true))  # to the predicted class's F1, when an image is accepted
    true_counts = np.bincount(true[true >= 0], minlength=predicted.max() + 1)
    order = ranking.order[np.argsort(predicted[ranking.order], kind="stable")]
    for label, rows in enumerate(np.split(order, np.cumsum(np.bincount(predicted))[:-1])):
        predicted_counts = np.arange(1, len(rows) + 1)
        f1 = 2 * np.cumsum(true[rows] == label) / (true_counts[label] + predicted_counts)
        f1_increments[rows] = np.diff(f1, prepend=0)

    known_count, unknown_count = ranking.known_counts[-1], ranking.unknown_counts[-1]
    rejected_counts = len(true) - ranking.accepted_counts
    unknown_f1 = 2 * (unknown_count - ranking.unknown_counts) / (unknown_count + rejected_counts)
    f1_sums = ranking.sum_accepted(f1_increments) + unknown_f1
    macro_f1 = f1_sums / (count_classes(true, predicted) + 1)
    correct_counts = ranking.correct_counts
    f_measure = 2 * correct_counts / (correct_counts + known_count + ranking.unknown_counts)
    return {"macro_f1": min(float(macro_f1.max()), 1.0), "f_measure": float(f_measure.max())}


def compute_openness(known_count: int, unknown_count: int) -> float:
    """Return the openness of Scheirer et al. (2013), from the two class counts."""
    return 1 - math.sqrt(2 * known_count / (2 * known_count + unknown_count))
