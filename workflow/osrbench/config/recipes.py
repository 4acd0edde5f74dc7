"""Recipes: the network, optimizer, schedule and augmentation of a training stage."""

import math
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from osrbench.config.validation import StrictModel, resolve_name, validate_model
from osrbench.errors import StudyError

PAPER_EPOCHS = 100
AUGMENTATION_KEYS = {"shift", "mirror", "cutout", "warp", "color"}
LR_MILESTONES = (0.3, 0.6, 0.9)  # fractions of the steps at which the schedule `steps` decays


class Recipe(StrictModel):
    """The hyperparameters of one stage. `docs/recipes.md` describes each field."""

    network: str = "classifier32"
    dropout: float = Field(0, ge=0, lt=1)
    normalize: bool = False
    pretrained: str | None = Field(None, pattern=r"^[\w.-]+$")  # a timm model; overrides `network`
    frozen: bool = False

    epochs: PositiveFloat
    min_steps: NonNegativeInt = 0
    max_steps: PositiveInt | None = None
    batch: int = Field(ge=2)

    optimizer: Literal["sgd", "adam", "muon"]
    lr: PositiveFloat
    filter_lr: PositiveFloat = 0.12
    momentum: float = Field(0.9, ge=0, lt=1)
    nesterov: bool = False
    weight_decay: NonNegativeFloat = 0
    schedule: Literal["constant", "steps", "linear"] = "constant"
    warmup: float = Field(0, ge=0, lt=1)

    shift: NonNegativeInt = 0
    mirror: bool = False
    cutout: NonNegativeInt = 0
    warp: float = Field(0, ge=0, lt=1)
    color: float = Field(0, ge=0, le=1)

    published: bool = False  # if true, CGDL and OSRCI's GAN use their papers' hyperparameters

    @model_validator(mode="after")
    def validate_pretraining(self) -> "Recipe":
        if self.frozen and not self.pretrained:
            raise StudyError("frozen=true requires `pretrained`, the name of a timm model.")
        if self.pretrained and not self.frozen and self.optimizer == "muon":
            raise StudyError(
                f"optimizer='muon' rescales the weights of pretrained={self.pretrained!r}. "
                "Use `recipe: finetune`."
            )
        return self

    def count_batches(self, image_count: int) -> int:
        """Return the batches per epoch. A last batch of size 1 is dropped for batch norm."""
        return math.ceil((image_count - 1) / self.batch)

    def count_steps(self, image_count: int) -> int:
        step_count = max(math.ceil(self.epochs * self.count_batches(image_count)), self.min_steps)
        return min(step_count, self.max_steps or step_count)

    def get_lr_factor(self, progress: float) -> float:
        """Return the learning rate multiplier after the fraction `progress` of the steps."""
        if self.schedule == "steps":
            return 0.1 ** sum(progress >= milestone for milestone in LR_MILESTONES)
        return 1 - progress if self.schedule == "linear" else 1.0

    def beside(self, *, epochs: float, **settings: Any) -> "Recipe":
        """Return a recipe for an auxiliary stage, with the fields in `settings`.

        `epochs` is scaled by `self.epochs / 100`, and `max_steps` is inherited.
        """
        scaled_epochs = epochs * self.epochs / PAPER_EPOCHS
        return Recipe(epochs=scaled_epochs, max_steps=self.max_steps, **settings)

    def strip_classifier_settings(self) -> "Recipe":
        """Keep only `epochs`, `max_steps` and `published`, for a training without a classifier."""
        placeholders = {"batch": 2, "optimizer": "sgd", "lr": 1}
        return self.beside(epochs=PAPER_EPOCHS, published=self.published, **placeholders)


class RecipeFile:
    """A recipe's YAML file. Its key `datasets` holds overrides by dataset name."""

    def __init__(self, name: str, directories: list[Path]) -> None:
        """A file in a later directory takes precedence over one of the same name."""
        paths = {
            path.stem: path
            for directory in directories
            for path in sorted(directory.glob("*.yaml"))
        }
        self.name = resolve_name("recipe", name, paths)
        self.path = paths[self.name]
        try:
            self.values = dict(yaml.safe_load(self.path.read_bytes()))
        except (yaml.YAMLError, TypeError, ValueError) as error:
            raise StudyError(f"{self.path} is not a YAML mapping: {error}") from error
        self.dataset_overrides: dict[str, dict[str, Any]] = self.values.pop("datasets", {})

    def build_recipe(self, dataset: str, overrides: dict[str, Any]) -> Recipe:
        if "epochs" in overrides:
            overrides = {"min_steps": 0, **overrides}
        values = {**self.values, **self.dataset_overrides.get(dataset, {}), **overrides}
        return validate_model(Recipe, values, f"recipe '{self.name}'")
