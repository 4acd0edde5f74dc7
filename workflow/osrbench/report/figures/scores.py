"""Figures of scores. `methods` holds each method's trials, in the order of `styles`."""

import numpy as np

from osrbench.evaluation.predictions import Predictions
from osrbench.evaluation.ranking import Ranking
from osrbench.evaluation.thresholds import compute_threshold, compute_threshold_metrics
from osrbench.report.figures.base import COLORS, Plot, SeriesStyle

Trials = list[Predictions]


def select_test_rows(predictions: Predictions) -> Predictions:
    return predictions[predictions.part != "validation"]


def compute_recall(predictions: Predictions, kind: str, accept: float) -> float:
    """Return the recall in percent at the validation threshold. `kind` is known or unknown."""
    threshold = compute_threshold(predictions.score[predictions.part == "validation"], accept)
    test = select_test_rows(predictions)
    metrics = compute_threshold_metrics(test.true, test.predicted, test.score < threshold)
    return 100 * metrics[f"{kind}_recall"]


def plot_curves(title: str, styles: list[SeriesStyle], methods: list[Trials]) -> Plot:
    """Plot the ROC and OSCR curves."""
    plot = Plot(title, panel_count=2, column_count=2, panel_size=(3.8, 3.2))
    x = np.linspace(0, 1, 101) ** 2  # denser at low false positive rates
    roc_axes, oscr_axes = plot.panels
    roc_axes.set(title="ROC", ylabel="Knowns accepted (%)")
    oscr_axes.set(title="OSCR", ylabel="Knowns accepted and correct (%)")
    for style, trials in zip(styles, methods, strict=True):
        rankings = [
            Ranking(test.score, test.true >= 0, test.true == test.predicted)
            for test in map(select_test_rows, trials)
        ]
        for axes, rate_name in ((roc_axes, "true_positive_rate"), (oscr_axes, "correct_rate")):
            curves = [
                100 * np.interp(x, ranking.false_positive_rate, getattr(ranking, rate_name))
                for ranking in rankings
            ]
            plot.plot_mean(axes, style, 100 * x, curves)
            axes.set(xlabel="Unknowns accepted (%)", xlim=(0, 100), ylim=(0, 101))
    plot.add_legend()
    return plot


def plot_histograms(title: str, styles: list[SeriesStyle], methods: list[Trials]) -> Plot:
    title = f"{title}: scores in the first trial"
    plot = Plot(title, panel_count=len(styles), column_count=4, panel_size=(2.9, 1.7))
    for axes, style, trials in zip(plot.panels, styles, methods, strict=True):
        test = select_test_rows(trials[0])
        low, high = np.quantile(test.score[np.isfinite(test.score)], (0.005, 0.995))
        edges = np.histogram_bin_edges([], 30, (low, max(high, low + 1e-6 * (1 + abs(low)))))
        axes.set_title(style.label)
        groups = ("Known", test.true >= 0, COLORS[4]), ("Unknown", test.true < 0, COLORS[1])
        for name, mask, color in groups:
            counts, _ = np.histogram(test.score[mask].clip(low, high), edges)
            percentages = 100 * counts / mask.sum()
            axes.stairs(percentages, edges, fill=True, alpha=0.6, color=color, label=name)
            plot.record_points(axes, name, edges[:-1], percentages)
        axes.set(xlabel="Score", ylabel="Images (%)")
    plot.add_legend()
    return plot


def plot_parameter_sweeps(
    title: str,
    styles: list[SeriesStyle],
    methods: list[Trials],
    tail_sweeps: dict[int, dict[int, Trials]],
    accept: float,
) -> Plot:
    """Plot G-OpenMax's Figs. 3 and 4. `tail_sweeps` maps method index and tail size to trials."""
    plot = Plot(title, panel_count=3, column_count=3, panel_size=(3, 2.8))
    for axes, kind in zip(plot.panels, ("known", "unknown"), strict=False):
        axes.set(title=f"{kind.title()}s, threshold from validation", xscale="log")
        axes.set(xlabel="Tail size", ylabel=f"{kind.title()} accuracy (%)")
        for method_index, trials_by_tail in tail_sweeps.items():
            tail_sizes = list(trials_by_tail)
            recalls = [
                [compute_recall(trial, kind, accept) for trial in trials]
                for trials in trials_by_tail.values()
            ]
            curves = list(np.transpose(recalls))
            plot.plot_mean(axes, styles[method_index], tail_sizes, curves, markers=True)
            axes.set_xticks(tail_sizes, map(str, tail_sizes), fontsize=7)
        axes.minorticks_off()

    axes, thresholds = plot.panels[2], np.linspace(0, 1, 101)[:-1]
    axes.set(title="Unknowns, by threshold", xlabel="Probability threshold")
    axes.set(ylabel="Unknown accuracy (%)", ylim=(0, 100))
    for style, trials in zip(styles, methods, strict=True):
        unknown_scores = [trial.score[trial.true < 0] for trial in trials]
        if all(scores.min() >= 0 and scores.max() <= 1 for scores in unknown_scores):
            curves = [100 * (scores[:, None] < thresholds).mean(0) for scores in unknown_scores]
            plot.plot_mean(axes, style, thresholds, curves)
    plot.add_legend()
    return plot
