"""The plan of a study: its cells, with each one's splits and recipe."""

import importlib.util
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from osrbench.code.loader import resolve_reference
from osrbench.config.recipes import Recipe
from osrbench.data.splits import KnownSplitSpec, UnknownSplitSpec
from osrbench.errors import StudyError
from osrbench.plan.context import StudyContext
from osrbench.plan.registry import Method, MethodRegistry, TrainingRule


class Cell(NamedTuple):
    method: str
    benchmark: str
    trial: int


class PlannedModel(NamedTuple):
    training: str
    benchmark: str
    trial: int


@dataclass(frozen=True, eq=False)
class StudyPlan:
    """An immutable plan, from `build_study_plan`."""

    context: StudyContext
    methods: Mapping[str, Method]  # all declared methods and variants, in row order
    trainings: Mapping[str, TrainingRule]
    cells: tuple[Cell, ...]

    @cached_property
    def method_names(self) -> tuple[str, ...]:
        """The methods that have a cell, in row order."""
        used_names = {cell.method for cell in self.cells}
        return tuple(name for name in self.methods if name in used_names)

    @cached_property
    def models(self) -> tuple[PlannedModel, ...]:
        """The distinct models that the cells score."""
        models = (
            PlannedModel(training, self.context.catalog.get_model_benchmark(benchmark), trial)
            for method, benchmark, trial in self.cells
            if (training := self.methods[method].training)
        )
        return tuple(deduplicate(models))

    def list_methods(self, benchmark: str) -> list[Method]:
        names = deduplicate(cell.method for cell in self.cells if cell.benchmark == benchmark)
        return [self.methods[name] for name in names]

    def get_seed(self, trial: int) -> int:
        return int(np.random.SeedSequence([self.context.settings.seed, trial]).generate_state(1)[0])

    @cache  # noqa: B019 (the plan lives as long as its process)
    def get_recipe(self, training: str, benchmark_name: str) -> Recipe:
        """Return the recipe, with the overrides of the config, the benchmark and the variant."""
        settings, rule = self.context.settings, self.trainings[training]
        benchmark = self.context.catalog.benchmarks[benchmark_name]
        overrides: dict[str, Any] = {"epochs": settings.epochs} if settings.epochs else {}
        overrides |= benchmark.recipe | rule.recipe_overrides
        recipe_file = self.context.get_recipe_file(str(overrides.pop("recipe", settings.recipe)))
        recipe = recipe_file.build_recipe(benchmark.dataset, overrides)
        if not rule.has_classifier:
            recipe = recipe.strip_classifier_settings()
        return recipe.model_copy(update={"network": resolve_reference(recipe.network, "networks")})

    @cache  # noqa: B019
    def get_split_specs(
        self, benchmark: str, trial: int
    ) -> tuple[KnownSplitSpec, list[UnknownSplitSpec]]:
        return self.context.catalog.build_split_specs(benchmark, trial, self.get_seed(trial))

    def get_model_wildcards(self, wildcards: Mapping[str, Any]) -> dict[str, Any]:
        """Return `wildcards` with the benchmark under whose name the model is stored."""
        benchmark = self.context.catalog.get_model_benchmark(wildcards["benchmark"])
        return {**wildcards, "benchmark": benchmark}

    def list_datasets(self, benchmark: str, trial: int, side: str) -> list[str]:
        """Return the prepared datasets that a split reads. `side` is "train" or "test"."""
        known, unknown = self.get_split_specs(benchmark, trial)
        test_datasets = [known.test, *(spec.dataset for spec in unknown)] if side == "test" else []
        return deduplicate([*known.train, *filter(None, test_datasets)])

    def list_figure_names(self) -> list[str]:
        """Return the figures that have a rule. The rule `tables` writes the openness plots."""
        names = []
        for name in deduplicate(cell.benchmark for cell in self.cells):
            benchmark = self.context.catalog.benchmarks[name]
            if benchmark.features:
                kinds = [benchmark.features, "centre"] + ["maps"] * (benchmark.features == "plane")
            else:
                kinds = ["curves", "scores", "fooled"] + ["sweeps"] * benchmark.sweeps
            names += [f"{kind}-{name}" for kind in kinds]
        for model in self.models:
            if synthetic_pattern := self.trainings[model.training].synthetic:
                names.append(f"samples-{synthetic_pattern.split('/')[-3]}-{model.benchmark}")
        return deduplicate(names)


def deduplicate[Item](items: Iterable[Item]) -> list[Item]:
    """Remove duplicates, and keep the order of first occurrence."""
    return list(dict.fromkeys(items))


def list_trials(context: StudyContext, benchmark: str) -> range:
    count = context.settings.trials or context.catalog.benchmarks[benchmark].trials
    return range(context.settings.first_trial, context.settings.first_trial + count)


def select_methods(context: StudyContext, registry: MethodRegistry, name: str) -> list[str]:
    """Return the methods to run on the benchmark `name`, in row order. Variants always run."""
    settings, benchmark, methods = (
        context.settings,
        context.catalog.benchmarks[name],
        registry.methods,
    )
    user_methods = {x.name for x in methods.values() if not (x.published or x.on_request)}
    published = {x.name for x in methods.values() if x.published in benchmark.published_methods}
    defaults = user_methods | published | set(benchmark.control_methods)
    groups = {"all": set(methods), "own": user_methods}
    selected = set(settings.variants) if settings.methods else defaults
    for entry in settings.methods or []:
        is_group = entry.lower() in groups
        selected |= groups[entry.lower()] if is_group else {registry.get_method(entry).name}
    if benchmark.features:  # its figures have one panel per method
        selected &= defaults
    return [method for method in methods if method in selected]


def validate_cell(plan: StudyPlan, cell: Cell) -> None:
    """Raise for every error in `cell` that can be detected before its jobs run."""
    plan.get_split_specs(cell.benchmark, cell.trial)
    method, sources = plan.methods[cell.method], plan.context.sources
    if not (method.training and method.scorer):
        return
    sources.validate_reference(method.scorer)
    method.get_declared_inputs(cell._asdict())
    rule, recipe = plan.trainings[method.training], plan.get_recipe(method.training, cell.benchmark)
    sources.validate_reference(rule.reference)
    sources.validate_reference(recipe.network)
    if recipe.pretrained and not importlib.util.find_spec("timm"):
        raise StudyError(
            f"pretrained={recipe.pretrained!r} requires timm. Install osrbench with [pretrained]."
        )
    if recipe.frozen and (
        rule.synthetic or sources.is_attribute_true(rule.reference, "needs_images")
    ):
        raise StudyError(
            f"methods: '{cell.method}' needs images, but a frozen recipe provides only features."
        )


def build_study_plan(
    context: StudyContext, registry: MethodRegistry, rules: Iterable[Any]
) -> StudyPlan:
    """Build and validate the plan, after all method files have declared their Snakemake `rules`."""
    registry.register_trainings(rules)
    for name, overrides in context.settings.variants.items():
        registry.register_variant(name, overrides)
    cells = tuple(
        Cell(method, benchmark, trial)
        for benchmark in context.benchmark_names
        for method in select_methods(context, registry, benchmark)
        for trial in list_trials(context, benchmark)
    )
    if not cells:
        raise StudyError(f"methods: none of them applies to benchmarks={context.benchmark_names}.")
    methods, trainings = dict(registry.methods), dict(registry.trainings)
    plan = StudyPlan(context, MappingProxyType(methods), MappingProxyType(trainings), cells)
    for cell in cells:
        validate_cell(plan, cell)
    return plan
