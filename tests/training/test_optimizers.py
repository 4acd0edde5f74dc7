import pytest
import torch
from support import TINY_RECIPE

from osrbench.config.recipes import Recipe
from osrbench.training.optimizers import Muon, orthogonalize_matrix


def apply_newton_schulz(singular_value):
    """Apply the scalar form of the three iterations."""
    for _ in range(3):
        singular_value *= 3.4445 - 4.775 * singular_value**2 + 2.0315 * singular_value**4
    return singular_value


def test_steps_schedule_decays_after_30_60_and_90_epochs():
    recipe = Recipe(**TINY_RECIPE, schedule="steps")
    factors = [recipe.get_lr_factor(step / 22_300) for step in (6689, 6690, 13_380, 20_069, 20_070)]
    assert factors == pytest.approx([1, 0.1, 0.01, 0.01, 0.001])


def test_orthogonalize_matrix_equalizes_singular_values():
    matrix = torch.randn(8, 30, generator=torch.Generator().manual_seed(0))
    u, _, v = torch.linalg.svd(matrix, full_matrices=False)
    result = u.T @ orthogonalize_matrix(u * torch.linspace(1, 10, 8) @ v).float() @ v.T
    assert 0.6 < result.diag().min() < result.diag().max() < 1.3
    assert (result - result.diag().diag()).abs().max() < 0.08  # the singular vectors are unchanged


def test_muon_step_matches_scalar_computation(set_autocast_dtype):
    """All matrices are diagonal, so their singular values are their entries."""
    set_autocast_dtype(torch.float32)
    weight = torch.tensor([6.0, 8.0]).diag()[:, :, None, None]
    optimizer, expected = Muon([weight], lr=torch.tensor(0.1)), torch.tensor([6.0, 8.0])
    # The momentum buffers are (3, 4) and (2.8, 2.4). An update is gradient + 0.6 · buffer.
    for gradient, nesterov_update in (([3.0, 4.0], [4.8, 6.4]), ([1.0, 0.0], [2.68, 1.44])):
        weight.grad = torch.tensor(gradient).diag()[:, :, None, None]
        optimizer.step()
        update = apply_newton_schulz(
            torch.nn.functional.normalize(torch.tensor(nesterov_update), dim=0)
        )
        expected = expected * 2**0.5 / expected.norm() - 0.1 * update
        assert torch.allclose(weight[:, :, 0, 0], expected.diag(), atol=1e-5)
