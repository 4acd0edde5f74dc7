"""Compares each measured cell with the SLCPL paper's value in `published.csv`."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from osrbench.config.recipes import PAPER_EPOCHS
from osrbench.files import read_csv
from osrbench.report.results import Results
from osrbench.report.tables import captions
from osrbench.report.tables.formats import Table
from osrbench.report.tables.paper import (
    Column,
    format_cell,
    iter_not_reproduced_notes,
    list_columns,
)

PAPER_TRIAL_COUNT = 5
HEADER = [
    *("Table", "Method", "Benchmark", "Metric"),
    *("Measured", "Published", "Difference", "Same protocol"),
]


class Comparison(NamedTuple):
    published: dict[str, str]  # a row of published.csv
    method: str
    column: Column


def read_published_cells() -> list[dict[str, str]]:
    """The column `origin` states whether the authors measured a cell or quoted it."""
    return read_csv(Path(__file__).with_name("published.csv"))


def iter_comparisons(results: Results) -> Iterator[Comparison]:
    """For each published cell, the method that follows the authors' code is first."""
    methods = results.manifest.methods
    for cell in read_published_cells():
        for column in list_columns(results, int(cell["table"])):
            names = results.list_methods(column.benchmark)
            for method in sorted(names, key=lambda name: bool(methods[name].departure)):
                published_name = methods[method].published
                if (published_name, column.label) == (cell["method"], cell["benchmark"]):
                    yield Comparison(cell, method, column)


def iter_protocol_differences(
    results: Results, comparison: Comparison, trial_count: int
) -> Iterator[str]:
    manifest, settings = results.manifest, results.manifest.settings
    published, method, column = comparison
    if published["origin"] == "quoted":
        yield "quoted from another protocol"
    if departure := manifest.methods[method].departure:
        yield departure
    if published["metric"] == "macro_f1":
        yield "threshold unpublished"
    if settings.recipe != "paper":
        yield f"recipe {settings.recipe}"
    if settings.epochs not in (None, PAPER_EPOCHS):
        yield f"{settings.epochs} epoch{'s' * (settings.epochs > 1)}"
    benchmark = manifest.benchmarks[column.benchmark]
    if {benchmark.dataset, benchmark.unknown_from, column.unknowns} & settings.sources.keys():
        yield "images from `sources`"
    if settings.splits != "arpl" and benchmark.split_name:
        yield f"{settings.splits} splits"
    if trial_count != PAPER_TRIAL_COUNT:
        yield f"{trial_count} of {PAPER_TRIAL_COUNT} trials"


def format_comparison(results: Results, comparison: Comparison) -> list[str]:
    published, method, column = comparison
    values = results.get_values(method, column.benchmark, published["metric"], column.unknowns)
    protocol_differences = "; ".join(iter_protocol_differences(results, comparison, len(values)))
    difference = "–"
    if len(values) and published["mean"]:
        difference = f"{100 * values.mean() - float(published['mean']):+.1f}"
    return [
        published["table"],
        results.manifest.methods[method].label,
        column.label,
        published["metric"],
        format_cell(results, method, column, published["metric"]),
        " ± ".join(filter(None, (published["mean"], published["std"]))) or "–",
        difference,
        f"no: {protocol_differences}" if protocol_differences else "yes",
    ]


def build_published_table(results: Results) -> Table:
    rows = [format_comparison(results, comparison) for comparison in iter_comparisons(results)]
    protocol = captions.describe_protocol(results)
    title = f"Measured against published (Xia et al., 2021), in %. {protocol}"
    notes = [] if rows else ["The paper has no cell for this study's methods and benchmarks."]
    columns = [column for number in (2, 3, 4) for column in list_columns(results, number)]
    notes += iter_not_reproduced_notes(results, columns)
    return Table("vs_published", title, HEADER, {"": rows}, notes)
