"""Downloads a file from the first mirror that serves it, with retries and logged progress."""

import logging
import shutil
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import pooch

from osrbench import __version__
from osrbench.errors import StudyError
from osrbench.files import atomic_write_path

log = logging.getLogger(__name__)
pooch.get_logger().setLevel(logging.WARNING)

# Zenodo rejects the default User-Agent of several libraries. The checksums are those of the
# compressed files, so a server must not add a content encoding.
HEADERS = {"User-Agent": f"osrbench/{__version__}", "Accept-Encoding": "identity"}
TIMEOUT_SECONDS = (10, 60)  # to connect, and between two reads
RETRY_DELAYS_SECONDS = (1, 3)
PROGRESS_INTERVAL_SECONDS = 10
CHUNK_SIZE = 2**16


class ProgressLogger:
    """A progress bar for pooch that logs lines, which are readable without a terminal."""

    def __init__(self, file_name: str) -> None:
        self.file_name, self.total = file_name, 0  # pooch sets `total`, if the server sends it
        self.reset()

    def reset(self) -> None:
        self.byte_count, self.log_time = 0, time.monotonic()

    def update(self, byte_count: int) -> None:
        self.byte_count += byte_count
        if time.monotonic() - self.log_time >= PROGRESS_INTERVAL_SECONDS:
            self.log_time = time.monotonic()
            total = f" of {self.total / 1e6:.1f}" if self.total else ""
            log.info(f"{self.file_name}: {self.byte_count / 1e6:.1f}{total} MB")

    def close(self) -> None:
        log.info(f"{self.file_name}: transfer complete")


def retrieve_file(url: str, path: Path, md5: str) -> None:
    """Write `path` only if the transfer completes with the expected `md5`."""
    downloader = pooch.HTTPDownloader(
        ProgressLogger(path.name), CHUNK_SIZE, headers=HEADERS, timeout=TIMEOUT_SECONDS
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".downloading-") as directory:
        retrieved_path = pooch.retrieve(url, f"md5:{md5}", path.name, directory, None, downloader)
        # A copy follows the umask. pooch's file is readable only by its owner.
        with atomic_write_path(path) as temporary_path:
            shutil.copyfile(retrieved_path, temporary_path)


def get_root_cause(error: BaseException) -> BaseException:
    """Return the innermost exception. The HTTP libraries wrap it in long messages."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    return error


def download_file(urls: Sequence[str], path: Path, md5: str) -> None:
    """Try each of `urls` in order, and repeat that after each of `RETRY_DELAYS_SECONDS`."""
    log.info(f"Downloading {path.name}.")
    errors = {}
    for delay in (0, *RETRY_DELAYS_SECONDS):
        time.sleep(delay)
        for url in urls:
            try:
                return retrieve_file(url, path, md5)
            except (OSError, ValueError) as error:  # pooch raises ValueError for a wrong MD5
                errors[url] = str(get_root_cause(error)).removesuffix(f" for url: {url}")
                log.debug(f"{url}: {errors[url]}")
    causes = "".join(f"\n    {url}: {error}" for url, error in errors.items())
    raise StudyError(f"Failed to download {path.name}. You can save it as {path}.{causes}")
