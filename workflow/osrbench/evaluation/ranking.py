"""Threshold-free metrics, computed from one sort of the scores. Ties share a threshold."""

import numpy as np


class Ranking:
    """Counts of accepted images at each distinct threshold, in descending threshold order.

    The arguments have shape (N,). The first threshold is above all scores, and accepts no image.
    """

    def __init__(self, scores: np.ndarray, is_known: np.ndarray, is_correct: np.ndarray) -> None:
        self.order = np.argsort(-scores)
        sorted_scores = scores[self.order]
        boundaries = np.flatnonzero(sorted_scores[1:] != sorted_scores[:-1]) + 1
        self.accepted_counts = np.r_[0, boundaries, len(scores)]
        self.known_counts = self.sum_accepted(is_known)
        self.correct_counts = self.sum_accepted(is_correct)
        self.unknown_counts = self.accepted_counts - self.known_counts

    def sum_accepted(self, values: np.ndarray) -> np.ndarray:
        """Return the sum of `values` over the accepted images, at each threshold."""
        return np.r_[0, np.cumsum(values[self.order])][self.accepted_counts]

    @property
    def true_positive_rate(self) -> np.ndarray:
        return self.known_counts / self.known_counts[-1]

    @property
    def false_positive_rate(self) -> np.ndarray:
        return self.unknown_counts / self.unknown_counts[-1]

    @property
    def correct_rate(self) -> np.ndarray:
        return self.correct_counts / self.known_counts[-1]

    def compute_metrics(self) -> dict[str, float]:
        rejected_unknown_counts = (self.unknown_counts[-1] - self.unknown_counts)[::-1]
        rejected_counts = (self.accepted_counts[-1] - self.accepted_counts)[::-1]
        index_at_95 = np.searchsorted(100 * self.known_counts, 95 * self.known_counts[-1])
        return {
            "accuracy": float(self.correct_rate[-1]),
            "auroc": float(np.trapezoid(self.true_positive_rate, self.false_positive_rate)),
            "oscr": float(np.trapezoid(self.correct_rate, self.false_positive_rate)),
            "aupr_known": compute_average_precision(self.known_counts, self.accepted_counts),
            "aupr_unknown": compute_average_precision(rejected_unknown_counts, rejected_counts),
            "fpr_at_95": float(self.false_positive_rate[index_at_95]),
        }


def compute_average_precision(true_positives: np.ndarray, predicted_positives: np.ndarray) -> float:
    """Both arguments are cumulative counts by threshold, starting at 0."""
    precisions = true_positives[1:] / predicted_positives[1:]
    return float(np.diff(true_positives) @ precisions / true_positives[-1])
