import pytest
import torch
from support import build_training, load_digit_tensors, train_on_digits
from torch.distributions import Normal, kl_divergence
from torch.nn import functional as F

from osrbench.methods.cgdl import CGDL
from osrbench.networks.backbone import normalize_images
from osrbench.networks.ladder_vae import Gaussian, LadderEncoder
from osrbench.training.augmentation import convert_to_input

POSTERIOR = Gaussian(mean=torch.tensor([[0.0]]), variance=torch.tensor([[1.0]]))
PRIOR = Gaussian(mean=torch.tensor([[4.0]]), variance=torch.tensor([[3.0]]))


class ReweightedCGDL(CGDL):
    classification = 5.0  # increases the VAE loss's weight, so that 50 steps suffice


def test_gaussian_product_is_precision_weighted():
    product = POSTERIOR.multiply_density(PRIOR)
    assert [product.mean.item(), product.variance.item()] == pytest.approx([1, 0.75])


def test_gaussian_kl_divergence_matches_torch():
    normals = (Normal(mean, variance.sqrt()) for mean, variance in (POSTERIOR, PRIOR))
    expected = kl_divergence(*normals).item()
    assert POSTERIOR.compute_kl_divergence(PRIOR).item() == pytest.approx(expected)


def test_encoder_heads_keep_spatial_layout():
    encoder, images = LadderEncoder(32, pooled_size=4).eval(), torch.zeros(2, 3, 32, 32)
    images[0, :, 3, 3] = images[1, :, 27, 27] = 1
    features = encoder(images)
    assert [x.shape[1] for x in features] == encoder.feature_counts
    assert encoder.feature_counts == [1024, 1024, 2048, 2048, 4096, 4096, 8192, 2048, 2048, 512]
    first, second = features[0].view(2, 16, 64)
    assert torch.allclose(first[0], second[-1])
    assert not first[-1].any()


def test_reconstruction_error_is_mean_squared_error_of_normalized_images():
    model, images = build_training(CGDL).eval(), torch.rand(2, 3, 8, 8)
    model.decoder.forward = lambda latents: images.flip(0)
    expected = F.mse_loss(normalize_images(images.flip(0)), normalize_images(images))
    assert model.outputs(images)["error"].mean().item() == pytest.approx(expected.item())


def test_published_stage_keeps_augmentation_of_recipe():
    (stage,) = build_training(CGDL, published=True, shift=4, mirror=True).stages()
    assert (stage.recipe.shift, stage.recipe.mirror, stage.recipe.momentum) == (4, True, 0.01)


def test_cgdl_clusters_latents_and_has_higher_error_on_outliers():
    pixels, labels = load_digit_tensors()
    images = convert_to_input(pixels)
    model = train_on_digits(ReweightedCGDL, 50, optimizer="adam", lr=3e-3)
    outputs, class_means = model.outputs(images), model.class_means(torch.eye(3))
    nearest_classes = torch.cdist(outputs["features"], class_means).argmin(1)
    assert (nearest_classes == labels).float().mean() > 0.9
    assert model.outputs(1 - images)["error"].min() > outputs["error"].max()
