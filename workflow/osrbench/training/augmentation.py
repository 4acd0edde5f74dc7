"""Batched augmentation on the training device, with random parameters per image.

Most of torchvision's v2 transforms sample one set of parameters for a whole batch.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from osrbench.config.recipes import Recipe


def convert_to_input(pixels: Tensor) -> Tensor:
    """Convert uint8 (N, H, W, 3) to channels-last float32 (N, 3, H, W) in [0, 1].

    Floating-point input is a frozen backbone's features, and is returned unchanged.
    """
    return pixels if pixels.is_floating_point() else pixels.permute(0, 3, 1, 2) / 255


def convert_to_pixels(images: Tensor) -> np.ndarray:
    """Convert float (N, 3, H, W) in [0, 1] to uint8 (N, H, W, 3)."""
    return (images.permute(0, 2, 3, 1) * 255).round().byte().cpu().numpy()


def augment_batch(pixels: Tensor, rows: Tensor, recipe: Recipe) -> Tensor:
    """Return `pixels[rows]` as network input, with the augmentations of `recipe`."""
    if pixels.is_floating_point():
        return pixels[rows]
    if recipe.shift or recipe.mirror:
        images = convert_to_input(random_crop_and_flip(pixels, rows, recipe.shift, recipe.mirror))
    else:
        images = convert_to_input(pixels[rows])
    if recipe.warp:
        images = random_affine(images, recipe.warp)
    if recipe.color:
        images = jitter_color(images, recipe.color)
    if recipe.cutout:
        images = random_cutout(images, recipe.cutout)
    return images


def random_crop_and_flip(pixels: Tensor, rows: Tensor, padding: int, flip: bool) -> Tensor:
    """Zero-pad, crop and horizontally flip uint8 `pixels[rows]` in one indexing operation."""
    count, size, device = len(rows), pixels.shape[1], pixels.device
    offsets = torch.randint(-padding, padding + 1, (2, count, 1), device=device)
    y, x = torch.arange(size, device=device) + offsets
    if flip:
        x = torch.where(torch.rand(count, 1, device=device) < 0.5, x.flip(1), x)
    y_clamped, x_clamped = y.clamp(0, size - 1), x.clamp(0, size - 1)
    batch = pixels[rows[:, None, None], y_clamped[:, :, None], x_clamped[:, None, :]]
    return batch * combine_masks(y == y_clamped, x == x_clamped)[..., None]


def random_affine(images: Tensor, strength: float) -> Tensor:
    """Transform each image with probability 0.5, by a matrix within ±`strength` of the identity."""
    count, device = len(images), images.device
    perturbation = strength * (2 * torch.rand(count, 2, 2, device=device) - 1)
    perturbation *= torch.rand(count, 1, 1, device=device) < 0.5
    matrices = F.pad(torch.eye(2, device=device) + perturbation, (0, 1))
    grid = F.affine_grid(matrices, list(images.shape), align_corners=False)
    transformed = F.grid_sample(images, grid, padding_mode="reflection", align_corners=False)
    return transformed.contiguous(memory_format=torch.channels_last)


def jitter_color(images: Tensor, strength: float) -> Tensor:
    """Scale saturation, contrast and brightness by uniform factors in 1 ± `strength`."""
    factors = 1 + strength * (2 * torch.rand(3, len(images), 1, 1, 1, device=images.device) - 1)
    saturation, contrast, brightness = factors
    gray, mean = images.mean(1, keepdim=True), images.mean((1, 2, 3), keepdim=True)
    images = (images - gray) * saturation + gray
    return (((images - mean) * contrast + mean) * brightness).clamp(0, 1)


def random_cutout(images: Tensor, patch_size: int) -> Tensor:
    """Fill one square patch of each image with 0.5, in place."""
    size, device = images.shape[2], images.device
    positions = torch.arange(size, device=device)
    corners = torch.randint(size, (2, len(images), 1), device=device) - patch_size // 2
    mask = combine_masks(*((positions >= corners) & (positions < corners + patch_size)))
    return images.masked_fill_(mask[:, None], 0.5)


def combine_masks(row_mask: Tensor, column_mask: Tensor) -> Tensor:
    """Return the outer product (N, H, W) of boolean masks (N, H) and (N, W)."""
    return row_mask[:, :, None] & column_mask[:, None, :]
