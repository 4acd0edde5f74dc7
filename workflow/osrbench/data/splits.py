"""Assigns a trial's images to training, validation and test.

Each trial has a training split and a test split, both CSV files. The training split does not depend
on the unknown classes or the test images, so a new unknown dataset retrains nothing.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from osrbench.config.validation import StrictModel
from osrbench.data.images import broadcast_to_rgb
from osrbench.errors import StudyError
from osrbench.files import read_csv, read_json, write_csv

MIN_VALIDATION_COUNT = 19  # the minimum for a threshold at accept=0.95
UNKNOWN_LABEL = -1


class SplitRow(NamedTuple):
    id: str
    part: str
    dataset: str
    row_index: int  # in the prepared dataset
    class_name: str
    label: int  # the index among the known classes, or UNKNOWN_LABEL


class KnownSplitSpec(StrictModel):
    """The known classes of a trial, and the prepared datasets that contain them."""

    classes: list[str] | int | None  # names, a count to sample, or None for all
    train: list[str]
    test: str | None  # if None, 20 % of each class is held out
    validation: float = 0.05
    seed: int


class UnknownSplitSpec(StrictModel):
    """One set of unknown images."""

    part: str = "test"
    dataset: str | None = None  # if None, the remaining classes of the known test dataset
    classes: list[str] | int | None = None


RowsByClass = dict[str, list[SplitRow]]


def create_generator(seed: int, stream_name: str) -> np.random.Generator:
    """Return an independent random stream. Changing a `stream_name` changes the splits."""
    return np.random.default_rng([seed, zlib.crc32(stream_name.encode())])


def read_rows_by_class(paths: Iterable[Path], seen_hashes: set[str]) -> RowsByClass:
    """Read prepared datasets. Images in `seen_hashes` are skipped, and the others added to it."""
    rows_by_class = defaultdict(list)
    for path in paths:
        columns, dataset = read_json(path.with_suffix(".json")), path.stem
        hashes = columns["hashes"]
        images = zip(columns["ids"], columns["classes"], strict=True)
        for index, (image_id, class_name) in enumerate(images):
            if hashes:
                if hashes[index] in seen_hashes:
                    continue
                seen_hashes.add(hashes[index])
            row = SplitRow(f"{dataset}/{image_id}", "", dataset, index, class_name, UNKNOWN_LABEL)
            rows_by_class[class_name].append(row)
    return dict(sorted(rows_by_class.items()))


def select_classes(
    requested: list[str] | int | None, available: Iterable[str], rng: np.random.Generator
) -> list[str]:
    """Return the `requested` names, a sample of that size, or all names in random order."""
    names = list(available)
    if isinstance(requested, list):
        if missing := [name for name in requested if name not in names]:
            raise StudyError(f"The split requires classes that are not in the dataset: {missing}.")
        return requested
    if requested and requested > len(names):
        raise StudyError(
            f"The split requires {requested} classes, but the dataset has {len(names)}."
        )
    return [names[index] for index in rng.permutation(len(names))[:requested]]


def partition_rows(
    known: KnownSplitSpec, datasets: Mapping[str, Path], seen_hashes: set[str]
) -> tuple[list[SplitRow], list[SplitRow], RowsByClass]:
    """Return the training rows, the validation rows, and the rows held out for testing."""
    pool = read_rows_by_class((datasets[name] for name in known.train), seen_hashes)
    held_out = {}
    for name, rows in pool.items():
        order = create_generator(known.seed, f"class {name}").permutation(len(rows))
        test_count = 0 if known.test else max(1, round(len(rows) / 5))
        held_out[name] = sorted(rows[index] for index in order[:test_count])
        pool[name] = [rows[index] for index in order[test_count:]]

    class_names = list(pool)
    if known.classes:
        class_names = select_classes(known.classes, pool, create_generator(known.seed, "known"))
    # Sorting by the relative position within the class makes every prefix a stratified sample.
    stratified = sorted(
        ((position + 0.5) / len(pool[name]), label, row)
        for label, name in enumerate(class_names)
        for position, row in enumerate(pool[name])
    )
    count = max(MIN_VALIDATION_COUNT, round(known.validation * len(stratified)))
    validation = [
        row._replace(part="validation", label=label) for _, label, row in stratified[:count]
    ]
    train = [row._replace(part="train", label=label) for _, label, row in stratified[count:]]
    if len(class_names) < 2 or len({row.label for row in train}) < len(class_names):
        raise StudyError(
            f"Found {len(class_names)} known classes with {len(stratified)} images outside the "
            f"test part. At least 2 classes are required, with {MIN_VALIDATION_COUNT} validation "
            "images in total and further training images of each class."
        )
    return sorted(train, key=get_row_sort_key), sorted(validation, key=get_row_sort_key), held_out


def get_row_sort_key(row: SplitRow) -> tuple[str, int]:
    return row.dataset, row.row_index


def build_training_split(known: KnownSplitSpec, datasets: Mapping[str, Path]) -> list[SplitRow]:
    return partition_rows(known, datasets, set())[0]


def build_test_split(
    known: KnownSplitSpec, unknown: Sequence[UnknownSplitSpec], datasets: Mapping[str, Path]
) -> list[SplitRow]:
    """Return the validation rows, the known test rows, and the unknown rows in class order."""
    seen_hashes: set[str] = set()
    train, rows, test_pool = partition_rows(known, datasets, seen_hashes)
    if known.test:
        test_pool = read_rows_by_class([datasets[known.test]], seen_hashes)
    for label, name in enumerate(get_class_names(train)):
        rows += [row._replace(part="test", label=label) for row in test_pool.pop(name, [])]
    for spec in unknown:
        pool = test_pool
        if spec.dataset:
            pool = read_rows_by_class([datasets[spec.dataset]], seen_hashes)
        for name in select_classes(spec.classes, pool, create_generator(known.seed, "unknown")):
            rows += [row._replace(part=spec.part) for row in pool[name]]
    return rows


def get_class_names(rows: Iterable[SplitRow]) -> list[str]:
    """Return the names of the known classes, ordered by label."""
    names = {row.label: row.class_name for row in rows if row.label != UNKNOWN_LABEL}
    return [names[label] for label in sorted(names)]


def write_split(path: Path, rows: Iterable[SplitRow]) -> None:
    write_csv(path, ("id", "part", "dataset", "row", "class", "label"), rows)


def read_split(path: Path) -> list[SplitRow]:
    return [
        SplitRow(
            row["id"], row["part"], row["dataset"], int(row["row"]), row["class"], int(row["label"])
        )
        for row in read_csv(path)
    ]


def get_labels(rows: Iterable[SplitRow]) -> np.ndarray:
    return np.array([row.label for row in rows], dtype=np.int64)


def load_images(rows: Sequence[SplitRow], datasets: Iterable[Path]) -> np.ndarray:
    """Return uint8 pixels (N, size, size, 3), or features (N, D) if `datasets` are features."""
    paths = {path.stem: path for path in datasets}
    first_array = np.load(paths[rows[0].dataset], mmap_mode="r")
    shape = (broadcast_to_rgb(first_array) if first_array.ndim == 4 else first_array).shape[1:]
    images, start = np.empty((len(rows), *shape), first_array.dtype), 0
    for dataset, group in groupby(rows, lambda row: row.dataset):
        indices = [row.row_index for row in group]
        images[start : start + len(indices)] = np.load(paths[dataset], mmap_mode="r")[indices]
        start += len(indices)
    return images
