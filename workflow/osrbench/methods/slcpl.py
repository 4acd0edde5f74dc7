"""Prototype losses, from Xia et al., "Spatial Location Constraint Prototype Loss" (2021).

f is an image's feature vector, O_k the prototype of class k, and O_c the mean of the prototypes.
The paper's equations and its released code differ, so both forms are implemented.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from osrbench.training import Task, Training


class PL(Training):
    """Eq. 2: cross-entropy on the logits −‖f − O_k‖."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.network = task.network()
        self.prototypes = nn.Parameter(0.1 * torch.randn(task.classes, self.network.width))

    def compute_distance(self, offsets: Tensor) -> Tensor:
        """Reduce difference vectors (..., D) to distances (...)."""
        return offsets.norm(dim=-1)

    def compute_penalty(self, target_distances: Tensor) -> Tensor | float:
        """Return the regularization term, given each image's distance to O_y, (N, 1)."""
        return 0.0

    def outputs(self, images: Tensor) -> dict[str, Tensor]:
        features = self.network(images)
        distances = self.compute_distance(features[:, None] - self.prototypes)
        return {"features": features, "logits": -distances}

    def loss(self, images: Tensor, labels: Tensor) -> Tensor:
        logits = self.outputs(images)["logits"]
        target_distances = -logits.gather(1, labels[:, None])
        return F.cross_entropy(logits, labels) + self.compute_penalty(target_distances)


class GCPL(PL):
    """Eq. 1 and 3: PL + λ ‖f − O_y‖², where λ is `compactness` (Yang et al., 2018)."""

    compactness: float = 0.1

    def compute_penalty(self, target_distances: Tensor) -> Tensor:
        return self.compactness * target_distances.square().mean()


class SLCPL(GCPL):
    """Eq. 4 and 5: GCPL + the sample variance of the radii ‖O_k − O_c‖."""

    def compute_spatial_penalty(self) -> Tensor:
        return self.compute_distance(self.prototypes - self.prototypes.mean(0)).var()

    def compute_penalty(self, target_distances: Tensor) -> Tensor:
        return super().compute_penalty(target_distances) + self.compute_spatial_penalty()


class ReleasedPL(PL):
    """PL with the released distance q = ‖·‖² / D."""

    def compute_distance(self, offsets: Tensor) -> Tensor:
        return offsets.square().mean(-1)


class ReleasedGCPL(ReleasedPL, GCPL):
    """GCPL as released: ReleasedPL + λ q(f, O_y) / 2."""

    def compute_penalty(self, target_distances: Tensor) -> Tensor:
        return self.compactness * target_distances.mean() / 2


class ReleasedSLCPL(ReleasedGCPL):
    """SLCPL as released: ReleasedGCPL + the sample standard deviation of the radii q(O_k, O_c)."""

    def compute_spatial_penalty(self) -> Tensor:
        variance = self.compute_distance(self.prototypes - self.prototypes.mean(0)).var()
        # With two classes the variance is 0, where the gradient of the square root is infinite.
        return variance.clamp_min(1e-12).sqrt()

    def compute_penalty(self, target_distances: Tensor) -> Tensor:
        return super().compute_penalty(target_distances) + self.compute_spatial_penalty()
