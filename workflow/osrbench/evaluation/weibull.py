"""The two-parameter Weibull distribution.

It is fitted in log space, because OpenMax's offset gives shape parameters above 10,000.
"""

import numpy as np

MIN_SHAPE, MAX_SHAPE = 1e-3, 1e12


def fit_weibull(sample: np.ndarray) -> tuple[float, float]:
    """Return the maximum-likelihood scale and shape. A constant sample gives a step function."""
    log_values = np.log(sample / sample.max())
    if not log_values.any():
        return float(sample.max()) * (1 + 1e-10), MAX_SHAPE
    low, high = np.log([MIN_SHAPE, MAX_SHAPE])
    for _ in range(48):  # bisection: importing scipy.optimize takes longer than all fits together
        shape = np.exp(middle := (low + high) / 2)
        powers = np.exp(shape * log_values)
        gradient = 1 / shape + log_values.mean() - powers @ log_values / powers.sum()
        low, high = (middle, high) if gradient > 0 else (low, middle)
    return float(sample.max() * powers.mean() ** (1 / shape)), float(shape)


def compute_weibull_cdf(x: np.ndarray, scale: np.ndarray, shape: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore", under="ignore"):
        return -np.expm1(-((np.maximum(x, 0) / scale) ** shape))
