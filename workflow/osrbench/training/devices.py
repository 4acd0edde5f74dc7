"""Selects and configures the device of a job."""

import ctypes
import os
import platform
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import product
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from osrbench.config.hardware import Hardware, count_visible_gpus
from osrbench.errors import StudyError

CPU = torch.device("cpu")
M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # from glibc's malloc.h


def get_autocast_dtype(device: torch.device) -> torch.dtype:
    """Return bfloat16 if `device` supports it natively. Emulation is slower than float32."""
    if device.type == "cuda":
        is_native = torch.cuda.get_device_capability(device) >= (8, 0)
    else:
        is_native = torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if is_native else torch.float32


def get_device_name(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    name = platform.processor() or platform.machine()
    with suppress(OSError, IndexError):
        name = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    return f"{name}, {torch.get_num_threads()} CPU threads"


def move_to_device(model: torch.nn.Module, device: torch.device) -> None:
    model.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def configure_malloc() -> None:
    """Make glibc reuse freed memory, instead of mapping and zeroing each large activation.

    This affects the whole process, so only osrbench's own entry points call it.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, 2**31 - 1)


@contextmanager
def acquire_device(hardware: Hardware) -> Iterator[torch.device]:
    """Yield the device of this job, and configure the job's process for it."""
    if hardware.device != "cpu" and torch.cuda.is_available():
        with acquire_gpu_slot(hardware, torch.cuda.device_count()) as index:
            torch.cuda.set_device(index)
            yield torch.device("cuda", index)
        return
    if hardware.device == "cuda" or (hardware.device == "auto" and count_visible_gpus()):
        raise StudyError(
            f"This job should use a GPU (device={hardware.device}), but torch {torch.__version__} "
            "cannot access one. Check the driver and torch's CUDA build, or set `device: cpu`."
        )
    configure_malloc()
    yield CPU


@contextmanager
def acquire_gpu_slot(hardware: Hardware, gpu_count: int) -> Iterator[int]:
    """Yield the index of a GPU that runs fewer than `jobs_per_gpu` jobs, and wait if none does."""
    owner = os.environ.get("SLURM_JOB_ID", platform.node())  # indices are local to an allocation
    while gpu_count > 1:
        for slot, index in product(range(hardware.jobs_per_gpu), range(gpu_count)):
            lock_path = hardware.lock_directory / f"gpu-{owner}-{index}-{slot}"
            try:
                lock = FileLock(lock_path).acquire(timeout=0)
            except Timeout:
                continue
            with lock:
                yield index
            return
        time.sleep(0.5)
    yield 0
