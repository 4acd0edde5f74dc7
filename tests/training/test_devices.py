from contextlib import ExitStack

import pytest
import torch

from osrbench.config.hardware import Hardware, count_visible_gpus
from osrbench.errors import StudyError
from osrbench.training.devices import acquire_device, acquire_gpu_slot


@pytest.fixture
def hardware(tmp_path, monkeypatch):
    """Simulate a host with two GPUs that torch cannot access."""
    for name in ("nvidia0", "nvidia1", "nvidiactl"):
        (tmp_path / name).touch()
    monkeypatch.setattr("osrbench.config.hardware.DEVICE_DIRECTORY", tmp_path)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return Hardware(device="auto", jobs_per_gpu=2, lock_directory=tmp_path)


@pytest.mark.parametrize(("devices", "expected"), [("1", 1), ("0,1", 2), ("", 0), ("-1", 0)])
def test_gpu_count_respects_cuda_visible_devices(hardware, monkeypatch, devices, expected):
    assert count_visible_gpus() == 2
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", devices)
    assert count_visible_gpus() == expected


def test_inaccessible_gpu_raises_unless_device_is_cpu(hardware):
    with pytest.raises(StudyError, match="should use a GPU"), acquire_device(hardware):
        pass
    with acquire_device(hardware.model_copy(update={"device": "cpu"})) as device:
        assert device.type == "cpu"


def test_gpu_slots_are_balanced_and_reused(hardware):
    with ExitStack() as stack:
        assert [stack.enter_context(acquire_gpu_slot(hardware, 2)) for _ in range(3)] == [0, 1, 0]
        for _ in range(2):
            with acquire_gpu_slot(hardware, 2) as index:
                assert index == 1
