"""The registry of the trainings and methods that rule files declare, and of their variants."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import create_model
from snakemake.io import flag, get_flag_value

from osrbench.code.inspection import SourceIndex
from osrbench.code.loader import resolve_reference
from osrbench.config.recipes import Recipe
from osrbench.config.validation import StrictModel, resolve_name, validate_model
from osrbench.errors import StudyError, make_unknown_name_error
from osrbench.storage.paths import Paths

STANDARD_INPUTS = ("split", "datasets", "backbone", "synthetic", "initial")  # of a training rule


def make_model_output(paths: Paths, training: str) -> str:
    """Return the output pattern of a training rule. It also matches the training's variants."""
    wildcard = rf"{{training,{re.escape(training)}(?:\+[^/]+)?}}"
    return flag(paths.model.replace("{training}", wildcard), "training", training)


def make_predictions_output(paths: Paths, method: str) -> str:
    wildcard = f"{{method,{re.escape(method)}}}"
    return flag(paths.predictions.replace("{method}", wildcard), "method", method)


@dataclass(frozen=True)
class TrainingRule:
    """The declaration of a training rule, with a variant's overrides."""

    reference: str
    cost: float  # the time per image, relative to SoftMax on classifier32
    has_classifier: bool  # if false, it uses only the recipe's length
    synthetic: str | None  # the path pattern of its synthetic images
    initial: str | None  # the path pattern of its initial weights
    rule: Any  # the Snakemake rule
    settings: dict[str, Any] = field(default_factory=dict)
    recipe_overrides: dict[str, Any] = field(default_factory=dict)

    def get_declared_inputs(self, wildcards: Mapping[str, Any]) -> dict[str, Any]:
        """Return the paths of the rule's named inputs, without `STANDARD_INPUTS`."""
        if len(self.rule.input) == len(self.rule.input.keys() & STANDARD_INPUTS):
            return {}
        inputs = self.rule.expand_input({name: str(x) for name, x in wildcards.items()})[0]
        return {
            name: str(paths) if isinstance(paths, str) else list(map(str, paths))
            for name, paths in inputs.items()
            if name not in STANDARD_INPUTS
        }


@dataclass(frozen=True)
class Method:
    name: str
    label: str
    training: str | None  # None if a user's rule writes the predictions
    scorer: str | None
    published: str | None = None  # the name of its row in the papers
    departure: str | None = None  # why its results are not comparable to that row
    on_request: bool = False  # if true, it runs only when `methods` selects it
    note: str | None = None  # shown below each table that has its row
    replaceable: bool = False  # if true, a later method or variant may take its name
    settings: dict[str, Any] = field(default_factory=dict)  # of the scorer
    inputs: Mapping[str, Any] = field(default_factory=dict)  # the scorer's path patterns, by name

    def get_declared_inputs(self, wildcards: Mapping[str, Any]) -> dict[str, Any]:
        values = {"method": self.name, **{name: wildcards[name] for name in ("benchmark", "trial")}}

        def format_path(pattern: Any) -> str:
            try:
                return str(pattern).format(**values)
            except (KeyError, IndexError, ValueError):
                raise StudyError(
                    f"The input {pattern!r} of method '{self.name}' may use only the wildcards "
                    "{method}, {benchmark} and {trial}."
                ) from None

        return {
            name: list(map(format_path, x)) if isinstance(x, list | tuple) else format_path(x)
            for name, x in self.inputs.items()
        }


class MethodRegistry:
    def __init__(self, sources: SourceIndex) -> None:
        self.sources = sources
        self.methods: dict[str, Method] = {}
        self.trainings: dict[str, TrainingRule] = {}

    def register_method(
        self,
        name: str,
        *,
        training: str | None = None,
        scorer: str | None = None,
        label: str | None = None,
        published: str | None = None,
        departure: str | None = None,
        on_request: bool = False,
        note: str | None = None,
        replaceable: bool = False,
        inputs: Mapping[str, Any] | None = None,
    ) -> None:
        """Implement `method(...)`. Without `published` or `on_request`, it runs by default."""
        if bool(training) != bool(scorer):
            raise StudyError(f"Method '{name}' needs both a training and a scorer, or neither.")
        scorer = scorer and resolve_reference(scorer, "scorers")
        if inputs and not (scorer and isinstance(inputs, Mapping)):
            raise StudyError(f"Method '{name}': `inputs` must map names to its scorer's files.")
        method = Method(name, label or name, training, scorer, published, departure, on_request)
        self.add_method(replace(method, note=note, replaceable=replaceable, inputs=inputs or {}))

    def add_method(self, method: Method) -> None:
        if method.name in self.methods and self.methods[method.name].replaceable:
            del self.methods[method.name]
        if method.name in (*self.methods, "all", "own"):
            raise StudyError(f"The method name '{method.name}' is already in use.")
        if not method.name.strip(". ") or set(method.name) & set("/\\{},"):
            raise StudyError(f"Invalid method name '{method.name}': remove / \\ {{ }} and ,")
        self.methods[method.name] = method

    def get_method(self, name: str, config_key: str = "methods") -> Method:
        return self.methods[resolve_name(config_key, name, self.methods)]

    def register_trainings(self, rules: Iterable[Any]) -> None:
        """Register each Snakemake rule whose output is `model(...)`."""
        for rule in rules:
            training = rule.output and get_flag_value(rule.output[0], "training")
            if training and rule.params.get("training"):
                self.trainings[training] = TrainingRule(
                    reference=rule.params.training,
                    cost=rule.params.cost,
                    has_classifier=rule.params.classifier,
                    synthetic=rule.input.get("synthetic"),
                    initial=rule.input.get("initial"),
                    rule=rule,
                )
        for method in self.methods.values():
            if method.training and method.training not in self.trainings:
                kind = f"The training of method '{method.name}'"
                raise make_unknown_name_error(kind, method.training, self.trainings)

    def register_variant(self, name: str, overrides: dict[str, Any]) -> None:
        """Assign each override to the first of the training, scorer and recipe that declares it."""
        config_key, overrides = f"variants.{name}", dict(overrides)
        if "method" not in overrides:
            raise StudyError(f"{config_key} needs the key 'method', the name of its base method.")
        base = self.get_method(str(overrides.pop("method")), f"{config_key}.method")
        if not (base.training and base.scorer):
            raise StudyError(
                f"{config_key}: '{base.name}' has its own Snakemake rule, and so has no settings."
            )
        label = str(overrides.pop("label", name))
        rule = self.trainings[base.training]
        training_defaults = self.sources.get_declared_settings(rule.reference)
        training_defaults.pop("needs_images", None)
        scorer_defaults = self.sources.get_declared_settings(base.scorer)
        valid_keys = {*training_defaults, *scorer_defaults, *Recipe.model_fields, "recipe"}
        for key in overrides:
            if key not in valid_keys:
                raise make_unknown_name_error(config_key, key, valid_keys)
        training_settings = pop_settings(overrides, training_defaults, config_key)
        scorer_settings = base.settings | pop_settings(overrides, scorer_defaults, config_key)
        if overrides and rule.initial:
            raise StudyError(
                f"{config_key}: '{base.name}' starts from a model under the study's recipe, so a "
                f"variant cannot change {', '.join(overrides)}."
            )

        training = base.training
        if training_settings or overrides:
            training = f"{training}+{name}"
            self.trainings[training] = replace(
                rule,
                settings=rule.settings | training_settings,
                recipe_overrides=rule.recipe_overrides | overrides,
            )
        self.add_method(
            Method(name, label, training, base.scorer, settings=scorer_settings, inputs=base.inputs)
        )


def pop_settings(
    overrides: dict[str, Any], defaults: dict[str, Any], config_key: str
) -> dict[str, Any]:
    """Remove the keys of `defaults` from `overrides`, and return them in their defaults' types."""
    values = {key: overrides.pop(key) for key in defaults if key in overrides}
    fields: dict[str, Any] = {
        key: (Any if defaults[key] is None else type(defaults[key]), ...) for key in values
    }
    schema = create_model("Settings", __base__=StrictModel, **fields)
    return validate_model(schema, values, config_key).model_dump()
