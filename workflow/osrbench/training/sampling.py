"""The order of the training images in an epoch."""

import torch
from torch import Tensor


class EpochSampler:
    """Samples the rows of an epoch, on the device of `labels`.

    If images have the label `synthetic_label`, each real image is followed by one of them, which is
    sampled with replacement. Otherwise, the rows are a permutation.
    """

    def __init__(self, labels: Tensor, synthetic_label: int | None) -> None:
        rows = torch.arange(len(labels), device=labels.device)
        self.real_rows, self.synthetic_rows = rows, rows[:0]
        if synthetic_label is not None:
            is_synthetic = labels == synthetic_label
            self.real_rows, self.synthetic_rows = rows[~is_synthetic], rows[is_synthetic]
        self.row_count = len(self.real_rows) * (2 if len(self.synthetic_rows) else 1)

    def sample_rows(self) -> Tensor:
        real_count, device = len(self.real_rows), self.real_rows.device
        rows = self.real_rows[torch.randperm(real_count, device=device)]
        if not len(self.synthetic_rows):
            return rows
        indices = torch.randint(len(self.synthetic_rows), (real_count,), device=device)
        return torch.stack([rows, self.synthetic_rows[indices]], 1).flatten()
