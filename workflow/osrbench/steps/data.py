"""The steps of the rules `prepare` and `split`."""

import logging
import os
from pathlib import Path
from typing import Any

from osrbench.data.datasets import DATASETS, DatasetLocation, load_image_index
from osrbench.data.images import Preprocessing
from osrbench.data.prepared import (
    hash_prepared_dataset,
    write_empty_dataset,
    write_prepared_dataset,
)
from osrbench.data.splits import (
    KnownSplitSpec,
    UnknownSplitSpec,
    build_test_split,
    build_training_split,
    get_class_names,
    write_split,
)
from osrbench.evaluation.thresholds import compute_threshold_rank

log = logging.getLogger(__name__)


def prepare_dataset(
    images_path: Path,
    index_path: Path,
    *,
    location: DatasetLocation,
    preprocessing: Preprocessing,
    data_dir: Path,
    sample: int | None = None,
    is_omitted: bool = False,
) -> dict[str, str]:
    """Write the preprocessed images, or `sample` of them.

    The planner sets `is_omitted` for an unavailable outlier set or overlay, which is written empty.
    """
    if is_omitted:
        log.warning(f"{location.dataset} is unavailable, so the study omits it.")
        write_empty_dataset(images_path)
        return {}
    worker_count = int(os.environ.get("OMP_NUM_THREADS", 1))  # Snakemake sets it to `threads`
    index = load_image_index(location, data_dir)
    index = index.sample_rows(sample) if sample else index
    # A public dataset keeps its duplicates, so that its results are comparable to published ones.
    is_user_dataset = location.dataset not in DATASETS
    duplicate_count = write_prepared_dataset(
        images_path, index, preprocessing, worker_count, find_duplicates=is_user_dataset
    )
    message = (
        f"{images_path.stem}: {len(index.ids) - duplicate_count} images. "
        f"Ignored: {duplicate_count} duplicates, and {index.ignored_count} other files."
    )
    log.info(message)
    if location.directory:
        print(message)
    return {"images_hash": hash_prepared_dataset(images_path)}


def split_dataset(
    output: Path,
    *,
    datasets: list[Path],
    known: KnownSplitSpec,
    unknown: list[UnknownSplitSpec] | None = None,
    accept: float,
) -> dict[str, Any]:
    """Write the test split if `unknown` is given, and otherwise the training split."""
    paths = {path.stem: path for path in datasets}
    if unknown is None:
        rows = build_training_split(known, paths)
    else:
        rows = build_test_split(known, unknown, paths)
        # Raises for too few validation images, before any training starts.
        compute_threshold_rank(sum(row.part == "validation" for row in rows), accept)
    write_split(output, rows)
    return {"known": get_class_names(rows)}
