import math

import pytest
import torch
from support import build_training
from torch import nn

from osrbench.methods.arpl import ARPL, RPL, ARPLConfusingSamples, AuxiliaryBatchNorm


@pytest.mark.parametrize(
    ("training", "logits", "penalty"), [(RPL, [2, 1], (2 - 0.5) ** 2), (ARPL, [2 - 0, 1 - 2], 2.5)]
)
def test_reciprocal_point_loss_matches_reference_value(training, logits, penalty):
    model = build_training(training, classes=2)
    model.network, model.points.data = nn.Identity(), torch.tensor([[0.0, 0], [1, 1]])
    model.radius.data.fill_(0.5)
    features = torch.tensor([[2.0, 0]])
    assert model.outputs(features)["logits"].tolist() == [logits]
    expected = math.log(1 + math.exp(logits[1] - logits[0])) + 0.1 * penalty
    assert model.loss(features, torch.tensor([0])).item() == pytest.approx(expected)


def test_entropy_penalty_is_minimal_for_equidistant_features():
    model = build_training(ARPLConfusingSamples)
    model.network, model.points.data = nn.Identity(), 9 * torch.eye(3)
    assert model.compute_entropy_penalty(torch.zeros(1, 3)).item() == pytest.approx(1 / 3)
    assert model.compute_entropy_penalty(torch.tensor([[-9.0, 0, 0]])).item() == pytest.approx(1)


def test_entropy_penalty_backpropagates_and_updates_only_auxiliary_batch_norm():
    model = build_training(ARPLConfusingSamples)
    model.compute_entropy_penalty(model.generate_images(torch.zeros(8))).backward()
    norm = next(module for module in model.modules() if isinstance(module, AuxiliaryBatchNorm))
    assert (norm.real.num_batches_tracked, norm.fake.num_batches_tracked) == (0, 1)
    assert model.points.grad.any()
    assert model.generator.paint.convolution[0].weight.grad.any()
