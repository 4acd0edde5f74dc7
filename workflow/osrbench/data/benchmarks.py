"""Benchmark definitions: the known classes, the unknown images, and the tables and figures."""

from functools import cache
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import Field

from osrbench.config.validation import StrictModel
from osrbench.errors import StudyError


class Benchmark(StrictModel):
    label: str
    dataset: str
    known: list[str] | int | None = None  # class names or a class count; default: all
    unknown: int | None = None  # a class count; default: all other classes
    unknown_from: str | None = None  # the dataset of the unknown classes; default: `dataset`
    outliers: tuple[str, ...] = ()  # datasets of unknown images, each measured separately
    overlays: tuple[str, ...] = ()  # optional datasets, sampled for the feature plots
    split_name: str | None = None  # the key in splits.yaml; default: random classes
    pooled: bool = False  # pool all dataset parts, and split them 60/20/20
    model_benchmark: str | None = None  # the benchmark whose trained models are reused
    recipe: dict[str, Any] = Field(default_factory=dict)  # overrides of the study's recipe
    training_settings: dict[str, dict[str, Any]] = Field(default_factory=dict)  # by training name
    trials: int = 5

    in_papers: bool = True
    companion: str | None = None  # a benchmark that is selected together with this one
    published_methods: tuple[str, ...] = ()  # the paper's rows, by published name
    control_methods: tuple[str, ...] = ()  # further default rows, by method name
    tables: tuple[int, ...] = ()
    openness: Literal["macro_f1", "f_measure"] | None = None  # the metric of the openness plot
    unknown_counts: tuple[int, ...] = ()  # that plot's class counts; default: evenly spaced
    sweeps: bool = False  # plot sweeps of the tail size and the threshold
    features: Literal["plane", "tsne"] | None = None

    @property
    def datasets(self) -> set[str]:
        """The datasets that its metrics are computed from."""
        return {self.dataset, self.unknown_from or self.dataset, *self.outliers}


@cache
def read_data_table(file_name: str) -> dict[str, Any]:
    """Read a YAML file of this package."""
    return yaml.safe_load(Path(__file__).with_name(file_name).read_bytes())


def load_benchmarks() -> dict[str, Benchmark]:
    entries = read_data_table("benchmarks.yaml")
    return {name: Benchmark(**entry) for name, entry in entries.items()}


def get_published_split(benchmark: Benchmark, family: str, trial: int) -> dict[str, Any]:
    """Return the trial's `known` and `unknown` classes. A missing key means random sampling."""
    if family == "random" and isinstance(benchmark.known, list):
        return {"known": len(benchmark.known)}
    if family == "random" or not benchmark.split_name:
        return {}
    splits = read_data_table("splits.yaml")[family].get(benchmark.split_name)
    if not splits:
        raise StudyError(
            f"splits: '{family}' has no splits for {benchmark.label}. "
            "Choose 'arpl' or 'random', or remove it from `benchmarks`."
        )
    return splits[trial % len(splits)]
