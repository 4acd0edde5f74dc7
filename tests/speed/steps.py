"""Speed cases for the steps without a network, on synthetic data of two sizes."""

from functools import partial
from itertools import product

import numpy as np
from commands import RNG, generate_outputs
from timing import OSRBENCH, time_command, time_function

from osrbench.code.loader import resolve_reference
from osrbench.config.study import StudyConfig
from osrbench.data.benchmarks import load_benchmarks
from osrbench.data.images import Preprocessing
from osrbench.data.prepared import write_prepared_dataset
from osrbench.data.readers import index_arrays
from osrbench.data.splits import KnownSplitSpec, UnknownSplitSpec, read_split
from osrbench.report.figures.base import SeriesStyle
from osrbench.report.results import Results, create_metrics_frame
from osrbench.steps.arrays import write_arrays
from osrbench.steps.data import split_dataset
from osrbench.steps.figures import plot_scores
from osrbench.steps.measure import measure_predictions
from osrbench.steps.score import score_outputs
from osrbench.storage.jobs import SCORE_STEP, SPLIT_STEP, JobRecord, JobSpec
from osrbench.storage.manifest import Manifest, PlannedCell, PlannedMethod

METRICS = "accuracy", "auroc", "macro_f1", "macro_f1_oracle", "f_measure", "f_measure_oracle"


def time_steps(directory):
    for count in (60_000, 600_000):
        for name, run_step in iter_steps(directory, count):
            yield f"{name}, {count:,} images", time_function(run_step, round_count=1)


def iter_steps(directory, image_count):
    """Yield each step's name and function. Each must be called before the next is requested."""
    images, split, outputs = (directory / name for name in ("data.npy", "split.csv", "outputs.npz"))
    predictions = directory / "predictions.csv"

    pixels, classes = np.zeros((image_count, 32, 32), np.uint8), RNG.integers(20, size=image_count)
    index = index_arrays(pixels, classes)
    yield "prepare", partial(write_prepared_dataset, images, index, Preprocessing(channels=1), 1)

    known = KnownSplitSpec(classes=10, train=["data"], test=None, seed=0)
    arguments = {"known": known, "unknown": [UnknownSplitSpec()], "accept": 0.95}
    yield "split", partial(split_dataset, split, datasets=[images], **arguments)

    arrays, labels = generate_outputs(len(read_split(split)))
    write_arrays(outputs, {**arrays, "labels": labels})
    scorer = resolve_reference("max_probability", "scorers")
    arguments = {"split": split, "outputs": outputs, "scorer": scorer, "settings": {}, "inputs": {}}
    yield "score", partial(score_outputs, predictions, directory / "state.npz", **arguments)

    arguments = {"predictions": predictions, "split": split, "accept": 0.95, "unknown_counts": []}
    yield "measure", partial(measure_predictions, directory / "measures.csv", **arguments)

    figures = [directory / f"{name}.png" for name in ("curves", "histograms", "false_positives")]
    styles = [SeriesStyle(label=str(index), style=index) for index in range(10)]
    arguments = {"predictions": [predictions] * 50, "split": split, "datasets": [images]}
    run_step = partial(plot_scores, *figures, title="", lines=styles, **arguments)
    yield "plot_scores of 10 methods × 5 trials", run_step


def time_reports(directory):
    for trial_count in (5, 50):
        names = [f"{trial_count}-{index}" for index in (0, 1)]
        for index, name in enumerate(names):
            results = generate_results(range(index * trial_count, (index + 1) * trial_count))
            results.manifest.write(directory / name)
            results.write_summaries(directory / name)
        size = f"{len(results.manifest.cells):,} cells"
        tables = [*OSRBENCH, "tables", names[0]]
        merge = [*OSRBENCH, "merge", *names, "--into", f"merged-{trial_count}"]
        yield f"osrbench tables, {size}", time_command(tables, directory, round_count=1)
        yield f"osrbench merge, twice {size}", time_command(merge, directory, round_count=1)


def generate_results(trials):
    """Return random results of ten methods on the papers' benchmarks."""
    benchmarks = {name: x for name, x in load_benchmarks().items() if x.in_papers}
    methods = {
        name: PlannedMethod(label=name, published=name, departure=None, pretrained=None)
        for name in ("SoftMax", "SLCPL", *"abcdefgh")
    }
    cells, metric_rows, jobs = [], [], {}
    for method, benchmark, trial in product(methods, benchmarks, trials):
        steps = {
            f"{x}/{method}/{benchmark}/{trial}": SCORE_STEP for x in ("train", "embed", "score")
        }
        steps[f"split/{benchmark}/{trial}.test"] = SPLIT_STEP
        wildcards = {"method": method, "benchmark": benchmark, "trial": trial}
        cells.append(PlannedCell(**wildcards, jobs=dict.fromkeys(steps, "key")))
        fields = {"key": "key", "state": "done", "result": {"known": list("012345")}}
        for name, step in steps.items():
            jobs[name] = JobRecord(
                name=name, spec=JobSpec(step=step), wildcards=wildcards, **fields
            )
        metric_rows += [
            wildcards | {"unknowns": unknowns, "metric": metric, "value": RNG.random()}
            for unknowns in ("all", *benchmarks[benchmark].outliers, "1", "2")
            for metric in METRICS
        ]
    manifest = Manifest(
        settings=StudyConfig(),
        shortened=False,
        benchmarks=benchmarks,
        methods=methods,
        figures={},
        cells=cells,
    )
    return Results(manifest, create_metrics_frame(metric_rows), list(jobs.values()))
