"""`make test-gpu` runs the tests that are marked `gpu`."""

import random

import pytest
import torch
from support import build_training, load_digit_tensors

from osrbench.methods.arpl import ARPLConfusingSamples
from osrbench.methods.c2ae import C2AE
from osrbench.methods.cgdl import CGDL
from osrbench.methods.gopenmax import ConditionalGAN
from osrbench.methods.slcpl import ReleasedSLCPL
from osrbench.methods.softmax import SoftMax
from osrbench.training import stage_trainer
from osrbench.training.checkpoints import Checkpoint
from osrbench.training.cuda_graphs import CudaGraphStep, HostState
from osrbench.training.trainer import Trainer

# Three epochs, each of three full batches and a smaller one.
IMAGE_COUNT, STEP_COUNT = 110, 12
RECIPE = {"epochs": 3, "max_steps": STEP_COUNT, "lr": 0.01, "schedule": "linear"}
RECIPE |= {"dropout": 0.2, "shift": 1, "mirror": True, "cutout": 2, "warp": 0.1, "color": 0.1}


class CountingSoftMax(SoftMax):
    call_count = 0

    def loss(self, images, labels):
        self.call_count += 1
        return super().loss(images, labels)


class SynchronizingSoftMax(SoftMax):
    def loss(self, images, labels):
        loss = super().loss(images, labels)
        return loss / loss.item()


class HostRandomSoftMax(SoftMax):
    def loss(self, images, labels):
        return random.random() * super().loss(images, labels)


@pytest.mark.parametrize(
    ("operation", "is_detected"),
    [
        (lambda model: model.progress.add_(1), False),
        (lambda model: model.loss(torch.zeros(2, 3, 8, 8), torch.tensor([0, 1])), True),
        (lambda model: setattr(model, "progress", model.progress + 1), True),
        (lambda model: torch.rand(1), True),
    ],
)
def test_host_state_detects_python_side_effects(operation, is_detected):
    model = build_training(CountingSoftMax)
    initial_state = HostState(model)
    operation(model)
    assert (initial_state != HostState(model)) == is_detected


@pytest.fixture
def replays(monkeypatch):
    """Make cuDNN deterministic, and return a list that grows with each graph replay."""
    monkeypatch.setattr(torch.backends.cudnn, "deterministic", True)
    replay, graphs = torch.cuda.CUDAGraph.replay, []

    def record_replay(graph):
        graphs.append(graph)
        replay(graph)

    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", record_replay)
    return graphs


def create_trainer(training, seed=0, checkpoint=None, **recipe_fields):
    pixels, labels = (tensor[:IMAGE_COUNT].cuda() for tensor in load_digit_tensors())
    model = build_training(training, **RECIPE | recipe_fields)
    return Trainer(model, pixels, labels, seed=seed, name="test", checkpoint=checkpoint)


def flatten_parameters(trainer):
    return torch.cat([parameter.detach().flatten() for parameter in trainer.model.parameters()])


def train_parameters(*arguments, **options):
    trainer = create_trainer(*arguments, **options)
    trainer.train()
    return flatten_parameters(trainer)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("training", "optimizer"),
    [
        *((SoftMax, optimizer) for optimizer in ("sgd", "adam", "muon")),
        *((x, "sgd") for x in (ReleasedSLCPL, ConditionalGAN, C2AE, CGDL, ARPLConfusingSamples)),
    ],
)
def test_graph_replay_equals_eager_steps(monkeypatch, replays, training, optimizer):
    replayed = train_parameters(training, optimizer=optimizer)
    assert replays
    monkeypatch.setattr(CudaGraphStep, "__call__", lambda self, step, rows: step(rows))
    torch.testing.assert_close(replayed, train_parameters(training, optimizer=optimizer))


@pytest.mark.gpu
@pytest.mark.parametrize("training", [CountingSoftMax, SynchronizingSoftMax, HostRandomSoftMax])
def test_uncapturable_loss_runs_eagerly(replays, caplog, training):
    train_parameters(training)
    assert not replays
    assert "without a CUDA graph" in caplog.text


@pytest.mark.gpu
def test_interleaved_graphs_equal_separate_trainings(replays):
    trainers = [create_trainer(SoftMax, seed) for seed in (1, 2)]
    for _ in range(STEP_COUNT):
        for trainer in trainers:
            trainer.step()
            torch.rand(1, device="cuda")
    assert replays
    for seed, trainer in enumerate(trainers, start=1):
        assert torch.equal(flatten_parameters(trainer), train_parameters(SoftMax, seed))


@pytest.mark.gpu
def test_resumed_graph_training_equals_uninterrupted_training(replays, tmp_path):
    interrupted = create_trainer(SoftMax, checkpoint=Checkpoint(tmp_path / "checkpoint.pt"))
    for _ in range(5):
        interrupted.step()
    resumed = create_trainer(SoftMax, checkpoint=Checkpoint(tmp_path / "checkpoint.pt"))
    assert resumed.epoch == 1
    resumed.train()
    assert torch.equal(flatten_parameters(resumed), train_parameters(SoftMax))


@pytest.mark.gpu
def test_compiled_graph_matches_eager_steps(monkeypatch, replays, set_autocast_dtype):
    """Compiled code samples other dropout masks and rounds differently, so both are excluded."""
    set_autocast_dtype(torch.float32)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    recipe = {"dropout": 0, "lr": 1e-3}
    expected = train_parameters(SoftMax, **recipe)
    replays.clear()
    monkeypatch.setattr(stage_trainer, "MIN_STEPS_TO_COMPILE", 1)
    trainer = create_trainer(SoftMax, **recipe)
    update_norm = (expected - flatten_parameters(trainer)).norm()
    trainer.train()
    assert trainer.stage_trainer.is_compiled
    assert replays
    assert (flatten_parameters(trainer) - expected).norm() < 0.05 * update_norm
