import pytest
import torch
from support import build_training, load_digit_tensors, train_on_digits

from osrbench.methods.c2ae import C2AE
from osrbench.training.augmentation import convert_to_input


class UNetC2AE(C2AE):
    unet = True


def test_decoder_loss_weights_match_and_non_match_errors():
    model = build_training(C2AE, classes=2)
    model.decoder.forward = lambda latents: torch.full((len(latents), 3, 8, 8), 0.25)
    images = torch.stack([torch.zeros(3, 8, 8), torch.zeros(3, 8, 8), torch.ones(3, 8, 8)])
    loss = model.compute_decoder_loss(images, torch.tensor([0, 0, 1]))
    match_error, non_match_error = (0.25 + 0.25 + 0.75) / 3, (0.75 + 0.75 + 0.25) / 3
    assert loss.item() == pytest.approx(0.9 * match_error + 0.1 * non_match_error)


def test_initial_film_is_identity():
    model, decoder_inputs = build_training(C2AE).eval(), []
    model.decoder.register_forward_pre_hook(lambda _, inputs: decoder_inputs.append(inputs[0]))
    images = torch.rand(2, 3, 8, 8)
    model.outputs(images)
    assert len(decoder_inputs) == 3
    assert all(torch.equal(latents, model.encode(images)[-1]) for latents in decoder_inputs)


def test_unet_has_reference_shapes():
    model = build_training(UNetC2AE, size=32)
    shapes = [tuple(maps.shape[1:3]) for maps in model.encode(torch.rand(2, 3, 32, 32))]
    assert shapes == [(64, 32), (128, 16), (256, 8), (512, 4), (1024, 2)]
    channels = [(block[0].in_channels, block[0].out_channels) for block in model.decoder.blocks]
    assert channels == [(2048, 512), (1024, 256), (512, 128), (256, 64), (128, 3)]
    assert model.film.out_features == 2 * 4096


def test_unet_learns_to_reconstruct():
    pixels, labels = load_digit_tensors()
    images = convert_to_input(pixels)
    outputs = train_on_digits(UNetC2AE, 60, epochs=2).outputs(images)
    assert (outputs["logits"].argmax(1) == labels).float().mean() > 0.95
    assert outputs["errors"].mean() < (images - images.median(0).values).abs().mean()


def test_decoder_stage_increases_non_match_error_and_freezes_encoder():
    pixels, labels = load_digit_tensors()
    model = train_on_digits(C2AE, 150, epochs=2)
    errors = model.outputs(convert_to_input(pixels))["errors"]
    is_match = model.one_hot(labels).bool()
    assert errors[~is_match].mean() > 1.3 * errors[is_match].mean()
    assert model.encoder[2].num_batches_tracked == model.task.recipe.count_steps(len(labels))
