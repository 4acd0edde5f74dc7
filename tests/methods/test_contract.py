"""Runs the contract checks on every method that the rule files declare."""

import contextlib
from types import SimpleNamespace

import pytest
import torch
from torch import nn

from osrbench.commands.check import CONTRACT, ContractError, check_resume_determinism
from osrbench.commands.contract_study import ContractStudy
from osrbench.commands.snakemake import PROJECT_ROOT
from osrbench.methods.softmax import SoftMax
from osrbench.storage.metadata import read_model_metadata
from osrbench.training.random_state import RandomState
from osrbench.training.serialization import build_model

GRADIENT_STEP_NORM = 1e-3


class PythonStateSoftMax(SoftMax):
    """Scales the loss by a step counter that is not in the state_dict."""

    def __init__(self, task):
        super().__init__(task)
        self.step_count = 0

    def loss(self, images, labels):
        self.step_count += 1
        return int(self.step_count) * super().loss(images, labels)


class BufferStateSoftMax(PythonStateSoftMax):
    """Stores the step counter in a buffer, which checkpoints include."""

    def __init__(self, task):
        super().__init__(task)
        del self.step_count
        self.step_count = nn.Buffer(torch.tensor(0))


@pytest.fixture(scope="module")
def contract_study(tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("empty")):
        return ContractStudy(tmp_path_factory.mktemp("contract_study"), ["all"], {})


def count_in_rule_files(text):
    paths = PROJECT_ROOT.glob("workflow/rules/methods/*.smk")
    return sum(path.read_text().count(text) for path in paths)


def read_validation_lines(path):
    return [line for line in path.read_text().splitlines() if ",validation," in line]


def compute_seeded_loss(update, images, labels):
    """Return the loss, with the same dropout masks and sampled latents in every call."""
    with RandomState(seed=0).activate():
        return update.loss(images, labels)


def apply_gradient_step(loss, learners):
    """Subtract the gradient, scaled to `GRADIENT_STEP_NORM`, from the parameters of `learners`."""
    parameters = list(nn.ParameterList(learners).parameters())
    gradients = torch.autograd.grad(loss, parameters, materialize_grads=True)
    gradient_norm = nn.utils.get_total_norm(gradients).item()
    assert gradient_norm > 0
    for parameter, gradient in zip(parameters, gradients, strict=True):
        parameter.data.sub_(gradient, alpha=GRADIENT_STEP_NORM / gradient_norm)


def test_contract_study_covers_all_methods(contract_study):
    prototype_count = 3 * count_in_rule_files("    prototype_method(")  # PL, GCPL and SLCPL
    assert len(contract_study.methods) == count_in_rule_files("\nmethod(") + prototype_count > 30


@pytest.mark.parametrize("run_check", CONTRACT.values())
def test_builtin_methods_satisfy_contract(contract_study, run_check, subtests):
    assert contract_study.methods
    for method in contract_study.methods:
        with subtests.test(method):
            run_check(contract_study, method)


def test_resume_check_detects_state_outside_state_dict(contract_study, tmp_path, monkeypatch):
    contract_study.ensure_exported("softmax")

    def check_training(training):
        monkeypatch.setattr("osrbench.methods.softmax.SoftMax", training)
        study = SimpleNamespace(
            ensure_exported=contract_study.ensure_exported,
            load_split_images=contract_study.load_split_images,
            real_directory=tmp_path / training.__name__,  # for the checkpoint
        )
        check_resume_determinism(study, "softmax")

    check_training(BufferStateSoftMax)
    with pytest.raises(ContractError, match=r"weights differ.*parameters or buffers"):
        check_training(PythonStateSoftMax)


def test_validation_predictions_are_equal_in_both_runs(contract_study):
    for method in contract_study.methods:
        relative_path = f"results/check/predictions/{method}/digits/0.csv"
        expected = read_validation_lines(contract_study.real_directory / relative_path)
        assert expected, method
        assert read_validation_lines(contract_study.noise_directory / relative_path) == expected


@pytest.mark.parametrize("size", [32, 64])
def test_gradient_step_reduces_every_loss_on_larger_images(contract_study, size, subtests):
    # With 2 images, batch norm makes LadderNet's loss too nonlinear for `GRADIENT_STEP_NORM`.
    images = torch.rand(4, 3, size, size, generator=torch.Generator().manual_seed(0))
    labels = torch.arange(4)
    paths = sorted(contract_study.real_directory.glob("results/check/models/*/*/*.safetensors"))
    assert len(paths) == count_in_rule_files("use rule train as ") > 15
    for path in paths:
        with subtests.test(path.parts[-3]):
            model = build_model(read_model_metadata(path).model_copy(update={"size": size}))
            for update in (update for stage in model.stages() for update in stage.updates):
                initial_loss = compute_seeded_loss(update, images, labels)
                assert initial_loss.isfinite()
                apply_gradient_step(initial_loss, update.learners)
                assert compute_seeded_loss(update, images, labels) < initial_loss
