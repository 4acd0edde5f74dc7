import numpy as np
from scipy.special import softmax

from osrbench.scorers import Arrays, Scorer, Scores


class MaxProbability(Scorer):
    """The maximum softmax probability of a known class.

    Its rejection criterion is a probability below `floor`, or below that of the unknown class.
    """

    floor: float = 0.5

    def compute_probabilities(self, outputs: Arrays) -> np.ndarray:
        """Return shape (N, K) or (N, K + 1), in float64 so that high scores do not tie at 1."""
        return softmax(outputs["logits"].astype(np.float64), axis=1)

    def score(self, outputs: Arrays) -> Scores:
        probabilities = self.compute_probabilities(outputs)
        scores = self.known(probabilities).max(axis=1)
        is_rejected = (scores < self.floor) | (scores < probabilities.max(axis=1))
        return Scores(self.known(outputs["logits"]).argmax(axis=1), scores, is_rejected)
