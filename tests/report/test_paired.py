import math

import pandas as pd
import pytest
from scipy import stats

from osrbench.report.html import describe_best_method
from osrbench.report.tables.paired import compute_paired_difference

BEST_AUROCS = pd.Series([0.80, 0.82, 0.84, 0.86, 0.88])
SECOND_AUROCS = pd.Series([0.79, 0.80, 0.835, 0.83, 0.87])

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.parametrize("sign", [1, -1])
def test_paired_difference_matches_student_interval(sign):
    # The differences are 1, 2, 0.5, 3 and 1 points: the mean is 1.5 and the sample variance is 1.
    margin = stats.t.ppf(0.975, df=4) / math.sqrt(5)
    difference = compute_paired_difference(sign * BEST_AUROCS, sign * SECOND_AUROCS)
    assert difference.trial_count == 5
    assert difference.mean == pytest.approx(1.5 * sign)
    assert difference.interval == pytest.approx((1.5 * sign - margin, 1.5 * sign + margin))
    assert difference.is_significant


def test_paired_difference_aligns_shared_trials():
    first, second = pd.Series({0: 0.1, 1: 0.8, 2: 0.9}), pd.Series({2: 0.87, 1: 0.79, 3: 0.5})
    margin = stats.t.ppf(0.975, df=1)  # the differences 1 and 3 have a standard error of 1
    difference = compute_paired_difference(first, second)
    assert difference.trial_count == 2
    assert difference.interval == pytest.approx((2 - margin, 2 + margin))
    assert not difference.is_significant


def test_paired_difference_has_zero_width_interval_for_equal_differences():
    baseline = pd.Series([0.25, 0.5, 0.625])
    difference = compute_paired_difference(baseline + 0.125, baseline)
    assert difference.interval == (12.5, 12.5)
    assert difference.format_cells() == ["3", "+12.5", "+12.5 to +12.5", "yes"]


def test_paired_difference_is_not_significant_for_identical_methods():
    difference = compute_paired_difference(BEST_AUROCS, BEST_AUROCS)
    assert difference.interval == (0, 0)
    assert difference.format_cells() == ["5", "+0.0", "+0.0 to +0.0", "no"]


def test_paired_difference_has_no_interval_for_one_trial():
    difference = compute_paired_difference(pd.Series({3: 0.9}), BEST_AUROCS)
    assert difference.interval is None
    assert not difference.is_significant
    assert difference.format_cells() == ["1", "+4.0", "–", "–"]


def test_paired_difference_is_none_for_disjoint_trials():
    assert compute_paired_difference(pd.Series({5: 0.9, 6: 0.8}), BEST_AUROCS) is None


@pytest.mark.parametrize(
    ("first_trial_auroc", "expected"),
    [
        (0.79, "1.5 points ahead of b. The difference is significant"),
        (0.83, "0.7 points ahead of b. The difference is not significant"),
    ],
)
def test_describe_best_method_states_significance(first_trial_auroc, expected):
    second_aurocs = pd.Series([first_trial_auroc, *SECOND_AUROCS[1:]])
    text = describe_best_method([("b", second_aurocs), ("a", BEST_AUROCS)])
    assert text.startswith(f"a leads with 84.0 AUROC, {expected}")
