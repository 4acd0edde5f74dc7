import numpy as np
import pytest
import torch
from support import build_training, load_digit_tensors, train_on_digits

from osrbench.errors import StudyError
from osrbench.methods.gopenmax import ConditionalGAN, sample_mixtures, select_misclassified
from osrbench.methods.softmax import SoftMax
from osrbench.steps.arrays import read_arrays, write_arrays
from osrbench.steps.gopenmax import TARGET_COUNT_KEY, select_candidates
from osrbench.storage.metadata import ModelMetadata
from osrbench.training.augmentation import convert_to_input
from osrbench.training.serialization import save_model


@pytest.fixture(scope="module")
def classifier():
    return train_on_digits(SoftMax, 40)


def test_mixtures_sum_to_one_and_have_uniform_dominant_class():
    torch.manual_seed(0)
    mixtures = sample_mixtures(12_000, 6)
    assert mixtures.sum(1).numpy() == pytest.approx(1, abs=1e-5)
    assert mixtures.argmax(1).bincount().numpy() == pytest.approx(2000, rel=0.08)


def test_conditional_gan_generates_requested_class(classifier):
    gan, labels = train_on_digits(ConditionalGAN, 600), torch.arange(300) % 3
    predicted = classifier.outputs(gan.generate_images(gan.one_hot(labels)))["logits"].argmax(1)
    assert (predicted == labels).float().mean() > 0.8


@pytest.mark.parametrize(
    ("target_count", "expected_rows", "expected_evaluated_count"),
    [(1, [1], 3), (2, [1, 3, 5], 6), (3, [1, 3, 5], 6), (9, [1, 3, 5, 7], 8)],
)
def test_select_misclassified_stops_after_batch_that_reaches_target_count(
    target_count, expected_rows, expected_evaluated_count
):
    dominant_classes, predicted = [0, 1, 2, 0, 1, 2, 0, 1], [0, 2, 2, 1, 1, 0, 0, 0]
    mixtures = 0.2 + 0.4 * np.eye(3)[dominant_classes]
    logit_batches = iter(np.split(np.eye(3)[predicted], [3, 6]))
    rows, evaluated_count = select_misclassified(logit_batches, mixtures, target_count)
    assert (rows, evaluated_count) == (expected_rows, expected_evaluated_count)
    assert sum(map(len, logit_batches)) == 8 - expected_evaluated_count


def test_select_candidates_keeps_misclassified_images(classifier, tmp_path):
    pixels = load_digit_tensors()[0][:20]
    predicted = classifier.outputs(convert_to_input(pixels))["logits"].argmax(1).numpy()
    metadata = ModelMetadata(
        training="osrbench.methods.softmax:SoftMax",
        settings={},
        recipe=build_training(SoftMax).task.recipe,
        classes=list("012"),
        size=8,
    )
    save_model(model_path := tmp_path / "model", classifier, metadata)

    def select_images(dominant_classes):
        candidates_path, output_path = tmp_path / "candidates", tmp_path / "selected"
        arrays = {"images": pixels.numpy(), "mixtures": np.eye(3)[dominant_classes]}
        write_arrays(candidates_path, {**arrays, TARGET_COUNT_KEY: np.array(3)})
        select_candidates(output_path, candidates=candidates_path, model=model_path)
        return read_arrays(output_path)["images"]

    with pytest.raises(StudyError, match="kept none of the 20"):
        select_images(predicted)
    is_misclassified = np.isin(np.arange(20), [2, 5, 11, 17])
    selected_images = select_images((predicted + is_misclassified) % 3)
    assert (selected_images == pixels.numpy()[[2, 5, 11]]).all()
