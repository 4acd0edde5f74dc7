"""OpenMax (Bendale and Boult, 2016), following the authors' released code."""

import logging

import numpy as np
from scipy.special import softmax

from osrbench.evaluation.weibull import compute_weibull_cdf, fit_weibull
from osrbench.scorers import Arrays
from osrbench.scorers.max_probability import MaxProbability

log = logging.getLogger(__name__)

# The stored key of the (K, 3) array of each class's Weibull offset, scale and shape.
WEIBULL_PARAMETERS_KEY = "laws"


class OpenMax(MaxProbability):
    """Scales the top logits by the Weibull CDF of the distance to each class's mean activation.

        w_k = 1 − (α + 1 − rank_k) / α · F_k(d(v, μ_k))     for the top α classes
        p   = softmax(w_1 v_1, …, w_K v_K, Σ (1 − w_k) v_k)

    F_k is fitted to the `tail` largest distances of the correctly classified training images,
    translated so that the smallest of them equals `weibull_offset`.
    """

    tail: int = 20
    alpha: int = 3
    weibull_offset: float = 10_000.0

    def get_activation_vectors(self, outputs: Arrays) -> np.ndarray:
        return outputs["logits"].astype(np.float64)

    def compute_distances(self, vectors: np.ndarray, means: np.ndarray) -> np.ndarray:
        """Return the row-wise 'eucos' distance (N,): Euclidean distance / 200 + cosine distance."""
        norm_products = np.sqrt(np.vecdot(vectors, vectors) * np.vecdot(means, means))
        cosines = np.vecdot(vectors, means) / np.maximum(norm_products, np.finfo(float).tiny)
        offsets = vectors - means
        return np.sqrt(np.vecdot(offsets, offsets)) / 200 + 1 - cosines

    def fit(self, outputs: Arrays, labels: np.ndarray) -> Arrays:
        vectors = self.get_activation_vectors(outputs)
        is_correct = outputs["logits"].argmax(axis=1) == labels
        means, weibull_parameters = [], []
        for label in range(outputs["logits"].shape[1]):
            rows = np.flatnonzero(labels == label)
            name = [*self.classes, "synthetic"][label]
            if (correct_count := is_correct[rows].sum()) >= self.tail:
                rows = rows[is_correct[rows]]
            else:
                log.warning(
                    f"Class '{name}' has {correct_count} correct images, fewer than "
                    f"tail={self.tail}. Fitting on all {len(rows)} images."
                )
            means.append(vectors[rows].mean(axis=0))
            tail = np.sort(self.compute_distances(vectors[rows], means[-1]))[-self.tail :]
            if tail[0] == tail[-1]:
                log.warning(f"Class '{name}' has equal distances. Its CDF is a step function.")
            offset = self.weibull_offset - tail[0]
            weibull_parameters.append((offset, *fit_weibull(tail + offset)))
        return {"means": np.array(means), WEIBULL_PARAMETERS_KEY: np.array(weibull_parameters)}

    def compute_weights(self, outputs: Arrays) -> np.ndarray:
        """Return w, in the shape of the logits."""
        logits, vectors = outputs["logits"], self.get_activation_vectors(outputs)
        alpha = min(self.alpha, logits.shape[1])
        weights = np.ones(logits.shape)
        for rank, labels in enumerate(np.argsort(-logits, axis=1, kind="stable").T[:alpha]):
            offset, scale, shape = self.state[WEIBULL_PARAMETERS_KEY][labels].T
            distances = self.compute_distances(vectors, self.state["means"][labels])
            cdf_values = compute_weibull_cdf(distances + offset, scale, shape)
            weights[np.arange(len(logits)), labels] = 1 - (alpha - rank) / alpha * cdf_values
        return weights

    def compute_probabilities(self, outputs: Arrays) -> np.ndarray:
        return compute_revised_probabilities(outputs["logits"], self.compute_weights(outputs))


def compute_revised_probabilities(logits: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return probabilities (N, K + 1) from arguments (N, K). The last column is `unknown`."""
    return softmax(np.c_[weights * logits, np.vecdot(1 - weights, logits)], axis=1)
