"""Paired differences between methods. Pairing by trial removes the variance between splits."""

import warnings
from typing import NamedTuple

import pandas as pd
from scipy.stats import ttest_rel

from osrbench.report.results import Results
from osrbench.report.tables import captions
from osrbench.report.tables.formats import Table
from osrbench.report.tables.paper import Column, list_columns

BASELINE = "SoftMax"
HEADER = ["Benchmark", "Method", "Metric", "Trials", "Difference", "95 % interval", "Beyond noise"]


class PairedDifference(NamedTuple):
    """A mean difference in percentage points."""

    trial_count: int
    mean: float
    interval: tuple[float, float] | None  # Student's 95 % confidence interval; None for one trial

    @property
    def is_significant(self) -> bool:
        return self.interval is not None and (self.interval[0] > 0 or self.interval[1] < 0)

    def format_interval(self) -> str:
        return "{:+.1f} to {:+.1f}".format(*self.interval) if self.interval else "–"

    def format_cells(self) -> list[str]:
        significance = "yes" if self.is_significant else "no" if self.interval else "–"
        return [str(self.trial_count), f"{self.mean:+.1f}", self.format_interval(), significance]


def compute_paired_difference(first: pd.Series, second: pd.Series) -> PairedDifference | None:
    """Return `first` − `second` over the trials in both indexes, or None if there are none."""
    first, second = first.align(second, join="inner")
    if first.empty:
        return None
    interval = None
    if len(first) > 1:
        # Equal differences give a valid interval of width 0, and a warning about the variance.
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            low, high = ttest_rel(first.to_numpy(), second.to_numpy()).confidence_interval(0.95)
        interval = 100 * float(low), 100 * float(high)
    return PairedDifference(len(first), 100 * float((first - second).mean()), interval)


def list_auroc_columns(results: Results) -> list[Column]:
    """Return the columns of Tables 2-4, and one for each benchmark with only an openness plot."""
    columns = [column for number in (2, 3, 4) for column in list_columns(results, number)]
    return columns + [
        Column(benchmark.label, name)
        for name, benchmark in results.manifest.benchmarks.items()
        if benchmark.openness and not benchmark.tables
    ]


def build_paired_table(results: Results) -> Table:
    methods, rows = results.manifest.methods, []
    baseline = next((name for name, method in methods.items() if method.published == BASELINE), "")
    for label, benchmark, unknowns in list_auroc_columns(results):
        for method in (name for name in results.list_methods(benchmark) if name != baseline):
            for metric in ("auroc", "macro_f1"):
                difference = compute_paired_difference(
                    results.get_values(method, benchmark, metric, unknowns),
                    results.get_values(baseline, benchmark, metric, unknowns),
                )
                if difference:
                    method_label = methods[method].qualified_label
                    rows.append([label, method_label, metric, *difference.format_cells()])
    protocol = captions.describe_protocol(results)
    title = f"Each method minus SoftMax over the same trials, in points. {protocol}"
    note = "Student's intervals, not corrected for the number of comparisons."
    if not rows:
        note = "No trial has both SoftMax and another method."
    return Table("paired", title, HEADER, {"": rows}, [note])
