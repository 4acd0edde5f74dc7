"""Tests the scorers that do not derive from OpenMax."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import expon, multivariate_normal, norm
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors

from osrbench.code.loader import load_reference, resolve_reference
from osrbench.scorers.gaussian_reconstruction import GaussianReconstruction
from osrbench.scorers.known_margin import KnownMargin
from osrbench.scorers.logit_mahalanobis import LogitMahalanobis
from osrbench.scorers.max_probability import MaxProbability
from osrbench.scorers.min_reconstruction_error import MinReconstructionError, fit_survival_function
from osrbench.scorers.nearest_neighbor import NearestNeighbor

CLASSES = ["a", "b"]
LABELS = np.arange(4000) % 2
LOGITS = np.eye(2)[LABELS]


def fit_scorer(scorer_class, outputs, labels=LABELS):
    scorer = scorer_class(CLASSES)
    scorer.state = scorer.fit(outputs, labels)
    return scorer


def test_max_probability_does_not_saturate_on_large_logits():
    logits = np.array([[20, 0], [25, 0]], np.float32)
    lower_score, higher_score = MaxProbability(CLASSES).score({"logits": logits}).score
    assert lower_score < higher_score < 1


def test_known_margin_subtracts_synthetic_class_probability():
    scores = KnownMargin(CLASSES).score({"logits": np.log([[5, 3, 2], [1, 3, 6]])})
    assert scores.score == pytest.approx([0.3, -0.3])
    assert (list(scores.predicted), list(scores.rejected)) == ([0, 1], [False, True])


def test_nearest_neighbor_matches_scikit_learn():
    training_features, test_features = np.random.default_rng(0).normal(size=(2, 4000, 5))
    scorer = fit_scorer(NearestNeighbor, {"features": training_features})
    neighbors = NearestNeighbors(n_neighbors=10, metric="cosine").fit(training_features)
    distances, _ = neighbors.kneighbors(test_features)
    actual = scorer.score({"features": test_features, "logits": LOGITS}).score
    assert actual == pytest.approx(1 - distances[:, -1])


def test_logit_mahalanobis_matches_scipy():
    rng = np.random.default_rng(0)
    features = rng.normal(3 * LOGITS, 1) @ [[1, 0.5], [0, 2]]
    outputs = {"features": features, "logits": rng.normal(5 * LOGITS, 2)}
    scorer = fit_scorer(LogitMahalanobis, outputs)

    def compute_squared_distances(means, covariance):
        return cdist(features, means, "mahalanobis", VI=np.linalg.inv(covariance)) ** 2

    means = np.array([features[::2].mean(0), features[1::2].mean(0)])
    within_covariance = np.cov(features - means[LABELS], rowvar=False)
    total_covariance = np.cov(features, rowvar=False)
    distances = compute_squared_distances(means, within_covariance).min(1)
    distances -= compute_squared_distances([features.mean(0)], total_covariance)[:, 0]
    max_logits = outputs["logits"].max(1)
    expected = max_logits / max_logits.std() - 0.5 * distances / distances.std()
    # The tolerance allows for the scorer's covariance shrinkage.
    assert scorer.score(outputs).score == pytest.approx(expected, abs=0.02)


def test_logit_mahalanobis_supports_fewer_images_than_features():
    rng = np.random.default_rng(0)
    class_means = 2 * rng.normal(size=(3, 64))

    def sample_outputs(labels):
        return {"features": rng.normal(class_means[labels]), "logits": np.ones((len(labels), 2))}

    scorer = fit_scorer(LogitMahalanobis, sample_outputs(LABELS[:20]), LABELS[:20])
    test_labels = np.arange(300) % 3
    assert roc_auc_score(test_labels < 2, scorer.score(sample_outputs(test_labels)).score) > 0.95


def test_survival_function_matches_exponential_tail():
    sample = np.random.default_rng(0).exponential(size=20_000)
    points = np.array([0.5, 4, 7])
    assert fit_survival_function(sample, 0.1)(points) == pytest.approx(expon.sf(points), rel=0.25)


def test_min_reconstruction_error_threshold_minimizes_risk():
    errors = np.random.default_rng(0).normal(np.where(LOGITS, 10, 15), 1)
    scorer = fit_scorer(MinReconstructionError, {"errors": errors})
    thresholds = np.linspace(10, 15, 999)
    risks = 0.933 * norm.sf(thresholds, 10) + 0.067 * norm.cdf(thresholds, 15)
    assert scorer.state["limit"] == pytest.approx(thresholds[risks.argmin()], abs=0.2)
    scores = scorer.score({"errors": np.array([[11, 16], [14, 15]]), "logits": LOGITS[:2]})
    assert (list(scores.score), list(scores.rejected)) == ([-11, -14], [False, True])


def test_gaussian_reconstruction_scores_by_density_and_rejects_by_error_or_latent():
    features = np.random.default_rng(0).normal(10 * LOGITS, (1, 2))
    training_outputs = {"features": features, "logits": LOGITS, "error": np.linspace(0, 1, 4000)}
    scorer = fit_scorer(GaussianReconstruction, training_outputs)
    test_features, test_errors = np.array([[10, 0.5], [10, 0.5], [5, 5]]), np.array([0.9, 0.96, 0])
    scores = scorer.score({"features": test_features, "logits": LOGITS[:3], "error": test_errors})
    distribution = multivariate_normal(features[::2].mean(axis=0), features[::2].var(axis=0))
    assert scores.score[0] == pytest.approx(distribution.logpdf(test_features[0]))
    assert list(scores.rejected) == [False, True, True]


def test_gaussian_reconstruction_rejects_beyond_released_distance():
    """With 32 dimensions, the authors' limit is a squared Mahalanobis distance of 169.3."""
    scorer = GaussianReconstruction(["a", "b"])
    means = np.array([np.zeros(32), np.full(32, 100)])
    scorer.state = {"means": means, "deviations": np.full((2, 32), 2), "limit": np.array(1)}
    features = np.zeros((4, 32))
    features[:2, 0] = 2 * np.sqrt([169.2, 169.4])
    features[2:] = 100 + 2 * np.sqrt(np.array([[169.2], [169.4]]) / 32)
    scores = scorer.score({"features": features, "logits": LOGITS[:4], "error": np.zeros(4)})
    assert list(scores.rejected) == [False, True, False, True]


@pytest.mark.parametrize(
    "scorer_name",
    [
        "nearest_neighbor",
        "class_gaussians",
        "gaussian_reconstruction",
        "logit_mahalanobis",
        "min_reconstruction_error",
    ],
)
def test_scorer_fit_ignores_synthetic_class(scorer_name):
    rng, labels = np.random.default_rng(0), np.arange(200) % 4
    shapes = {"features": (200, 5), "logits": (200, 4), "errors": (200, 3), "error": 200}
    outputs = {name: rng.random(shape) for name, shape in shapes.items()}
    scorer = load_reference(resolve_reference(scorer_name, "scorers"))(list("abc"))
    is_known = labels < 3
    known_outputs = {name: values[is_known] for name, values in outputs.items()}
    expected = scorer.fit(known_outputs, labels[is_known])
    np.testing.assert_equal(scorer.fit(outputs, labels), expected)
