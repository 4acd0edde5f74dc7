"""The cross-entropy baseline."""

from torch import Tensor, nn
from torch.nn import functional as F

from osrbench.training import Task, Training


class SoftMax(Training):
    """Cross-entropy on a linear head without bias, which has K + `extra_classes` outputs."""

    def __init__(self, task: Task, extra_classes: int = 0) -> None:
        super().__init__(task)
        self.network = task.network()
        self.head = nn.Linear(self.network.width, task.classes + extra_classes, bias=False)

    def outputs(self, images: Tensor) -> dict[str, Tensor]:
        features = self.network(images)
        return {"features": features, "logits": self.head(features)}

    def loss(self, images: Tensor, labels: Tensor) -> Tensor:
        return F.cross_entropy(self.outputs(images)["logits"], labels)
