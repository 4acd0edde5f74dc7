"""The built-in datasets, and the location of their files."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from osrbench.config.validation import StrictModel
from osrbench.content_hashes import hash_content
from osrbench.data import readers
from osrbench.data.benchmarks import read_data_table
from osrbench.data.downloads import list_downloads
from osrbench.data.image_directories import index_class_directories, iter_image_files
from osrbench.data.image_index import ImageIndex
from osrbench.data.images import Preprocessing
from osrbench.errors import StudyError
from osrbench.files import hash_json

RGB = Preprocessing()
GRAYSCALE = Preprocessing(channels=1)
INVERTED = Preprocessing(channels=1, invert=True)  # white on black, like MNIST
CENTER_CROP = Preprocessing(crop=True)  # removes a border that would identify the outliers
TEST_ONLY = ("test",)


@dataclass(frozen=True)
class Dataset:
    label: str
    reader: Callable[[list[Path], str], ImageIndex] | None  # None for a user's directory
    preprocessing: Preprocessing
    train_image_count: int = 0  # approximate; used to estimate memory and runtime
    parts: tuple[str, ...] = ("train", "test")


DATASETS = {
    "digits": Dataset(
        "Digits", readers.read_digits, Preprocessing(size=8, channels=1), 1_800, ("all",)
    ),
    "mnist": Dataset("MNIST", readers.read_idx_dataset, GRAYSCALE, 60_000),
    "svhn": Dataset("SVHN", readers.read_svhn, RGB, 73_000),
    "cifar10": Dataset("CIFAR10", readers.read_cifar10, RGB, 50_000),
    "cifar100": Dataset("CIFAR100", readers.read_cifar100, RGB, 50_000),
    "tinyimagenet": Dataset(
        "TinyImageNet", readers.read_tinyimagenet, Preprocessing(size=64), 10_000
    ),
    "hasyv2": Dataset("HASYv2", readers.read_hasyv2, INVERTED, 70_000, ("all",)),
    "kmnist": Dataset("KMNIST", readers.read_idx_dataset, GRAYSCALE, parts=TEST_ONLY),
    "omniglot": Dataset("Omniglot", readers.read_omniglot, INVERTED, parts=TEST_ONLY),
    "noise": Dataset("Noise", readers.generate_noise, GRAYSCALE, parts=TEST_ONLY),
    "mnist-noise": Dataset("MNIST-noise", readers.generate_mnist_noise, GRAYSCALE, parts=TEST_ONLY),
    "imagenet-crop": Dataset("ImageNet-crop", readers.read_outliers, CENTER_CROP, parts=TEST_ONLY),
    "imagenet-resize": Dataset("ImageNet-resize", readers.read_outliers, RGB, parts=TEST_ONLY),
    "lsun-crop": Dataset("LSUN-crop", readers.read_outliers, CENTER_CROP, parts=TEST_ONLY),
    "lsun-resize": Dataset("LSUN-resize", readers.read_outliers, RGB, parts=TEST_ONLY),
}

# The files that each (dataset, part) reads from its download. Only these are hashed.
SOURCE_FILES = {
    ("cifar10", "train"): ["batches.meta", *(f"data_batch_{number}" for number in range(1, 6))],
    ("cifar10", "test"): ["batches.meta", "test_batch"],
    ("cifar100", "train"): ["meta", "train"],
    ("cifar100", "test"): ["meta", "test"],
    ("tinyimagenet", "train"): ["train"],
    ("tinyimagenet", "test"): ["val", "val/val_annotations.txt"],
    ("hasyv2", "all"): ["hasy-data", "hasy-data-labels.csv", "symbols.csv"],
}


class DatasetLocation(StrictModel):
    """The source of one part of a dataset."""

    dataset: str
    part: str
    directory: Path | None = None  # a user's image directory, which replaces the official files
    is_unknown_only: bool = False  # never trained on, so class subdirectories are optional


def load_image_index(location: DatasetLocation, data_dir: Path) -> ImageIndex:
    """Index the images at `location`. Files that are missing from `data_dir` are downloaded."""
    if location.directory:
        return index_class_directories(location.directory, is_unknown_only=location.is_unknown_only)
    downloads = list_downloads(location.dataset, location.part)
    for download in downloads:
        download.ensure_downloaded(data_dir)
    paths = [data_dir / download.extracted for download in downloads]
    reader = DATASETS[location.dataset].reader
    assert reader
    try:
        return reader(paths, location.part)
    except Exception as error:  # each format's library raises its own exception types
        raise StudyError(
            f"{location.dataset} is corrupt or incomplete: {error}. "
            f"Delete {' and '.join(map(str, paths))} to download it again."
        ) from error


def hash_source(location: DatasetLocation, data_dir: Path) -> str | None:
    """Hash the files that `load_image_index` reads. Return None if they are missing."""
    if directory := location.directory:
        return hash_content(directory, iter_image_files) if directory.is_dir() else None
    downloads = list_downloads(location.dataset, location.part)
    roots = [data_dir / download.extracted for download in downloads]
    if not all(root.exists() for root in roots):
        return None
    names = SOURCE_FILES.get((location.dataset, location.part), [""])
    paths = [root / name for root in roots for name in names]
    hashes = [hash_content(path, iter_image_files) for path in paths if path.exists()]
    if location.dataset == "tinyimagenet":  # the reader keeps only these classes
        hashes += read_data_table("splits.yaml")["tinyimagenet_wnids"]
    return hash_json(hashes)
