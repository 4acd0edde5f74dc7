import copy
import random

import numpy as np
import pytest
import torch
from support import build_training, load_digit_tensors
from torch.nn import functional as F

from osrbench.errors import StudyError
from osrbench.methods.c2ae import C2AE
from osrbench.methods.softmax import SoftMax
from osrbench.training import stage_trainer
from osrbench.training.augmentation import convert_to_input
from osrbench.training.checkpoints import Checkpoint
from osrbench.training.trainer import Trainer

PIXELS, LABELS = (tensor[:65] for tensor in load_digit_tensors(2))
STEPS_PER_EPOCH = 2


class RandomizedSoftMax(SoftMax):
    """Uses the global generators of Python and NumPy, in addition to torch's."""

    def loss(self, images, labels):
        return super().loss(images, labels) * (0.5 + random.random() * np.random.random())


def create_trainer(checkpoint_path=None, seed=1, **recipe_fields):
    recipe = {"epochs": 3, "max_steps": None, "dropout": 0.2, "shift": 1, "schedule": "linear"}
    model = build_training(RandomizedSoftMax, 2, **recipe | recipe_fields)
    checkpoint = checkpoint_path and Checkpoint(checkpoint_path)
    return Trainer(model, PIXELS, LABELS, seed=seed, name="test", checkpoint=checkpoint)


def flatten_state(model):
    return torch.cat([value.flatten() for value in model.state_dict().values()])


def train_weights(*arguments, **options):
    trainer = create_trainer(*arguments, **options)
    trainer.train()
    return flatten_state(trainer.model)


def count_remaining_steps(trainer):
    step_count = 0
    while not trainer.is_finished:
        trainer.step()
        step_count += 1
    return step_count


@pytest.mark.parametrize("optimizer", ["sgd", "adam", "muon"])
def test_resumed_training_equals_uninterrupted_training(tmp_path, optimizer):
    interrupted = create_trainer(tmp_path / "checkpoint.pt", optimizer=optimizer)
    for _ in range(STEPS_PER_EPOCH + 1):
        interrupted.step()
    resumed = create_trainer(tmp_path / "checkpoint.pt", optimizer=optimizer)
    assert count_remaining_steps(resumed) == 2 * STEPS_PER_EPOCH
    assert torch.equal(flatten_state(resumed.model), train_weights(optimizer=optimizer))


@pytest.mark.parametrize(
    "corrupt", [lambda data: data[:5000], lambda data: data[:9000] + bytes(999) + data[9999:]]
)
def test_corrupt_checkpoint_restarts_training(tmp_path, caplog, corrupt):
    expected = train_weights(path := tmp_path / "checkpoint.pt")
    path.write_bytes(corrupt(path.read_bytes()))
    assert torch.equal(train_weights(path), expected)
    assert "is corrupt" in caplog.text


def test_interleaved_trainers_equal_separate_trainers():
    trainers = [create_trainer(seed=seed) for seed in (1, 2)]
    while not trainers[0].is_finished:
        for trainer in trainers:
            trainer.step()
            random.random(), np.random.random(), torch.rand(1)
    first, second = (flatten_state(trainer.model) for trainer in trainers)
    assert torch.equal(first, train_weights(seed=1))
    assert torch.equal(second, train_weights(seed=2))
    assert not torch.equal(first, second)


def test_trainer_restores_process_state(monkeypatch, set_autocast_dtype):
    def get_process_state():
        random_states = random.getstate(), np.random.get_state()[1].tolist()
        return random_states, torch.get_rng_state().tolist(), torch.backends.cudnn.benchmark

    monkeypatch.setattr(stage_trainer, "MIN_STEPS_TO_BENCHMARK", 1)
    set_autocast_dtype(torch.bfloat16)
    expected = get_process_state()
    trainer = create_trainer(batch=2)
    trainer.step()
    assert get_process_state() == expected
    assert not any("forward" in vars(module) for module in trainer.model.modules())


def test_step_advances_through_all_stages():
    model = build_training(C2AE, 2, max_steps=3, batch=8)
    trainer, stage_indices = Trainer(model, PIXELS[:8], LABELS[:8], seed=0, name="test"), []
    while not trainer.is_finished:
        stage_indices.append(trainer.stage_index)
        trainer.step()
    assert stage_indices == [0, 0, 1, 1, 1]  # two epochs of one batch, and then `max_steps`


def test_trainer_matches_plain_sgd(set_autocast_dtype):
    set_autocast_dtype(torch.float32)
    recipe = {"epochs": 3, "batch": 65, "lr": 0.01, "weight_decay": 0.01, "schedule": "linear"}
    model = build_training(SoftMax, 2, **recipe)
    reference_model = copy.deepcopy(model)
    Trainer(model, PIXELS, LABELS, seed=0, name="test").train()
    optimizer = torch.optim.SGD(reference_model.parameters(), momentum=0.9, weight_decay=0.01)
    for step in range(3):
        optimizer.param_groups[0]["lr"] = 0.01 * (1 - step / 3)
        optimizer.zero_grad()
        logits = reference_model.outputs(convert_to_input(PIXELS).contiguous())["logits"]
        F.cross_entropy(logits, LABELS).backward()
        optimizer.step()
    for actual, expected in zip(model.parameters(), reference_model.parameters(), strict=True):
        assert torch.allclose(actual, expected, atol=2e-4)


def test_nan_loss_error_names_training_and_epoch():
    with pytest.raises(StudyError, match=r"test, classifier epoch 1 of 3: the loss is nan"):
        train_weights(lr=1e38)
