"""File locks. The operating system releases them when their process exits or is killed."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from osrbench.errors import StudyError
from osrbench.storage.paths import Paths

log = logging.getLogger(__name__)


def is_locked(path: Path) -> bool:
    try:
        with FileLock(path).acquire(timeout=0):
            return False
    except Timeout:
        return True


@contextmanager
def wait_for_lock(path: Path, owner: str) -> Iterator[None]:
    if is_locked(path):
        log.info(f"Waiting for {owner} to end.")
    with FileLock(path):
        yield


def acquire_study_lock(paths: Paths) -> FileLock:
    """Return the lock, which is held until it is released or garbage-collected."""
    lock = FileLock(paths.study_lock)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise StudyError(
            f"Another Snakemake is running the study in {paths.root}. Wait for it to end, or give "
            "this one its own directory with `study=NAME`."
        ) from None
    return lock
