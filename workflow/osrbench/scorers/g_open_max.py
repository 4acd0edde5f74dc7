import numpy as np
from scipy.special import softmax

from osrbench.scorers import Arrays
from osrbench.scorers.open_max import OpenMax


class GOpenMax(OpenMax):
    """OpenMax over K + 1 trained classes (Ge et al., 2017). The last is the unknown class."""

    def compute_probabilities(self, outputs: Arrays) -> np.ndarray:
        return softmax(self.compute_weights(outputs) * outputs["logits"], axis=1)
