import numpy as np
from scipy.special import softmax

from osrbench.scorers import Arrays, Scorer, Scores


class KnownMargin(Scorer):
    """OSRCI's scorer: the maximum known-class probability minus that of the synthetic class.

    Its rejection criterion is a negative margin.
    """

    def score(self, outputs: Arrays) -> Scores:
        probabilities = softmax(outputs["logits"].astype(np.float64), axis=1)
        margin = self.known(probabilities).max(axis=1) - probabilities[:, -1]
        return Scores(self.known(outputs["logits"]).argmax(axis=1), margin, margin < 0)
