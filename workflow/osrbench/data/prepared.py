"""Prepared datasets: uint8 pixels in `NAME.npy`, and ids, classes and hashes in `NAME.json`."""

import hashlib
import sys
from collections.abc import Iterator
from functools import partial
from multiprocessing import Pool
from pathlib import Path

import numpy as np
from tqdm import tqdm

from osrbench.content_hashes import hash_file
from osrbench.data.image_index import ImageIndex
from osrbench.data.images import Preprocessing, ignore_image_size_warnings, try_preprocess_image
from osrbench.errors import StudyError
from osrbench.files import atomic_write_path, hash_json, read_json, write_file, write_json


def write_prepared_dataset(
    path: Path,
    index: ImageIndex,
    preprocessing: Preprocessing,
    worker_count: int,
    *,
    find_duplicates: bool = False,
) -> int:
    """Stream the preprocessed images to `path`, and return the number of duplicates.

    With `find_duplicates`, the JSON file gets a hash of each image's pixels.
    """
    shape = (len(index.ids), preprocessing.size, preprocessing.size, preprocessing.channels)
    errors, hashes = [], []
    with atomic_write_path(path) as temporary_path, temporary_path.open("wb") as file:
        header = {"descr": "|u1", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        images = iter_preprocessed_images(index, preprocessing, worker_count)
        for image in tqdm(images, path.stem, shape[0], leave=False, file=sys.stdout, disable=None):
            if isinstance(image, str):
                errors.append(image)
            else:
                file.write(pixels := image.tobytes())
                if find_duplicates:
                    hashes.append(hashlib.sha256(pixels).hexdigest()[:16])
        if errors:
            raise StudyError("These images cannot be read:\n" + "\n".join(errors))
    columns = {"ids": index.ids, "classes": index.classes, "hashes": hashes}
    write_json(path.with_suffix(".json"), columns)
    return len(hashes) - len(set(hashes))


def iter_preprocessed_images(
    index: ImageIndex, preprocessing: Preprocessing, worker_count: int
) -> Iterator[np.ndarray | str]:
    """Yield the pixels of each image, or its error message."""
    preprocess = partial(try_preprocess_image, preprocessing=preprocessing)
    value_count = preprocessing.size**2 * preprocessing.channels
    if not isinstance(index.images, np.ndarray):
        with Pool(worker_count, ignore_image_size_warnings) as pool:
            yield from pool.imap(preprocess, index.images, chunksize=32)
    elif index.images[0].size == value_count and not preprocessing.invert:
        yield from index.images
    else:
        yield from map(preprocess, index.images)


def write_empty_dataset(path: Path) -> None:
    write_file(path, b"")
    write_json(path.with_suffix(".json"), {"ids": [], "classes": [], "hashes": []})


def hash_prepared_dataset(path: Path) -> str:
    """Hash the pixels and classes. The hash does not depend on the source files' names."""
    return hash_json([hash_file(path), read_json(path.with_suffix(".json"))["classes"]])


def is_prepared_from(
    path: Path, index: ImageIndex, preprocessing: Preprocessing, sample_size: int | None
) -> bool:
    """Compare `sample_size` images, or all if it is None, with the dataset at `path`.

    A mean absolute difference of 1 in 255 is tolerated, as decoder versions differ.
    """
    columns = read_json(path.with_suffix(".json"))
    if [columns["ids"], columns["classes"]] != [list(index.ids), list(index.classes)]:
        return False
    pixels = np.load(path, mmap_mode="r")
    for row in np.random.default_rng(0).permutation(len(pixels))[:sample_size].tolist():
        image = try_preprocess_image(index.images[row], preprocessing)
        if isinstance(image, str) or np.abs(image.astype(int) - pixels[row]).mean() > 1:
            return False
    return True
