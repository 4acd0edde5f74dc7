import numpy as np
from sklearn.covariance import LedoitWolf

from osrbench.scorers import Arrays, Scorer, Scores


class LogitMahalanobis(Scorer):
    """The maximum logit minus `weight` times the relative Mahalanobis distance (Ren et al., 2021).

    Each term is divided by its standard deviation over the training images. The relative distance
    is the squared distance to the nearest class mean, under a shared covariance, minus the squared
    distance to the mean of all training features.
    """

    weight: float = 0.5

    def fit(self, outputs: Arrays, labels: np.ndarray) -> Arrays:
        """Return the means, the precision matrices (D, D), and the terms' standard deviations."""
        outputs, labels = self.select_known_rows(outputs, labels)
        features = outputs["features"].astype(np.float64)
        means = np.array([features[labels == k].mean(axis=0) for k in range(len(self.classes))])
        # Shrinkage allows fewer images than features. Both matrices share one shrunk estimate, as
        # two shrinkage coefficients would dominate the difference between the distances.
        within = LedoitWolf(store_precision=False).fit(features - means[labels]).covariance_
        between = np.cov(means, rowvar=False, bias=True, fweights=np.bincount(labels))
        state = {
            "means": means,
            "mean": features.mean(axis=0),
            "within": np.linalg.pinv(within),
            "overall": np.linalg.pinv(within + between),
        }
        max_logits = self.known(outputs["logits"]).max(axis=1)
        distances = compute_relative_distances(features, state)
        return {**state, "deviations": np.maximum([max_logits.std(), distances.std()], 1e-9)}

    def score(self, outputs: Arrays) -> Scores:
        logits = self.known(outputs["logits"])
        distances = compute_relative_distances(outputs["features"], self.state)
        terms = np.c_[logits.max(axis=1), distances] / self.state["deviations"]
        return Scores(logits.argmax(axis=1), terms @ [1, -self.weight])


def compute_relative_distances(features: np.ndarray, state: Arrays) -> np.ndarray:
    class_distances = compute_squared_distances(features, state["means"], state["within"])
    overall_distances = compute_squared_distances(features, state["mean"][None], state["overall"])
    return class_distances.min(axis=1) - overall_distances[:, 0]


def compute_squared_distances(
    points: np.ndarray, means: np.ndarray, precision: np.ndarray
) -> np.ndarray:
    """Return squared Mahalanobis distances (N, K) for `points` (N, D) and `means` (K, D).

    The quadratic form is expanded, so that `points @ precision` is computed once.
    """
    weighted = points @ precision
    point_terms = (weighted * points).sum(axis=1, keepdims=True)
    return point_terms - 2 * weighted @ means.T + (means @ precision * means).sum(axis=1)
