"""F-scores as a function of openness: SLCPL's Fig. 5 and G-OpenMax's Fig. 3."""

import pandas as pd

from osrbench.evaluation.thresholds import compute_openness
from osrbench.report.figures.base import Plot, SeriesStyle
from osrbench.report.results import Results
from osrbench.report.tables.captions import describe_recipe

METRIC_LABELS = {"macro_f1": "Macro F1 (%)", "f_measure": "F-measure (%)"}
PANEL_TITLES = {  # by the suffix of the metric's name
    "": "Threshold from validation images",
    "_oracle": "Oracle: the best threshold on test",
}


def list_unknown_class_counts(results: Results, benchmark: str) -> list[str]:
    """Return the unknown class counts that all trials have, as values of the column `unknowns`."""
    metrics = results.metrics[results.metrics["benchmark"] == benchmark]
    trial_counts = metrics.groupby("unknowns")["trial"].nunique()
    common = trial_counts.index[trial_counts == metrics["trial"].nunique()]
    return sorted(filter(str.isdigit, common), key=int)


def plot_openness(results: Results, name: str) -> Plot | None:
    """Return None if the benchmark `name` has no openness plot, or no finished trial."""
    benchmark, known_classes = results.manifest.benchmarks[name], results.get_known_classes(name)
    if not (benchmark.openness and known_classes):
        return None
    counts = list_unknown_class_counts(results, name)
    known_count = min(map(len, known_classes.values()))
    x = [100 * compute_openness(known_count, int(count)) for count in counts]
    title = f"{benchmark.label}. {describe_recipe(results)}."
    plot = Plot(title, panel_count=2, column_count=2, panel_size=(3.8, 3), sharey=True)
    for axes, (suffix, heading) in zip(plot.panels, PANEL_TITLES.items(), strict=True):
        axes.set(title=heading, xlabel="Openness (%)", ylabel=METRIC_LABELS[benchmark.openness])
        metric = benchmark.openness + suffix
        for index, (method, planned) in enumerate(results.manifest.methods.items()):
            values = pd.DataFrame({n: results.get_values(method, name, metric, n) for n in counts})
            if not values.empty:
                series = SeriesStyle(label=planned.qualified_label, style=index)
                plot.plot_mean(axes, series, x, list(100 * values.to_numpy()), markers=True)
    plot.add_legend()
    return plot
