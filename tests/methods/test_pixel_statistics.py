import pytest
import torch

from osrbench.methods.pixel_statistics import compute_difference_ratio

POSITIONS = torch.arange(8.0)


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        (torch.ones(8, 8), 0),
        (POSITIONS.expand(8, 8) / 8, 0),  # a ramp
        ((POSITIONS[:, None] + POSITIONS) % 2, 2),  # a checkerboard
        ((POSITIONS >= 4).float().expand(8, 8), (2 / 6) / (1 / 7)),  # an edge
    ],
)
def test_difference_ratio_matches_worked_value(image, expected):
    assert compute_difference_ratio(image.expand(1, 3, 8, 8)).item() == pytest.approx(expected)
