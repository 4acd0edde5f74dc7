"""Tables 1-4 of the SLCPL paper, with measured values."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from osrbench.data.datasets import DATASETS
from osrbench.report.results import Results
from osrbench.report.tables import captions
from osrbench.report.tables.formats import BoldCell, Table

TITLES = {
    1: "Closed-set accuracy (%)",
    2: "AUROC of known against unknown (%)",
    3: "CIFAR10 with outliers as unknowns (%)",
    4: "MNIST with outliers as unknowns (%)",
}
# Macro F1 reaches 82.9 without rejecting any outlier, so recall and AUROC are shown too.
OUTLIER_PANELS = {
    "Macro F1, at the threshold from validation images": "macro_f1",
    "Macro F1, by the method's own rule": "macro_f1_own",
    "Macro F1, oracle: the best threshold on the test images": "macro_f1_oracle",
    "Unknown recall, at the threshold from validation images": "unknown_recall",
    "AUROC": "auroc",
}
PANEL_METRICS = {1: {"": "accuracy"}, 2: {"": "auroc"}, 3: OUTLIER_PANELS, 4: OUTLIER_PANELS}
NEAR_CHANCE_AUROC = 0.6


class Column(NamedTuple):
    label: str
    benchmark: str
    unknowns: str = "all"


def list_columns(results: Results, table_number: int) -> list[Column]:
    """Return one column per benchmark, or per outlier dataset if the benchmark has any."""
    columns = []
    for name, benchmark in results.manifest.benchmarks.items():
        if table_number in benchmark.tables:
            outlier_columns = [Column(DATASETS[x].label, name, x) for x in benchmark.outliers]
            columns += outlier_columns or [Column(benchmark.label, name)]
    return columns


def format_cell(results: Results, method: str, column: Column, metric: str) -> str:
    """Return the mean and standard deviation in percent, with † if trials are missing."""
    planned_count = results.planned_trial_counts.get((method, column.benchmark), 0)
    values = results.get_values(method, column.benchmark, metric, column.unknowns)
    if values.empty:
        is_measured = len(results.get_values(method, column.benchmark, "auroc", column.unknowns))
        return "missing" if planned_count and not is_measured else "–"
    text = f"{100 * values.mean():.1f}"
    if len(values) > 1:
        text += f" ± {100 * values.std():.1f}"
    return f"{text} †" if len(values) < planned_count else text


def format_column(results: Results, methods: list[str], column: Column, metric: str) -> list[str]:
    """Return one cell per method. Those with the highest mean, as displayed, are bold."""
    values = [results.get_values(x, column.benchmark, metric, column.unknowns) for x in methods]
    means = pd.Series([round(100 * float(trials.mean()), 1) for trials in values])
    is_best = (means == means.max()) & (means > 0)
    cells = [format_cell(results, method, column, metric) for method in methods]
    return [BoldCell(cell) if is_best[index] else cell for index, cell in enumerate(cells)]


def build_panel(
    results: Results, methods: list[str], columns: list[Column], metric: str
) -> list[list[str]]:
    labels = [captions.format_row_label(results.manifest.methods[method]) for method in methods]
    cell_columns = [format_column(results, methods, column, metric) for column in columns]
    return list(map(list, zip(labels, *cell_columns, strict=True)))


def iter_not_reproduced_notes(results: Results, columns: list[Column]) -> Iterator[str]:
    """Name each published row, and the published columns on which its AUROC is near chance."""
    manifest = results.manifest
    for name, method in manifest.methods.items():
        labels = [
            label
            for label, benchmark, unknowns in columns
            if manifest.benchmarks[benchmark].in_papers
            and results.get_values(name, benchmark, "auroc", unknowns).mean() < NEAR_CHANCE_AUROC
        ]
        if labels and method.published:
            yield (
                f"{method.label}: not reproduced. Its AUROC is below {100 * NEAR_CHANCE_AUROC:.0f} "
                f"on {', '.join(labels)}."
            )


def build_paper_tables(results: Results) -> Iterator[Table]:
    for number, title in TITLES.items():
        if not (columns := list_columns(results, number)):
            continue
        benchmarks = list(dict.fromkeys(column.benchmark for column in columns))
        panels = {}
        for backbone, methods in results.group_by_backbone(*benchmarks).items():
            for metric_title, metric in PANEL_METRICS[number].items():
                heading = ". ".join(filter(None, (backbone, metric_title)))
                panels[heading] = build_panel(results, methods, columns, metric)
        protocol = captions.describe_protocol(results)
        trial_counts = captions.describe_trial_counts(results, benchmarks)
        notes = list(captions.iter_caveats(results, benchmarks))
        if "auroc" in PANEL_METRICS[number].values():
            notes += iter_not_reproduced_notes(results, columns)
        notes += captions.list_method_notes(results, benchmarks)
        yield Table(
            name=f"table{number}",
            title=f"Table {number}. {title}. {protocol} {trial_counts}",
            header=["Method", *(column.label for column in columns)],
            panels=panels,
            notes=notes,
        )
