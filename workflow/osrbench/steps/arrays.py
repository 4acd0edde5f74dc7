"""Reads and writes the .npz files that steps exchange, without pickle."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from osrbench.files import atomic_write_path


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    with atomic_write_path(path) as temporary_path, temporary_path.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    with np.load(path) as arrays:
        return dict(arrays)
