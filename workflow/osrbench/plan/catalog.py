"""The datasets and benchmarks that a study can select, including those of a user's images."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from osrbench.config.study import StudyConfig
from osrbench.config.validation import resolve_name
from osrbench.data.benchmarks import Benchmark, get_published_split, load_benchmarks
from osrbench.data.datasets import DATASETS, Dataset, DatasetLocation
from osrbench.data.image_directories import find_parts, iter_image_files, list_class_names
from osrbench.data.images import Preprocessing
from osrbench.data.splits import KnownSplitSpec, UnknownSplitSpec
from osrbench.errors import StudyError

# These names are part of stored paths.
USER_IMAGES = "images"  # the dataset and the benchmark of the config key `images`
USER_ALL_CLASSES = "images-whole"  # the benchmark in which all those classes are known
USER_UNKNOWN_DATASET = "rejects"  # the dataset of the config key `unknown`
OVERLAY_PART = "sample"  # an optional subset of a dataset, for the feature plots

MAX_TRAINING_BYTES = 32 * 2**30


def is_overlay(prepared_name: str) -> bool:
    return prepared_name.endswith(f"-{OVERLAY_PART}")


class Catalog:
    def __init__(self, settings: StudyConfig) -> None:
        self.settings = settings
        self.datasets, self.benchmarks = dict(DATASETS), load_benchmarks()
        self.part_directories = {
            resolve_name("sources", name, DATASETS): find_parts(directory)
            for name, directory in settings.sources.items()
        }
        if settings.images:
            self.add_user_dataset(settings.images)
            self.add_user_benchmarks()
        elif settings.unknown:
            raise StudyError("`unknown` requires `images`, the directory of the known classes.")
        for name, parts in self.part_directories.items():
            self.datasets[name] = replace(self.datasets[name], parts=tuple(parts))

    def add_user_dataset(self, directory: Path) -> None:
        size = self.settings.size
        self.part_directories[USER_IMAGES] = parts = find_parts(directory)
        training_directory = next(iter(parts.values()))
        self.user_classes = list_class_names(training_directory)
        if len(self.user_classes) < (2 if self.settings.unknown else 3):
            raise StudyError(
                f"{training_directory} has {len(self.user_classes)} subdirectories with images. "
                "At least 2 classes are required with unknown images (--unknown), and 3 without."
            )
        image_count = sum(1 for _ in iter_image_files(training_directory))
        if image_count * size**2 * 3 > MAX_TRAINING_BYTES:
            raise StudyError(
                f"size: {image_count:,} images of {size} px exceed {MAX_TRAINING_BYTES >> 30} GiB, "
                "and training holds them all in memory. Choose a smaller size."
            )
        label = directory.resolve().name
        self.datasets[USER_IMAGES] = Dataset(label, None, Preprocessing(size=size), image_count)

    def add_user_benchmarks(self) -> None:
        dataset = self.datasets[USER_IMAGES]
        fields: dict[str, Any] = {
            "label": dataset.label,
            "dataset": USER_IMAGES,
            "in_papers": False,
            "published_methods": ("SoftMax", "OpenMax", "SLCPL"),
            "recipe": {"mirror": self.settings.mirror},
        }
        self.benchmarks[USER_ALL_CLASSES] = Benchmark(**fields)
        fields |= {"tables": (1, 2), "openness": "macro_f1"}
        if unknown_directory := self.settings.unknown:
            find_parts(unknown_directory)  # raises if the directory is missing
            self.part_directories[USER_UNKNOWN_DATASET] = {"all": unknown_directory}
            self.datasets[USER_UNKNOWN_DATASET] = Dataset("Unknown", None, dataset.preprocessing)
            fields |= {"unknown_from": USER_UNKNOWN_DATASET, "model_benchmark": USER_ALL_CLASSES}
            fields["trials"] = 3
        else:
            fields["trials"] = min(5, len(self.user_classes))
        self.benchmarks[USER_IMAGES] = Benchmark(**fields)

    def select_benchmarks(self) -> list[str]:
        """Return the configured benchmarks and their companions, in catalog order."""
        names = self.settings.benchmarks or ([USER_IMAGES] if self.settings.images else ["all"])
        if names == ["all"]:
            names = [name for name, benchmark in self.benchmarks.items() if benchmark.in_papers]
        valid_names = self.benchmarks.keys() - {USER_ALL_CLASSES}
        names = [resolve_name("benchmarks", name, valid_names) for name in names]
        names += filter(None, [self.benchmarks[name].companion for name in names])
        return [name for name in self.benchmarks if name in names]

    def get_model_benchmark(self, benchmark: str) -> str:
        """Return the benchmark under whose name the models of `benchmark` are stored."""
        return self.benchmarks[benchmark].model_benchmark or benchmark

    def build_split_specs(
        self, name: str, trial: int, seed: int
    ) -> tuple[KnownSplitSpec, list[UnknownSplitSpec]]:
        benchmark = self.benchmarks[name]
        dataset, parts = benchmark.dataset, self.datasets[benchmark.dataset].parts
        if parts == ("test",):
            raise StudyError(f"{name} trains on {dataset}, but its directory has only a test part.")
        if self.settings.tune:
            parts = parts[:1]
        classes = get_published_split(benchmark, self.settings.splits, trial)
        if name == USER_IMAGES and not benchmark.unknown_from:
            held_out = self.user_classes[trial % benchmark.trials :: benchmark.trials]
            classes = {"known": [name for name in self.user_classes if name not in held_out]}
        known = KnownSplitSpec(
            classes=classes.get("known", benchmark.known),
            train=[f"{dataset}-{part}" for part in (parts if benchmark.pooled else parts[:1])],
            test=f"{dataset}-test" if "test" in parts and not benchmark.pooled else None,
            validation=0.25 if benchmark.pooled else 0.05,
            seed=seed,
        )
        unknown = [
            UnknownSplitSpec(part=outlier, dataset=self.get_test_dataset(outlier))
            for outlier in benchmark.outliers
        ]
        if not unknown:
            source = benchmark.unknown_from and self.get_test_dataset(benchmark.unknown_from)
            unknown_classes = classes.get("unknown", benchmark.unknown)
            unknown.append(UnknownSplitSpec(dataset=source, classes=unknown_classes))
        unknown += [
            UnknownSplitSpec(part=overlay, dataset=f"{overlay}-{OVERLAY_PART}")
            for overlay in benchmark.overlays
        ]
        return known, unknown

    def get_test_dataset(self, dataset: str) -> str:
        """Return the prepared dataset to test on. With `tune`, that is the training part."""
        return f"{dataset}-{self.datasets[dataset].parts[0 if self.settings.tune else -1]}"

    def locate_dataset(self, prepared_name: str) -> DatasetLocation:
        """Return the source of a prepared dataset, whose name is `DATASET-PART`."""
        dataset, part = prepared_name.rsplit("-", 1)
        if part == OVERLAY_PART:
            part = self.datasets[dataset].parts[-1]
        return DatasetLocation(
            dataset=dataset,
            part=part,
            directory=self.part_directories.get(dataset, {}).get(part),
            is_unknown_only=all(x.dataset != dataset for x in self.benchmarks.values()),
        )
