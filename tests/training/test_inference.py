import numpy as np
import pytest
import torch
from support import build_training, load_digit_tensors, train_on_digits

from osrbench.errors import StudyError
from osrbench.methods.softmax import SoftMax
from osrbench.training.augmentation import convert_to_input
from osrbench.training.devices import CPU
from osrbench.training.inference import compute_outputs, prepare_for_inference

PIXELS = load_digit_tensors()[0][:10]


def test_batch_norm_folding_preserves_outputs(set_autocast_dtype):
    set_autocast_dtype(torch.float32)
    model = train_on_digits(SoftMax, 4)
    expected = model.outputs(convert_to_input(PIXELS))["logits"].detach().numpy()
    prepare_for_inference(model, CPU)
    assert not any(isinstance(module, torch.nn.BatchNorm2d) for module in model.modules())
    actual = compute_outputs(model, PIXELS.numpy(), CPU)["logits"]
    np.testing.assert_allclose(actual, expected, atol=1e-3)


@pytest.mark.parametrize(
    ("value", "message"),
    [(torch.zeros(3, 7), r"shape \(3, 7\)"), (torch.zeros(()), r"shape \(\)"), (1.0, "float")],
)
def test_outputs_without_one_row_per_image_raise(value, message):
    model = build_training(SoftMax)
    model.outputs = lambda images: {"logits": torch.zeros(len(images), 3), "centers": value}
    with pytest.raises(StudyError, match=f"'centers' with .*{message}.* for 10 images"):
        compute_outputs(model, PIXELS.numpy(), CPU)
