"""The dataset archives that `downloads.csv` lists: their verification and extraction."""

import gzip
import hashlib
import shutil
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from osrbench.errors import StudyError
from osrbench.files import atomic_write_path, read_csv


@dataclass(frozen=True)
class Download:
    """One archive. Its paths are relative to `data_dir`, and follow torchvision's layout."""

    archive: Path
    extracted: Path
    md5: str
    urls: tuple[str, ...]

    def ensure_downloaded(self, data_dir: Path) -> None:
        archive, extracted = data_dir / self.archive, data_dir / self.extracted
        if extracted.exists():
            return
        if not archive.exists():
            from osrbench.data.mirrors import download_file  # slow to import

            download_file(self.urls, archive, self.md5)
        elif compute_md5(archive) != self.md5:
            raise StudyError(
                f"{archive} is corrupt: its MD5 is not {self.md5}. "
                f"Delete it, or replace it with {self.urls[0]}."
            )
        if archive != extracted:
            try:
                extract_archive(archive, extracted)
            except OSError as error:
                raise StudyError(f"Failed to extract {archive}: {error}") from error


def list_downloads(dataset: str, part: str) -> list[Download]:
    return [
        Download(
            archive=Path(row["archive"]),
            extracted=Path(row["extracted"]),
            md5=row["md5"],
            urls=tuple(base_url + Path(row["archive"]).name for base_url in row["urls"].split()),
        )
        for row in read_csv(Path(__file__).with_name("downloads.csv"))
        if dataset in row["dataset"].split() and part in row["part"].split()
    ]


def compute_md5(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, partial(hashlib.md5, usedforsecurity=False)).hexdigest()


def extract_archive(archive: Path, target: Path) -> None:
    """Extract to a temporary path and rename it, so that `target` is never incomplete."""
    if archive.with_suffix("") == target and archive.suffix == ".gz":
        with atomic_write_path(target) as temporary_path:
            temporary_path.write_bytes(gzip.decompress(archive.read_bytes()))
        return
    with tempfile.TemporaryDirectory(dir=archive.parent, prefix=".extracting-") as directory:
        content = Path(directory, "content")
        if archive.suffix == ".zip":
            shutil.unpack_archive(archive, content)
        else:
            shutil.unpack_archive(archive, content, filter="data")
        # Some archives have no top-level directory.
        top_level = content / target.name
        (top_level if top_level.exists() else content).rename(target)
