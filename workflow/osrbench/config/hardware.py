"""Hardware settings. They are excluded from job keys, so a change causes no rerun."""

import os
from pathlib import Path

from osrbench.config.validation import StrictModel

DEVICE_DIRECTORY = Path("/dev")


class Hardware(StrictModel):
    device: str
    jobs_per_gpu: int
    lock_directory: Path


def count_visible_gpus() -> int:
    """Count NVIDIA GPUs without importing torch. The count includes any that torch cannot use."""
    device_count = len(list(DEVICE_DIRECTORY.glob("nvidia[0-9]*")))
    visible_devices = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible_devices is None or not device_count:
        return device_count
    return sum(name not in ("", "-1", "NoDevFiles") for name in visible_devices.split(","))
