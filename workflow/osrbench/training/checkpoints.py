"""Checkpoint files, from which an interrupted training resumes."""

import io
import logging
import pickle
import time
import zipfile
from pathlib import Path
from typing import Any

import torch

from osrbench.files import write_file
from osrbench.storage import FORMAT
from osrbench.storage.migrations import get_format

log = logging.getLogger(__name__)

MAX_TIME_FRACTION = 0.01


class Checkpoint:
    """The checkpoint of one training. `path` must be unique to the training's job key."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.next_save_time = 0.0

    def load(self) -> dict[str, Any] | None:
        """Return the saved state, or None if the file is missing or corrupt."""
        if not self.path.exists():
            return None
        try:
            with zipfile.ZipFile(self.path) as archive:
                if corrupt_member := archive.testzip():
                    raise zipfile.BadZipFile(f"{corrupt_member} has the wrong checksum")
            state = torch.load(self.path, map_location="cpu", weights_only=True)
        except (zipfile.BadZipFile, RuntimeError, pickle.UnpicklingError) as error:
            log.warning(f"{self.path} is corrupt ({error}). Training restarts from epoch 1.")
            return None
        get_format(state, self.path)
        return state

    def is_save_due(self) -> bool:
        """Allow the first save, and limit later ones to `MAX_TIME_FRACTION` of the runtime."""
        return time.monotonic() >= self.next_save_time

    def save(self, state: dict[str, Any]) -> None:
        start_time = time.monotonic()
        buffer = io.BytesIO()
        torch.save(state | {"format": FORMAT}, buffer)
        write_file(self.path, buffer.getvalue())
        self.next_save_time = start_time + (time.monotonic() - start_time) / MAX_TIME_FRACTION
