"""The schema of a study's config file."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, PositiveInt

from osrbench.config.validation import StrictModel, validate_model
from osrbench.files import hash_json

PROTOCOL_SETTINGS = ("splits", "tune", "seed", "recipe", "epochs")  # stated in table captions


def split_comma_list(value: Any) -> Any:
    """Split a command-line value such as `methods=slcpl,gcpl`, which is parsed as one string."""
    if isinstance(value, str):
        return [name.strip() for name in value.split(",") if name.strip()]
    return value


def validate_study_name(name: str) -> str:
    if not name.strip(". ") or set(name) & set("/\\{}") or name == "reference":
        raise ValueError("expected a directory name without / \\ { }, other than 'reference'")
    try:
        os.fsencode(name)
    except UnicodeEncodeError as error:
        raise ValueError(f"expected {error.encoding}, as the locale is not UTF-8") from None
    return name


def normalize_choice(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


NameList = Annotated[list[str], Field(min_length=1), BeforeValidator(split_comma_list)]
# YAML parses a directory name such as 2024 as a number.
DirectoryPath = Annotated[Path, BeforeValidator(str), AfterValidator(Path.expanduser)]


class StudyConfig(StrictModel):
    """`docs/config.md` describes each field."""

    study: Annotated[str, AfterValidator(validate_study_name)] = "paper"
    data_dir: DirectoryPath = Path("data")
    sources: dict[str, DirectoryPath] = Field(default_factory=dict)

    images: DirectoryPath | None = None
    unknown: DirectoryPath | None = None
    size: int = Field(default=32, ge=8, le=512)
    mirror: bool = False

    benchmarks: NameList | None = None
    methods: NameList | None = None
    variants: dict[str, dict[str, Any]] = Field(default_factory=dict)
    trials: Annotated[int, Field(ge=1, le=1000)] | None = None
    first_trial: NonNegativeInt = 0
    splits: Annotated[Literal["arpl", "neal", "random"], BeforeValidator(normalize_choice)] = "arpl"
    tune: bool = False
    seed: NonNegativeInt = 0
    recipe: str = "paper"
    epochs: PositiveInt | None = None
    accept: float = Field(default=0.95, gt=0, lt=1)

    device: Annotated[Literal["auto", "cpu", "cuda"], BeforeValidator(normalize_choice)] = "auto"
    jobs_per_gpu: PositiveInt = 1

    def hash_protocol(self) -> str:
        return hash_json([str(getattr(self, name)).casefold() for name in PROTOCOL_SETTINGS])


def parse_study_config(config: dict[str, Any]) -> StudyConfig:
    """Validate Snakemake's `config`. A key whose value is null takes its default."""
    values = {key: value for key, value in config.items() if value is not None}
    return validate_model(StudyConfig, values, "config")
