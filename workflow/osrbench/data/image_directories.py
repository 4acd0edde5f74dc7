"""Image directories with one subdirectory per class."""

import os
from collections.abc import Iterator
from pathlib import Path

from osrbench.data.image_index import ImageIndex
from osrbench.errors import StudyError

IMAGE_SUFFIXES = (
    *(".avif", ".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm"),
    *(".tif", ".tiff", ".webp"),
    ".heic",  # Pillow cannot decode it; listed so that such files raise an error
)
PART_BY_DIRECTORY_NAME = {
    "train": "train",
    "test": "test",
    "val": "test",
    "valid": "test",
    "validation": "test",
}
MAX_IMAGE_COUNT = 5_000_000


def is_hidden(entry: os.DirEntry[str]) -> bool:
    return entry.name.startswith((".", "__MACOSX"))


def list_entries(directory: Path | str) -> list[os.DirEntry[str]]:
    return sorted(os.scandir(directory), key=lambda entry: entry.name)


def list_subdirectories(directory: Path) -> list[Path]:
    entries = list_entries(directory)
    return [Path(entry.path) for entry in entries if entry.is_dir() and not is_hidden(entry)]


def walk_directory(directory: Path | str) -> Iterator[str | None]:
    """Yield the path of each image, and None for each ignored entry.

    Paths are strings, which are several times faster to build than `Path` objects.
    """
    for entry in list_entries(directory):
        if is_hidden(entry):
            yield None
        elif entry.is_dir():
            yield from walk_directory(entry.path)
        else:
            yield entry.path if entry.name.lower().endswith(IMAGE_SUFFIXES) else None


def iter_image_files(directory: Path) -> Iterator[str]:
    return filter(None, walk_directory(directory))


def find_parts(directory: Path) -> dict[str, Path]:
    """Return the `train` and `test` subdirectories, or `directory` itself as the part `all`.

    They count as parts only if there is no other subdirectory, as "train" is a valid class name.
    """
    if not directory.is_dir():
        raise StudyError(f"There is no directory {directory}.")
    subdirectories = {path.name.lower(): path for path in list_subdirectories(directory)}
    if not subdirectories or subdirectories.keys() - PART_BY_DIRECTORY_NAME.keys():
        return {"all": directory}
    parts: dict[str, Path] = {}
    for name, part in PART_BY_DIRECTORY_NAME.items():
        if name in subdirectories:
            parts.setdefault(part, subdirectories[name])
    return parts


def list_class_names(directory: Path) -> list[str]:
    """Return the names of the subdirectories that contain an image."""
    subdirectories = list_subdirectories(directory)
    return sorted({path.name.strip() for path in subdirectories if any(iter_image_files(path))})


def index_class_directories(directory: Path, *, is_unknown_only: bool = False) -> ImageIndex:
    """Index the images by subdirectory. With `is_unknown_only`, subdirectories are optional."""
    prefix = f"{directory}/"
    entries = list(walk_directory(prefix))
    ids = [path.removeprefix(prefix) for path in entries if path]
    if not 0 < len(ids) <= MAX_IMAGE_COUNT:
        raise StudyError(
            f"{directory} contains {len(ids)} images; 1 to {MAX_IMAGE_COUNT:,} are supported."
        )
    classes = [image_id.rpartition("/")[0].split("/")[0].strip() for image_id in ids]
    if not is_unknown_only and "" in classes:
        raise StudyError(
            f"{directory / ids[classes.index('')]} is outside the class directories. "
            "Move every image into a subdirectory that is named after its class."
        )
    if not is_unknown_only and "unknown" in map(str.casefold, set(classes)):
        raise StudyError(
            f"{directory} has a class named 'unknown', which is the label of rejected images. If "
            "it contains images to reject, move it out and pass it as --unknown (key `unknown`)."
        )
    return ImageIndex(
        images=[directory / image_id for image_id in ids],
        classes=[name or "other" for name in classes],
        ids=ids,
        ignored_count=len(entries) - len(ids),
    )
