"""Optimizers and learning rate schedules that a CUDA graph can capture."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from osrbench.config.recipes import Recipe
from osrbench.training.devices import get_autocast_dtype

MOMENTUM_BUFFER_KEY = "velocity"  # stored in checkpoints


class Muon(torch.optim.Optimizer):
    """Orthogonalized Nesterov momentum for convolution weights (Jordan, 2024).

    Before each step, a weight tensor is rescaled to the norm √out_channels. `torch.optim.Muon` does
    not rescale, and rejects parameters that are not 2-D.
    """

    def __init__(self, weights: list[Tensor], lr: Tensor) -> None:
        super().__init__(weights, {"lr": lr, "momentum": 0.6})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for weight in group["params"]:
            if weight.grad is None:
                continue
            if not (state := self.state[weight]):
                state[MOMENTUM_BUFFER_KEY] = torch.zeros_like(weight)
            buffer = state[MOMENTUM_BUFFER_KEY].mul_(group["momentum"]).add_(weight.grad)
            nesterov_update = weight.grad.add(buffer, alpha=group["momentum"]).permute(0, 2, 3, 1)
            update = orthogonalize_matrix(nesterov_update.flatten(1))
            update = update.reshape(nesterov_update.shape).permute(0, 3, 1, 2)
            weight.mul_(len(weight) ** 0.5 / weight.norm()).sub_(group["lr"] * update.float())


def orthogonalize_matrix(matrix: Tensor) -> Tensor:
    """Move the singular values towards 1, with three Newton-Schulz iterations."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalize_matrix(matrix.T).T
    x = (matrix / (matrix.norm() + 1e-7)).to(get_autocast_dtype(matrix.device))
    for _ in range(3):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


class ScheduledOptimizer:
    """The torch optimizers that `recipe` specifies for `learners`, with its schedule."""

    def __init__(self, learners: Iterable[nn.Module | nn.Parameter], recipe: Recipe) -> None:
        container = nn.ParameterList(learners)
        self.parameters = [p for p in container.parameters() if p.requires_grad]
        self.recipe = recipe
        self.optimizers: list[torch.optim.Optimizer] = []
        self.base_lrs: list[float] = []
        self.lr_factor = 1.0

        muon_weights = list_muon_weights(container) if recipe.optimizer == "muon" else []
        if muon_weights:
            self.optimizers.append(Muon(muon_weights, self.register_lr(recipe.filter_lr)))
        muon_ids = set(map(id, muon_weights))
        if parameters := [p for p in self.parameters if id(p) not in muon_ids]:
            lr = self.register_lr(recipe.lr)
            self.optimizers.append(create_fused_optimizer(parameters, lr, recipe))

    def register_lr(self, lr: float) -> Tensor:
        """Return `lr` as a tensor, so that a captured step reads its current value."""
        self.base_lrs.append(lr)
        return torch.tensor(lr, device=self.parameters[0].device)

    def update_lr(self, step_index: int, step_count: int) -> None:
        warmup_factor = min(1, (step_index + 1) / max(1, self.recipe.warmup * step_count))
        lr_factor = self.recipe.get_lr_factor(step_index / step_count) * warmup_factor
        if lr_factor != self.lr_factor:
            self.lr_factor = lr_factor
            for optimizer, base_lr in zip(self.optimizers, self.base_lrs, strict=True):
                optimizer.param_groups[0]["lr"].fill_(base_lr * lr_factor)

    def minimize(self, loss: Tensor) -> None:
        """Backpropagate `loss` to this optimizer's parameters only, and take one step."""
        for parameter in self.parameters:
            parameter.grad = None
        loss.backward(inputs=self.parameters)
        for optimizer in self.optimizers:
            optimizer.step()

    def state_dict(self) -> list[dict[int, Any]]:
        return [optimizer.state_dict()["state"] for optimizer in self.optimizers]

    def load_state_dict(self, states: list[dict[int, Any]]) -> None:
        for optimizer, state in zip(self.optimizers, states, strict=True):
            optimizer.load_state_dict({**optimizer.state_dict(), "state": state})


def list_muon_weights(model: nn.Module) -> list[Tensor]:
    """Return the weights of convolutions without bias, which are assumed to precede a norm layer.

    Muon fixes the scale of a weight, which is harmless only there.
    """
    convolutions = [m for m in model.modules() if isinstance(m, nn.Conv2d) and m.bias is None]
    return [convolution.weight for convolution in convolutions if convolution.weight.requires_grad]


def create_fused_optimizer(
    parameters: list[nn.Parameter], lr: Tensor, recipe: Recipe
) -> torch.optim.Optimizer:
    options: dict[str, Any] = {"lr": lr, "weight_decay": recipe.weight_decay, "fused": True}
    if recipe.optimizer == "adam":
        betas = (recipe.momentum, 0.999)
        return torch.optim.Adam(parameters, betas=betas, capturable=lr.is_cuda, **options)
    return torch.optim.SGD(
        parameters, momentum=recipe.momentum, nesterov=recipe.nesterov, **options
    )
