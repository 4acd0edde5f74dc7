import math

import pytest
import torch
from support import build_training, load_digit_tensors
from torch import nn

from osrbench.methods.slcpl import GCPL, PL, SLCPL, ReleasedGCPL, ReleasedPL, ReleasedSLCPL

# For the feature 0 and the label 2, with the prototypes of `build_one_dimensional_model`.
PAPER_CROSS_ENTROPY = math.log(1 + 2 * math.exp(1))
RELEASED_CROSS_ENTROPY = math.log(1 + 2 * math.exp(3))


def build_one_dimensional_model(training):
    """Return a model whose inputs are its features, with the prototypes −1, −1 and 2."""
    model = build_training(training)
    model.network, model.prototypes.data = nn.Identity(), torch.tensor([[-1.0], [-1], [2]])
    return model


@pytest.mark.parametrize(("training", "expected"), [(SLCPL, 1 / 3), (ReleasedSLCPL, math.sqrt(3))])
def test_spatial_penalty_matches_reference_value(training, expected):
    penalty = build_one_dimensional_model(training).compute_spatial_penalty()
    assert penalty.item() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("training", "expected"),
    [
        (PL, PAPER_CROSS_ENTROPY),
        (GCPL, PAPER_CROSS_ENTROPY + 0.1 * 4),
        (SLCPL, PAPER_CROSS_ENTROPY + 0.1 * 4 + 1 / 3),
        (ReleasedPL, RELEASED_CROSS_ENTROPY),
        (ReleasedGCPL, RELEASED_CROSS_ENTROPY + 0.1 * 4 / 2),
        (ReleasedSLCPL, RELEASED_CROSS_ENTROPY + 0.1 * 4 / 2 + math.sqrt(3)),
    ],
)
def test_prototype_loss_matches_reference_value(training, expected):
    loss = build_one_dimensional_model(training).loss(torch.zeros(1, 1), torch.tensor([2]))
    assert loss.item() == pytest.approx(expected)


def test_released_distance_is_divided_by_feature_count():
    assert build_training(ReleasedGCPL).compute_distance(torch.full((128,), 2.0)) == 4


@pytest.mark.parametrize("training", [SLCPL, ReleasedSLCPL])
def test_prototype_gradients_are_finite_with_two_classes(training):
    model = build_training(training, classes=2)
    pixels, labels = load_digit_tensors(2)
    model.loss(pixels[:8].permute(0, 3, 1, 2) / 255, labels[:8]).backward()
    assert model.prototypes.grad.isfinite().all()
