"""The input and params functions of the compute rules.

Three params describe a step's job. `settings` and `code`, the references that the step loads, are
part of its key. `context` holds the step's other arguments, such as paths and hardware.
"""

import re
from collections.abc import Callable
from typing import Any

from osrbench.config.recipes import Recipe
from osrbench.plan.catalog import USER_ALL_CLASSES, USER_IMAGES, is_overlay
from osrbench.plan.context import StudyContext
from osrbench.plan.manifest import build_manifest
from osrbench.plan.study import StudyPlan, deduplicate
from osrbench.storage.jobs import DECLARED_INPUT_PREFIX

Wildcards = Any

BASE_SCORER = "osrbench.scorers:Scorer"
OVERLAY_IMAGE_COUNT, OVERLAY_IMAGE_SIZE = 1000, 32


def prefix_declared_inputs(inputs: dict[str, Any]) -> dict[str, Any]:
    return {DECLARED_INPUT_PREFIX + name: paths for name, paths in inputs.items()}


class JobFunctions:
    def __init__(
        self, context: StudyContext, get_plan: Callable[[], StudyPlan], hardware: dict[str, Any]
    ) -> None:
        """The rules are declared before the plan exists, so `get_plan` is called on each use."""
        self.context, self.get_plan, self.hardware = context, get_plan, hardware
        self.paths, self.catalog = context.paths, context.catalog

    def get_recipe(self, wildcards: Wildcards) -> Recipe:
        return self.get_plan().get_recipe(wildcards.training, wildcards.benchmark)

    def get_dataset_inputs(self, wildcards: Wildcards) -> list[str]:
        """Return the split's prepared datasets, or their features for a frozen recipe."""
        side = wildcards.get("side", "train")
        names = self.get_plan().list_datasets(wildcards.benchmark, int(wildcards.trial), side)
        if wildcards.get("training") and (recipe := self.get_recipe(wildcards)).frozen:
            backbone = recipe.pretrained
            return [self.paths.features.format(backbone=backbone, dataset=name) for name in names]
        return [self.paths.images.format(dataset=name) for name in names]

    def get_backbone_inputs(self, wildcards: Wildcards) -> list[str]:
        """Return the pretrained weights to fine-tune, if any."""
        recipe = self.get_recipe(wildcards)
        is_fine_tuned = recipe.pretrained and not recipe.frozen
        return [self.paths.backbone.format(backbone=recipe.pretrained)] if is_fine_tuned else []

    def get_backbone_settings(self, wildcards: Wildcards) -> dict[str, Any]:
        return {"name": wildcards.backbone}

    def get_prepare_settings(self, wildcards: Wildcards) -> dict[str, Any]:
        location = self.catalog.locate_dataset(wildcards.dataset)
        preprocessing = self.catalog.datasets[location.dataset].preprocessing
        if is_overlay(wildcards.dataset):
            preprocessing = preprocessing.model_copy(update={"size": OVERLAY_IMAGE_SIZE})
        return {
            "preprocessing": preprocessing.model_dump(exclude_defaults=True),
            "sample": OVERLAY_IMAGE_COUNT if is_overlay(wildcards.dataset) else None,
        }

    def get_prepare_context(self, wildcards: Wildcards) -> dict[str, Any]:
        """The job key includes the content hash of the files at this location, not the path."""
        location = self.catalog.locate_dataset(wildcards.dataset)
        return {"location": location, "data_dir": self.context.settings.data_dir}

    def get_split_settings(self, wildcards: Wildcards) -> dict[str, Any]:
        known, unknown = self.get_plan().get_split_specs(wildcards.benchmark, int(wildcards.trial))
        settings: dict[str, Any] = {"known": known.model_dump(exclude_defaults=True)}
        if wildcards.side == "test":
            settings["unknown"] = [spec.model_dump(exclude_defaults=True) for spec in unknown]
        return settings

    def get_seed_settings(self, wildcards: Wildcards) -> dict[str, Any]:
        return {"seed": self.get_plan().get_seed(int(wildcards.trial))}

    def get_train_settings(self, wildcards: Wildcards) -> dict[str, Any]:
        rule = self.get_plan().trainings[wildcards.training]
        base_name, _, _ = wildcards.training.partition("+")  # a variant's name follows the +
        benchmark = self.catalog.benchmarks[wildcards.benchmark]
        return {
            "training": rule.reference,
            "settings": benchmark.training_settings.get(base_name, {}) | rule.settings,
            "recipe": self.get_recipe(wildcards).model_dump(exclude_defaults=True),
            **self.get_seed_settings(wildcards),
        }

    def get_train_code(self, wildcards: Wildcards) -> list[str]:
        rule = self.get_plan().trainings[wildcards.training]
        if rule.has_classifier:
            return [rule.reference, self.get_recipe(wildcards).network]
        return [rule.reference]

    def get_train_context(self, wildcards: Wildcards) -> dict[str, Any]:
        name = f"{wildcards.training} on {wildcards.benchmark}, trial {wildcards.trial}"
        return {"name": name, "hardware": self.hardware}

    def get_embed_inputs(self, wildcards: Wildcards) -> dict[str, Any]:
        plan = self.get_plan()
        rule, model_wildcards = (
            plan.trainings[wildcards.training],
            plan.get_model_wildcards(wildcards),
        )
        inputs = {"model": self.paths.model.format(**model_wildcards)}
        if rule.synthetic and wildcards.side == "train":
            inputs["synthetic"] = rule.synthetic.format(**wildcards)
        return inputs | prefix_declared_inputs(rule.get_declared_inputs(model_wildcards))

    def get_scored_method_pattern(self) -> str:
        """Return a wildcard constraint that matches the methods with a scorer."""
        methods = self.get_plan().methods.values()
        return "|".join(re.escape(method.name) for method in methods if method.scorer)

    def get_score_inputs(self, wildcards: Wildcards) -> dict[str, str]:
        """Include the outputs on the training images only if the scorer overrides `fit`."""
        plan = self.get_plan()
        method = plan.methods[wildcards.method]
        test_wildcards = {"training": method.training, **wildcards}
        inputs = {"outputs": self.paths.outputs.format(**test_wildcards, side="test")}
        if method.scorer and self.context.sources.is_overridden(method.scorer, BASE_SCORER, "fit"):
            model_wildcards = plan.get_model_wildcards(test_wildcards)
            inputs["training_outputs"] = self.paths.outputs.format(**model_wildcards, side="train")
        return inputs | prefix_declared_inputs(method.get_declared_inputs(wildcards))

    def get_score_settings(self, wildcards: Wildcards) -> dict[str, Any]:
        method = self.get_plan().methods[wildcards.method]
        return {"scorer": method.scorer, "settings": method.settings}

    def get_score_code(self, wildcards: Wildcards) -> list[str | None]:
        return [self.get_plan().methods[wildcards.method].scorer]

    def get_measure_settings(self, wildcards: Wildcards) -> dict[str, Any]:
        benchmark = self.catalog.benchmarks[wildcards.benchmark]
        counts = list(benchmark.unknown_counts) if benchmark.openness else None
        return {"accept": self.context.settings.accept, "unknown_counts": counts}

    def get_tables_settings(self, wildcards: Wildcards) -> dict[str, Any]:
        return {"manifest_hash": build_manifest(self.get_plan()).compute_hash()}

    def list_data_files(self) -> list[str]:
        """Return all prepared datasets and pretrained weights of the study."""
        plan = self.get_plan()
        trials = deduplicate((cell.benchmark, cell.trial) for cell in plan.cells)
        names = deduplicate(name for trial in trials for name in plan.list_datasets(*trial, "test"))
        recipes = (plan.get_recipe(model.training, model.benchmark) for model in plan.models)
        backbones = deduplicate(recipe.pretrained for recipe in recipes if recipe.pretrained)
        weights = [self.paths.backbone.format(backbone=name) for name in backbones]
        return [self.paths.images.format(dataset=name) for name in names] + weights

    def list_cell_files(self, pattern: str) -> list[str]:
        return [pattern.format(**cell._asdict()) for cell in self.get_plan().cells]

    def list_table_files(self) -> list[str]:
        benchmarks = (self.catalog.benchmarks[name] for name in self.context.benchmark_names)
        numbers = sorted({number for benchmark in benchmarks for number in benchmark.tables})
        names = [f"table{number}.{suffix}" for number in numbers for suffix in ("md", "csv", "tex")]
        return [str(self.paths.tables / name) for name in names]

    def list_exportable_models(self) -> list[str]:
        """Return the models of all the user's classes, which only `osrbench export` trains."""
        return [
            self.paths.model.format(training=training, benchmark=USER_ALL_CLASSES, trial=trial)
            for training, benchmark, trial in self.get_plan().models
            if benchmark == USER_IMAGES
        ]
