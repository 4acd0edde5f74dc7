import numpy as np
import pytest

from osrbench.scorers import open_max
from osrbench.scorers.g_open_max import GOpenMax
from osrbench.scorers.latent_open_max import LatentOpenMax
from osrbench.scorers.open_max import WEIBULL_PARAMETERS_KEY, OpenMax

LABELS = np.arange(300) % 3


def sample_logits(scale=10.0, offset=0.0):
    """Return logits (300, 3) in one Gaussian cluster per label."""
    noise = np.random.default_rng(0).normal(0, 0.05, (300, 3))
    return scale * (np.eye(3)[LABELS] + noise) + offset


def fit_scorer(logits, labels=LABELS, scorer_class=OpenMax, classes="abc", **other_outputs):
    scorer = scorer_class(list(classes))
    scorer.state = scorer.fit({"logits": logits, **other_outputs}, labels)
    return scorer


def create_scorer_with_fixed_cdf(monkeypatch, scorer_class):
    """The CDF is 0.5 for the top class and 1 for the other, so both weights are 0.5 with α = 2."""
    cdf_values = iter([0.5, 1.0])
    monkeypatch.setattr(open_max, "compute_weibull_cdf", lambda *_: next(cdf_values))
    scorer = scorer_class(["a", "b"])
    scorer.state = {"means": np.ones((2, 2)), WEIBULL_PARAMETERS_KEY: np.ones((2, 3))}
    return scorer


@pytest.mark.parametrize(
    ("scorer_class", "logits", "expected"),
    [
        (OpenMax, [3, 1], [0.3315, 0.1220, 0.5465]),  # softmax(1.5, 0.5, 2)
        (OpenMax, [-1, -3], [0.6285, 0.2312, 0.1402]),  # softmax(−0.5, −1.5, −2)
        (GOpenMax, [3, 1], [0.7311, 0.2689]),  # softmax(1.5, 0.5)
    ],
)
def test_probabilities_match_reference_values(monkeypatch, scorer_class, logits, expected):
    scorer = create_scorer_with_fixed_cdf(monkeypatch, scorer_class)
    probabilities = scorer.compute_probabilities({"logits": np.array([logits], float)})
    assert probabilities[0] == pytest.approx(expected, abs=5e-5)


def test_distance_is_scaled_euclidean_plus_cosine():
    distances = OpenMax([]).compute_distances(np.array([[3.0, 0.0]]), np.array([[0.0, 4.0]]))
    assert distances == pytest.approx(5 / 200 + 1)


@pytest.mark.parametrize("scale", [10.0, 1000.0])
def test_open_max_accepts_class_means_and_rejects_outlier(scale):
    scorer = fit_scorer(sample_logits(scale))
    outputs = {"logits": np.r_[scorer.state["means"], [[3 * scale, 2.5 * scale, 2 * scale]]]}
    probabilities, scores = scorer.compute_probabilities(outputs), scorer.score(outputs)
    assert probabilities == pytest.approx(np.eye(4), abs=1e-3)
    assert list(scores.rejected) == [False, False, False, True]
    assert scores.score[3] < scores.score[:3].min()


def test_open_max_matches_weighted_softmax_for_negative_logits():
    logits = sample_logits(offset=-50)
    scorer = fit_scorer(logits)
    weights = scorer.compute_weights({"logits": logits})
    assert 0 <= weights.min() < 0.5 < weights.max() <= 1
    exponentials = np.exp(np.c_[weights * logits, ((1 - weights) * logits).sum(axis=1)])
    expected = exponentials / exponentials.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(scorer.compute_probabilities({"logits": logits}), expected)


@pytest.mark.parametrize("correct_count", [2, 0])
def test_fit_warns_and_uses_all_images_if_few_are_correct(caplog, correct_count):
    logits = sample_logits()
    logits[np.flatnonzero(LABELS == 1)[correct_count:], 0] += 20
    scorer = fit_scorer(logits)
    assert f"Class 'b' has {correct_count} correct images" in caplog.text
    assert scorer.state["means"][1] == pytest.approx(logits[LABELS == 1].mean(axis=0))
    assert np.isfinite(scorer.score({"logits": logits}).score).all()


def test_fit_warns_on_identical_logits_and_accepts_them(caplog):
    logits, labels = sample_logits()[:90], LABELS[:90]
    logits[labels == 2] = [0, 0, 10]
    scores = fit_scorer(logits, labels).score({"logits": np.array([[0, 0, 10.0], [5, 0, 10]])})
    assert list(scores.rejected) == [False, True]
    assert "Class 'c'" in caplog.text


def test_g_open_max_rejects_synthetic_class_and_predicts_known_class():
    scorer = fit_scorer(sample_logits(), scorer_class=GOpenMax, classes="ab")
    scores = scorer.score({"logits": sample_logits()[:3]})
    assert list(scores.rejected) == [False, False, True]
    assert scores.predicted.max() == 1


def test_latent_open_max_rejects_outlier_in_latent_space():
    scorer = fit_scorer(sample_logits(), scorer_class=LatentOpenMax, latent=np.zeros((300, 2)))
    outputs = {"logits": scorer.state["means"][[0, 0], :3], "latent": np.array([[0, 0], [9, 9]])}
    assert list(scorer.score(outputs).rejected) == [False, True]
