"""The step of the rule `measure`."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from osrbench.data.splits import SplitRow, read_split
from osrbench.evaluation.alignment import align_predictions
from osrbench.evaluation.metrics import compute_metrics
from osrbench.evaluation.predictions import read_predictions
from osrbench.files import write_csv

DEFAULT_OPENNESS_POINT_COUNT = 8


def measure_predictions(
    output: Path,
    *,
    predictions: Path,
    split: Path,
    accept: float,
    unknown_counts: list[int] | None = None,
) -> dict[str, float]:
    """Write the metrics of the known images against each subset of the unknown images."""
    rows = read_split(split)
    aligned = align_predictions(read_predictions(predictions), rows)
    metric_rows = []
    for name, mask in iter_unknown_subsets(rows, unknown_counts):
        metrics = compute_metrics(aligned[(aligned.true >= 0) | mask], accept, oracle=True)
        threshold = metrics.pop("threshold")
        metric_rows += [(name, metric, value) for metric, value in metrics.items()]
    write_csv(output, ("unknowns", "metric", "value"), metric_rows)
    return {"threshold": threshold}


def iter_unknown_subsets(
    rows: list[SplitRow], class_counts: list[int] | None
) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the name and row mask of all unknown images, and of each outlier dataset.

    Also yield the first n unknown classes for each n in `class_counts`. An empty list selects
    evenly spaced counts.
    """
    yield "all", np.ones(len(rows), bool)
    parts = np.array([row.part for row in rows])
    for part in dict.fromkeys(row.part for row in rows if row.part not in ("validation", "test")):
        yield part, parts == part
    if class_counts is None:
        return
    class_names = dict.fromkeys(row.class_name for row in rows if row.label < 0)
    index_by_class = {name: index for index, name in enumerate(class_names)}
    class_indices = np.array([index_by_class.get(row.class_name, 0) for row in rows])
    even_counts = np.linspace(1, len(class_names), DEFAULT_OPENNESS_POINT_COUNT).round()
    counts = class_counts or even_counts.astype(int).tolist()
    for count in dict.fromkeys(min(count, len(class_names)) for count in counts):
        yield str(count), class_indices < count
