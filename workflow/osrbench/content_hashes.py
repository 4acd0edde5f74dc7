"""Content hashes of files and directories, cached by each file's size and modification time."""

import hashlib
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from osrbench.errors import StudyError
from osrbench.files import hash_json, write_file

# The cache is safe to delete.
CACHE_DIRECTORY = Path(".snakemake/content-hashes")


def iter_visible_files(directory: Path | str) -> Iterator[str]:
    for entry in sorted(os.scandir(directory), key=lambda entry: entry.name):
        if not entry.name.startswith((".", "__pycache__")):
            yield from iter_visible_files(entry.path) if entry.is_dir() else [entry.path]


def hash_file(path: Path | str) -> str:
    with open(path, "rb") as file:  # noqa: PTH123
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_status(status: os.stat_result) -> int:
    """Include ctime, to detect a file that was replaced with its mtime preserved."""
    return hash((status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


def compute_signature(path: str) -> int:
    """Return a number that changes when anything at or below `path` is added, renamed or edited."""
    signature = hash_status(status := os.stat(path))  # noqa: PTH116
    if not stat.S_ISDIR(status.st_mode):
        return signature
    descriptor = os.open(path, os.O_RDONLY)  # avoids a full path lookup in each `stat`
    try:
        for entry in os.scandir(descriptor):
            if entry.is_file():
                signature += hash_status(entry.stat())
            elif entry.is_dir() and not entry.name.startswith("."):
                signature += compute_signature(f"{path}/{entry.name}")
    finally:
        os.close(descriptor)
    return signature


def hash_content(
    path: Path, iter_files: Callable[[Path], Iterable[str]] = iter_visible_files
) -> str:
    """Hash a file, or the relative names and contents of `iter_files(path)` for a directory."""
    path = path.absolute()
    cache_path = CACHE_DIRECTORY / hash_json([str(path), iter_files.__name__])
    signature = str(compute_signature(str(path)))
    with suppress(OSError, ValueError):
        cached_signature, content_hash = cache_path.read_text().split()
        if cached_signature == signature:
            return content_hash
    hasher, prefix_length = hashlib.sha256(), len(f"{path}/")
    for file in iter_files(path) if path.is_dir() else [str(path)]:
        hasher.update(os.fsencode(f"{file[prefix_length:]}\0{hash_file(file)}\0"))
    content_hash = hasher.hexdigest()[:16]
    with suppress(StudyError):  # the working directory may be read-only
        write_file(cache_path, f"{signature} {content_hash}")
    return content_hash
