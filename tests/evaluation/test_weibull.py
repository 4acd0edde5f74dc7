import numpy as np
import pytest
from scipy.stats import weibull_min

from osrbench.evaluation.weibull import compute_weibull_cdf, fit_weibull


@pytest.mark.parametrize("offset", [1, 100, 10_000])
def test_fit_weibull_matches_scipy(offset):
    tail = np.random.default_rng(0).exponential(3, 20)
    sample = tail - tail.min() + offset
    scale, shape = fit_weibull(sample)
    initial_shape = sample.mean() / sample.std()
    expected = weibull_min(*weibull_min.fit(sample, initial_shape, scale=sample.mean(), floc=0))
    cdf_values = compute_weibull_cdf(sample, scale, shape)
    assert cdf_values == pytest.approx(expected.cdf(sample), abs=2e-3)
    actual = weibull_min(shape, 0, scale)
    assert actual.logpdf(sample).sum() >= expected.logpdf(sample).sum() - 1e-9


@pytest.mark.parametrize("spacing", [0, 1e-9, 1e-3, 50])
def test_weibull_cdf_is_monotonic_from_0_to_1(spacing):
    scale, shape = fit_weibull(10_000 + spacing * np.arange(20))
    points = np.r_[-5, 0, 10_000 + np.geomspace(1e-12, 1e30, 500)]
    cdf_values = compute_weibull_cdf(points, scale, shape)
    assert (cdf_values[0], cdf_values[-1]) == (0, 1)
    assert (np.diff(cdf_values) >= 0).all()
