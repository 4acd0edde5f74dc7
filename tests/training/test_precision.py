import pytest
import torch
from support import build_training

from osrbench.methods.softmax import SoftMax
from osrbench.training.devices import CPU, move_to_device
from osrbench.training.precision import build_autocast_forwards, replace_forwards


@pytest.fixture(autouse=True)
def use_bfloat16(set_autocast_dtype):
    set_autocast_dtype(torch.bfloat16)


def test_autocast_keeps_heads_in_float32():
    model, trunk_dtypes = build_training(SoftMax).eval(), []
    model.network.body.trunk.register_forward_hook(
        lambda module, inputs, output: trunk_dtypes.append(output.dtype)
    )
    with replace_forwards(build_autocast_forwards(model, CPU)):
        outputs = model.outputs(torch.zeros(2, 3, 8, 8))
    assert trunk_dtypes == [torch.bfloat16]
    assert {value.dtype for value in outputs.values()} == {torch.float32}


def test_replace_forwards_restores_instance_attribute():
    module = torch.nn.Identity()
    module.forward = torch.neg
    with replace_forwards({module: torch.square}):
        assert module(torch.tensor(3)) == 9
    assert module(torch.tensor(3)) == -3


@pytest.mark.parametrize(("size", "expected_dtype"), [(1, torch.float32), (2, torch.bfloat16)])
def test_strided_conv_runs_in_float32_only_on_1x1_input(monkeypatch, size, expected_dtype):
    model = torch.nn.Sequential(torch.nn.Conv2d(4, 4, 3, stride=2, padding=1))
    conv2d, output_dtypes = torch.nn.functional.conv2d, []

    def record_conv2d(*arguments):
        output_dtypes.append((output := conv2d(*arguments)).dtype)
        return output

    monkeypatch.setattr(torch.nn.functional, "conv2d", record_conv2d)
    with replace_forwards(build_autocast_forwards(model, CPU)):
        model(torch.ones(2, 4, size, size))
    assert output_dtypes == [expected_dtype]


def test_bfloat16_strided_conv_gradient_on_1x1_input():
    model = torch.nn.Sequential(torch.nn.Conv2d(128, 128, 3, stride=2, padding=1, bias=False))
    move_to_device(model, CPU)
    for batch_size in (1, 2, 7, 16, 64):
        generator = torch.Generator().manual_seed(batch_size)
        inputs = torch.randn(batch_size, 128, 1, 1, generator=generator)
        expected = torch.zeros(128, 128, 3, 3)
        expected[:, :, 1, 1] = inputs.sum(0).flatten()
        torch.full((10**6,), torch.nan)  # fills freed memory, to reveal uninitialized reads
        with replace_forwards(build_autocast_forwards(model, CPU)):
            (gradient,) = torch.autograd.grad(model(inputs).sum(), model[0].weight)
        assert torch.allclose(gradient, expected, atol=1e-4)
