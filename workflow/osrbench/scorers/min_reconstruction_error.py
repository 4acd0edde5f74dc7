from collections.abc import Callable

import numpy as np

from osrbench.scorers import Arrays, Scorer, Scores


class MinReconstructionError(Scorer):
    """C2AE's scorer: the negative minimum of the K class-conditioned reconstruction errors.

    Its rejection criterion is an error above the threshold τ that minimizes

        (1 − p) P(match error > τ) + p P(non-match error < τ)

    Both tails, of the fraction `tail_share`, are modeled by generalized Pareto distributions. The
    paper takes p from the test set's openness. Here p is `unknown_share`, whose default is the
    value for 6 known and 4 unknown classes.
    """

    unknown_share: float = 0.067
    tail_share: float = 0.1

    def fit(self, outputs: Arrays, labels: np.ndarray) -> Arrays:
        outputs, labels = self.select_known_rows(outputs, labels)
        errors = outputs["errors"].astype(np.float64)
        is_match = labels[:, None] == np.arange(errors.shape[1])
        thresholds = np.linspace(errors.min(), errors.max(), 2000)
        false_rejects = fit_survival_function(errors[is_match], self.tail_share)(thresholds)
        false_accepts = fit_survival_function(-errors[~is_match], self.tail_share)(-thresholds)
        risk = (1 - self.unknown_share) * false_rejects + self.unknown_share * false_accepts
        return {"limit": np.array(np.median(thresholds[risk == risk.min()]))}

    def score(self, outputs: Arrays) -> Scores:
        min_errors = outputs["errors"].min(axis=1)
        is_rejected = min_errors > self.state["limit"]
        return Scores(outputs["logits"].argmax(axis=1), -min_errors, is_rejected)


def fit_survival_function(
    sample: np.ndarray, tail_fraction: float
) -> Callable[[np.ndarray], np.ndarray]:
    """Return P(X > x): empirical in the body, and generalized Pareto in the upper tail."""
    from scipy.stats import genpareto  # takes a second to import, and only `fit` needs it

    sorted_sample, tail_start = np.sort(sample), np.quantile(sample, 1 - tail_fraction)
    excesses = sample[sample > tail_start] - tail_start
    distribution = genpareto(*genpareto.fit(excesses, floc=0)) if len(excesses) > 2 else None

    def compute_survival(x: np.ndarray) -> np.ndarray:
        empirical = 1 - np.searchsorted(sorted_sample, x, side="right") / len(sample)
        if distribution is None:
            return empirical
        tail = len(excesses) / len(sample) * distribution.sf(x - tail_start)
        return np.where(x > tail_start, tail, empirical)

    return compute_survival
