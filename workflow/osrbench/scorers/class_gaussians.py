import numpy as np

from osrbench.scorers import Arrays, Scorer, Scores


class ClassGaussians(Scorer):
    """The maximum log-density of the features under one diagonal Gaussian per class."""

    def fit(self, outputs: Arrays, labels: np.ndarray) -> Arrays:
        """Return the means and standard deviations, both (K, D)."""
        outputs, labels = self.select_known_rows(outputs, labels)
        features = outputs["features"].astype(np.float64)
        groups = [features[labels == label] for label in range(len(self.classes))]
        min_std = 1e-3 * features.std(axis=0) + 1e-9  # keeps a constant feature from dominating
        return {
            "means": np.array([group.mean(axis=0) for group in groups]),
            "deviations": np.array([np.maximum(group.std(axis=0), min_std) for group in groups]),
        }

    def compute_z_scores(self, outputs: Arrays, label: int) -> np.ndarray:
        return (outputs["features"] - self.state["means"][label]) / self.state["deviations"][label]

    def compute_squared_distances(self, outputs: Arrays) -> np.ndarray:
        """Return the squared Mahalanobis distance to each class, of shape (N, K)."""
        z_scores = (self.compute_z_scores(outputs, label) for label in range(len(self.classes)))
        return np.transpose([np.square(values).sum(axis=1) for values in z_scores])

    def score(self, outputs: Arrays) -> Scores:
        log_normalizers = np.log(np.sqrt(2 * np.pi) * self.state["deviations"]).sum(axis=1)
        log_densities = -self.compute_squared_distances(outputs) / 2 - log_normalizers
        return Scores(log_densities.argmax(axis=1), log_densities.max(axis=1))
