import pytest
from support import build_training, load_digit_tensors, train_on_digits
from torch.nn import functional as F

from osrbench.methods.crosr import DHRNetClassifier, DHRNetControl, LadderNetClassifier
from osrbench.training.augmentation import convert_to_input


@pytest.mark.parametrize(
    ("training", "latent_size"), [(DHRNetClassifier, 96), (LadderNetClassifier, 64 + 128 + 256)]
)
def test_dhrnet_learns_classification_and_reconstruction(training, latent_size):
    pixels, labels = load_digit_tensors()
    images = convert_to_input(pixels)
    model = train_on_digits(training, 80, optimizer="adam", lr=5e-4)
    outputs = model.outputs(images)
    assert outputs["latent"].shape[1] == latent_size
    assert (outputs["logits"].argmax(1) == labels).float().mean() > 0.95
    assert outputs["error"].mean() < (images - images.mean()).square().mean() / 2
    _, _, reconstructions = model.network(images)
    expected = F.cross_entropy(outputs["logits"], labels) + F.mse_loss(reconstructions, images)
    assert model.loss(images, labels).item() == pytest.approx(expected.item())


def test_control_is_dhrnet_with_only_cross_entropy():
    pixels, labels = load_digit_tensors()
    images, labels = convert_to_input(pixels[:8]), labels[:8]
    logits = build_training(DHRNetClassifier).eval().outputs(images)["logits"]
    loss = build_training(DHRNetControl).eval().loss(images, labels)
    assert loss.item() == pytest.approx(F.cross_entropy(logits, labels).item())


@pytest.mark.parametrize("training", [DHRNetClassifier, LadderNetClassifier])
def test_gray_decoder_is_stable_at_shared_learning_rate(training):
    pixels, _ = load_digit_tensors()
    model = train_on_digits(training, 12, channels=1, lr=0.1, nesterov=True)
    assert model.train().outputs(convert_to_input(pixels[:64]))["error"].mean() < 0.3
