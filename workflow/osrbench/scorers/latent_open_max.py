import numpy as np

from osrbench.scorers import Arrays
from osrbench.scorers.open_max import OpenMax


class LatentOpenMax(OpenMax):
    """CROSR's scorer: OpenMax with Euclidean distances on the concatenated logits and latents."""

    def get_activation_vectors(self, outputs: Arrays) -> np.ndarray:
        return np.c_[outputs["logits"], outputs["latent"]].astype(np.float64)

    def compute_distances(self, vectors: np.ndarray, means: np.ndarray) -> np.ndarray:
        return np.linalg.norm(vectors - means, axis=1)
