import math
from types import SimpleNamespace

import pytest
import torch
from support import build_training, load_digit_tensors, train_on_digits
from torch import nn
from torch.nn import functional as F

from osrbench.methods.osrci import OSRCI, EncoderDecoderGAN, OneVsRest, search_counterfactuals
from osrbench.training.augmentation import convert_to_input
from osrbench.training.stage_trainer import StageTrainer
from osrbench.training.trainer import Trainer


def build_identity_model(training):
    """Return a model of two classes whose inputs are its logits."""
    model = build_training(training, classes=2)
    model.network = model.head = nn.Identity()
    return model


def test_one_vs_rest_loss_matches_reference_value():
    loss = build_identity_model(OneVsRest).loss(torch.tensor([[2.0, 1]]), torch.tensor([0]))
    assert loss.item() == pytest.approx((math.log1p(math.exp(-2)) + math.log1p(math.exp(1))) / 2)


def test_osrci_loss_gives_real_and_synthetic_images_equal_total_weight():
    # With the synthetic class's logit of 0, the probabilities are 1/2, 1/4 and 1/4.
    logits = torch.tensor([[2.0, 1]]).log().repeat(4, 1)
    loss = build_identity_model(OSRCI).loss(logits, torch.tensor([0, 0, 0, 2]))
    assert loss.item() == pytest.approx(math.log(2) + math.log(4))


def test_fine_tuning_batches_have_equal_real_and_synthetic_counts():
    model, batches = build_training(OSRCI, classes=2), []
    compute_loss = model.loss
    model.loss = lambda images, labels: batches.append(labels) or compute_loss(images, labels)
    labels = torch.tensor([0] * 100 + [1] * 100 + [2] * 5)
    Trainer(model, load_digit_tensors()[0][:205], labels, seed=0, name="test").train()
    assert [(batch == 2).sum().item() for batch in batches] == [64, 64, 64, 8]
    assert torch.cat(batches).bincount().tolist() == [100, 100, 200]


def test_search_step_equals_released_update():
    """The authors' step is z − 0.1 L ∇L, where L is the mean cross-entropy of 64 images."""
    latents = torch.randn(64, 2, generator=torch.Generator().manual_seed(0))
    latents = F.normalize(latents).requires_grad_()
    gan = SimpleNamespace(encode=lambda images: latents, decoder=nn.Identity())
    classifier = SimpleNamespace(outputs=lambda images: {"logits": 30 * images})
    loss = F.cross_entropy(F.pad(30 * latents, (0, 1)), torch.full((64,), 2))
    (gradient,) = torch.autograd.grad(loss, latents, grad_outputs=loss)
    expected = F.normalize(latents - 0.1 * gradient)
    assert torch.allclose(search_counterfactuals(gan, classifier, None, 1), expected, atol=1e-5)


def test_adversarial_and_reconstruction_losses_share_optimizer():
    gan = build_training(EncoderDecoderGAN)
    trainer = StageTrainer(gan, gan.stages()[0], *load_digit_tensors(), seed=(0,))
    decoder_optimizers = [
        optimizer
        for optimizer in trainer.optimizers
        if any(parameter is gan.decoder[0].weight for parameter in optimizer.parameters)
    ]
    assert len(decoder_optimizers) == 1


def test_counterfactual_search_reduces_known_class_confidence():
    gan, classifier = train_on_digits(EncoderDecoderGAN, 20), train_on_digits(OneVsRest, 40)
    images = convert_to_input(load_digit_tensors()[0][:16])
    assert gan.encode(images).norm(dim=1).detach().numpy() == pytest.approx(1, abs=1e-5)

    @torch.no_grad()
    def compute_confidence(step_count):
        counterfactuals = search_counterfactuals(gan, classifier, images, step_count)
        return classifier.outputs(counterfactuals)["logits"].logsumexp(1)

    assert (compute_confidence(step_count=20) < compute_confidence(step_count=0)).all()
