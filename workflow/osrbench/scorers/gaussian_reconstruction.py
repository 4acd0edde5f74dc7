import numpy as np
from scipy.special import ndtri

from osrbench.scorers import Arrays, Scores
from osrbench.scorers.class_gaussians import ClassGaussians


class GaussianReconstruction(ClassGaussians):
    """CGDL's scorer: class Gaussians, fitted on the correctly classified training images.

    Its rejection criterion has two parts. An image is rejected if its reconstruction error exceeds
    the `kept` quantile of the training errors, or if no class accepts it. A class accepts latent z
    if its density is at least that at the corner of the box μ ± nσ, where n is such that the
    probability mass outside the box is `floor`.
    """

    kept: float = 0.95
    floor: float = 0.5

    def fit(self, outputs: Arrays, labels: np.ndarray) -> Arrays:
        outputs, labels = self.select_known_rows(outputs, labels)
        is_correct = outputs["logits"].argmax(axis=1) == labels
        # A class with fewer than two correct images is fitted on all its images.
        uses_all_rows = np.bincount(labels[is_correct], minlength=len(self.classes)) < 2
        gaussians = super().fit(outputs, np.where(is_correct | uses_all_rows[labels], labels, -1))
        return {**gaussians, "limit": np.array(np.quantile(outputs["error"], self.kept))}

    def score(self, outputs: Arrays) -> Scores:
        dimension_count = outputs["features"].shape[1]
        half_width = ndtri((1 + (1 - self.floor) ** (1 / dimension_count)) / 2)
        squared_distances = self.compute_squared_distances(outputs).min(axis=1)
        is_latent_outlier = squared_distances > dimension_count * half_width**2
        is_rejected = is_latent_outlier | (outputs["error"] > self.state["limit"])
        return Scores(outputs["logits"].argmax(axis=1), super().score(outputs).score, is_rejected)
