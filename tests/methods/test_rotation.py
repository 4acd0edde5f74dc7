import pytest
import torch
from support import build_training
from torch import nn
from torch.nn import functional as F

from osrbench.methods.rotation import RotationClassifier, rotate_images
from osrbench.training.random_state import RandomState

# (row, column) of the top-left pixel of a 2 × 2 image, after 0 to 3 counterclockwise rotations.
CORNER_POSITIONS = [(0, 0), (1, 0), (1, 1), (0, 1)]


class OracleNetwork(nn.Module):
    """Returns logits (N, 12): index 4 · channel + rotation holds that channel's rotated corner."""

    def forward(self, images):
        corners = [images[:, :, row, column] for row, column in CORNER_POSITIONS]
        self.logits = torch.stack(corners, dim=2).flatten(1)
        return self.logits


def create_oracle_model():
    model = build_training(RotationClassifier)
    model.network, model.head = OracleNetwork(), nn.Identity()
    return model


def create_marker_images(labels):
    """Return images (N, 3, 2, 2) whose only nonzero value is the top left of channel `label`."""
    images = torch.zeros(len(labels), 3, 2, 2)
    images[torch.arange(len(labels)), labels, 0, 0] = 30
    return images


def test_rotation_loss_targets_joint_label_of_applied_rotation():
    model, labels = create_oracle_model(), torch.arange(120) % 3
    with RandomState(seed=0).activate():
        loss = model.loss(create_marker_images(labels), labels)
    assert model.network.logits.argmax(1).unique().tolist() == list(range(12))
    assert loss.item() == pytest.approx(0, abs=1e-6)  # each wrong target would add 30 / 120


def test_rotation_outputs_use_same_joint_labels_as_loss():
    labels = torch.arange(3)
    logits = create_oracle_model().outputs(create_marker_images(labels))["logits"]
    assert logits.tolist() == (30 * F.one_hot(labels)).tolist()


def test_rotation_outputs_average_logits_over_rotations():
    model, images = build_training(RotationClassifier).eval(), torch.rand(2, 3, 8, 8)
    rotation_logits = [
        model.head(model.network(rotate_images(images, rotation))).view(2, 3, 4)[:, :, rotation]
        for rotation in range(4)
    ]
    assert torch.allclose(model.outputs(images)["logits"], sum(rotation_logits) / 4, atol=1e-5)
