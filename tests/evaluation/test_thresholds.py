import numpy as np
import pytest
from sklearn.metrics import f1_score

from osrbench.errors import StudyError
from osrbench.evaluation.ranking import Ranking
from osrbench.evaluation.thresholds import (
    compute_openness,
    compute_oracle_metrics,
    compute_threshold,
    compute_threshold_metrics,
)


def test_threshold_metrics_match_reference_values():
    true = np.array([0, 0, 0, 1, 1, -1, -1, -1])
    open_set_labels = np.array([0, 0, -1, 1, 0, -1, -1, 1])
    metrics = compute_threshold_metrics(true, open_set_labels.clip(0), open_set_labels < 0)
    assert metrics["macro_f1"] == pytest.approx(11 / 18)
    assert metrics["f_measure"] == pytest.approx(2 * 3 / (2 * 3 + 1 + 2))
    assert metrics["unknown_recall"] == pytest.approx(2 / 3)


@pytest.mark.parametrize("seed", range(5))
def test_macro_f1_matches_scikit_learn_and_oracle_is_maximum(seed):
    rng = np.random.default_rng(seed)
    true = rng.integers(-1, 4, 80)
    predicted = np.where(rng.random(80) < 0.7, true.clip(0), rng.integers(4, size=80))
    scores = rng.integers(10, size=80) + 3.0 * (true >= 0)
    sweep = [
        compute_threshold_metrics(true, predicted, scores < threshold) for threshold in range(15)
    ]
    for threshold, metrics in enumerate(sweep):
        expected = f1_score(true, np.where(scores < threshold, -1, predicted), average="macro")
        assert metrics["macro_f1"] == pytest.approx(expected)
    oracle = compute_oracle_metrics(true, predicted, Ranking(scores, true >= 0, true == predicted))
    maxima = {name: max(metrics[name] for metrics in sweep) for name in ("macro_f1", "f_measure")}
    assert oracle == pytest.approx(maxima)


@pytest.mark.parametrize(("score_count", "k"), [(19, 1), (38, 1), (39, 2), (59, 3), (1500, 75)])
def test_threshold_is_kth_lowest_score(score_count, k):
    assert compute_threshold(np.random.default_rng(0).permutation(score_count) + 1.0, 0.95) == k


def test_threshold_rejects_insufficient_validation_scores():
    with pytest.raises(StudyError, match=r"at least 19 .* there are 18"):
        compute_threshold(np.arange(18.0), 0.95)


@pytest.mark.parametrize(
    ("known_count", "unknown_count", "expected_percent"),
    [(6, 4, 13.40), (60, 35, 12.01), (15, 15, 18.35), (15, 85, 48.92)],
)
def test_openness_matches_reference_values(known_count, unknown_count, expected_percent):
    assert round(100 * compute_openness(known_count, unknown_count), 2) == expected_percent
