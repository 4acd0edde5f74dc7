import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, roc_auc_score, roc_curve

from osrbench.evaluation.ranking import Ranking

SCORE_LISTS = st.lists(st.integers(0, 8), min_size=1, max_size=40)


def compute_ranking_metrics(known_scores, unknown_scores, misclassified_indices=()):
    scores = np.array([*known_scores, *unknown_scores], float)
    indices = np.arange(len(scores))
    is_known = indices < len(known_scores)
    is_correct = is_known & ~np.isin(indices, misclassified_indices)
    return Ranking(scores, is_known, is_correct).compute_metrics()


def test_auroc_and_oscr_match_reference_values():
    metrics = compute_ranking_metrics(
        [0.9, 0.8, 0.6, 0.3], [0.7, 0.4, 0.2, 0.1], misclassified_indices=[1]
    )
    assert (metrics["auroc"], metrics["oscr"]) == (13 / 16, 9 / 16)


def test_oscr_equals_accuracy_for_separable_scores():
    metrics = compute_ranking_metrics([0.9, 0.8], [0.2, 0.1], misclassified_indices=[1])
    assert (metrics["auroc"], metrics["accuracy"], metrics["oscr"]) == (1, 0.5, 0.5)


@pytest.mark.parametrize("seed", range(3))
def test_tied_scores_give_chance_level_in_any_order(seed):
    is_known = np.random.default_rng(seed).permutation(9) < 4
    metrics = Ranking(np.ones(9), is_known, is_known).compute_metrics()
    assert metrics["auroc"] == metrics["oscr"] == 0.5


@pytest.mark.parametrize(
    ("known_scores", "unknown_scores"),
    [([40, 50], [20, 30]), ([40e-9, 50e-9], [20e-9, 30e-9]), ([-20, -30], [-40, -50])],
)
def test_auroc_is_invariant_to_score_range(known_scores, unknown_scores):
    assert compute_ranking_metrics(known_scores, unknown_scores)["auroc"] == 1


@given(SCORE_LISTS, SCORE_LISTS)
@settings(derandomize=True, max_examples=60, deadline=None)
def test_ranking_metrics_match_scikit_learn_with_ties(known_scores, unknown_scores):
    metrics = compute_ranking_metrics(known_scores, unknown_scores)
    scores = np.array(known_scores + unknown_scores)
    is_known = np.arange(len(scores)) < len(known_scores)
    fpr, tpr, _ = roc_curve(is_known, scores, drop_intermediate=False)
    assert metrics["auroc"] == pytest.approx(roc_auc_score(is_known, scores))
    assert metrics["aupr_known"] == pytest.approx(average_precision_score(is_known, scores))
    assert metrics["aupr_unknown"] == pytest.approx(average_precision_score(~is_known, -scores))
    assert metrics["fpr_at_95"] == pytest.approx(fpr[tpr >= 0.95][0])
