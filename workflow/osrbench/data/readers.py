"""Readers for the datasets' file formats.

Each takes the paths of the extracted downloads and the part's name. `torchvision.datasets` is not
used, because it imports torch and unpickles CIFAR without restriction.
"""

import math
import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from osrbench.data.benchmarks import read_data_table
from osrbench.data.image_directories import index_class_directories, iter_image_files
from osrbench.data.image_index import ImageIndex
from osrbench.files import read_csv

OUTLIER_COUNT = 10_000  # equal to the number of known test images


def index_arrays(images: np.ndarray, classes: Sequence[Any] | np.ndarray) -> ImageIndex:
    """Return an index whose ids are the row numbers."""
    return ImageIndex(images, list(map(str, classes)), list(map(str, range(len(images)))))


def read_digits(paths: list[Path], part: str) -> ImageIndex:
    from sklearn.datasets import load_digits  # takes a second to import

    digits = load_digits()
    return index_arrays(np.rint(digits.images * 255 / 16).astype(np.uint8), digits.target)


def read_idx_dataset(paths: list[Path], part: str) -> ImageIndex:
    images, labels = map(read_idx_array, paths)
    return index_arrays(images, labels)


def read_idx_array(path: Path) -> np.ndarray:
    content = path.read_bytes()
    if content[:3] != b"\0\0\x08":
        raise ValueError(f"{path.name} is not an IDX file of uint8 values")
    shape = np.frombuffer(content, ">u4", count=content[3], offset=4).tolist()
    values = np.frombuffer(content, np.uint8, offset=4 + 4 * len(shape))
    if values.size != math.prod(shape):
        raise ValueError(f"{path.name} has {values.size} values, expected {math.prod(shape)}")
    return values.reshape(shape)


def generate_noise(paths: list[Path], part: str) -> ImageIndex:
    """Sample uniform noise at MNIST's 28 px, so that both datasets are resized identically."""
    pixels = np.random.default_rng(0).integers(256, size=(OUTLIER_COUNT, 28, 28), dtype=np.uint8)
    return index_arrays(pixels, ["noise"] * OUTLIER_COUNT)


def generate_mnist_noise(paths: list[Path], part: str) -> ImageIndex:
    """Return clip(x + u, 0, 1) for each MNIST image x, with uniform noise u."""
    digits = read_idx_array(paths[0])
    noisy = digits + np.random.default_rng(1).integers(256, size=digits.shape, dtype=np.uint16)
    return index_arrays(noisy.clip(max=255).astype(np.uint8), ["noise"] * len(digits))


def read_svhn(paths: list[Path], part: str) -> ImageIndex:
    from scipy.io import loadmat

    content = loadmat(paths[0])
    labels = content["y"].ravel() % 10  # the digit 0 has label 10
    return index_arrays(content["X"].transpose(3, 0, 1, 2), labels)


def read_tinyimagenet(paths: list[Path], part: str) -> ImageIndex:
    """Read classes as WordNet ids. The test part is `val`, flat or with class subdirectories."""
    directory = paths[0] / ("train" if part == "train" else "val")
    official_classes = set(read_data_table("splits.yaml")["tinyimagenet_wnids"])
    files = [Path(name) for name in iter_image_files(directory)]
    class_by_file = {file: file.parts[len(directory.parts)] for file in files}
    if flat_files := [file for file, name in class_by_file.items() if name == "images"]:
        lines = (directory / "val_annotations.txt").read_text().splitlines()
        annotations = {name: wnid for name, wnid, *_ in map(str.split, filter(None, lines))}
        class_by_file |= {file: annotations[file.name] for file in flat_files}
    files = [file for file in files if class_by_file[file] in official_classes]
    files.sort(key=lambda file: (file.stem, file))
    return ImageIndex(files, [class_by_file[file] for file in files], [file.stem for file in files])


def read_hasyv2(paths: list[Path], part: str) -> ImageIndex:
    """Read the 95 symbols that have at least 500 training samples. Classes are symbol ids."""
    symbols = read_csv(paths[0] / "symbols.csv")
    symbol_ids = {row["symbol_id"] for row in symbols if int(row["training_samples"]) >= 500}
    all_rows = read_csv(paths[0] / "hasy-data-labels.csv")
    rows = [row for row in all_rows if row["symbol_id"] in symbol_ids]
    files = [paths[0] / row["path"] for row in rows]
    return ImageIndex(files, [row["symbol_id"] for row in rows], [file.stem for file in files])


def read_omniglot(paths: list[Path], part: str) -> ImageIndex:
    return read_outliers(paths, part).sample_rows(OUTLIER_COUNT)


def read_outliers(paths: list[Path], part: str) -> ImageIndex:
    return index_class_directories(paths[0], is_unknown_only=True)


def read_cifar100(paths: list[Path], part: str) -> ImageIndex:
    class_names = read_pickle(paths[0] / "meta")["fine_label_names"]
    return index_cifar_batches([read_pickle(paths[0] / part)], "fine_labels", class_names)


def read_cifar10(paths: list[Path], part: str) -> ImageIndex:
    file_names = [f"data_batch_{n}" for n in range(1, 6)] if part == "train" else ["test_batch"]
    class_names = read_pickle(paths[0] / "batches.meta")["label_names"]
    batches = [read_pickle(paths[0] / name) for name in file_names]
    return index_cifar_batches(batches, "labels", class_names)


def index_cifar_batches(
    batches: list[dict[str, Any]], label_key: str, class_names: list[str]
) -> ImageIndex:
    pixels = np.concatenate([batch["data"] for batch in batches])
    classes = [class_names[label] for batch in batches for label in batch[label_key]]
    return index_arrays(pixels.reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1), classes)


class RestrictedUnpickler(pickle.Unpickler):
    """Loads only NumPy arrays: a pickle can execute code, and extracted files have no checksum."""

    def find_class(self, module: str, name: str) -> Any:
        if name in ("ndarray", "dtype", "_reconstruct") and module.split(".")[0] == "numpy":
            return super().find_class(module.replace("numpy.core", "numpy._core"), name)
        raise ValueError(f"the pickle references {module}.{name}, but only arrays are allowed")


def read_pickle(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        try:
            return RestrictedUnpickler(file, encoding="latin1").load()
        except (pickle.UnpicklingError, EOFError) as error:
            raise ValueError(f"{path.name}: {error}") from error
