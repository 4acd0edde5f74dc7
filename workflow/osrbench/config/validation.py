"""Validation of config values, with error messages that name each invalid key."""

import re
from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from osrbench.errors import StudyError, make_unknown_name_error


class StrictModel(BaseModel):
    """An immutable model that rejects unknown keys and non-finite numbers."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )


def validate_model[Model: BaseModel](model: type[Model], values: Any, source: str) -> Model:
    """Return `values` as a `model`. Error messages name `source` as the origin of the values."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        messages = []
        for details in error.errors():
            key = ".".join(map(str, details["loc"]))
            if details["type"] == "extra_forbidden":
                unknown_key = make_unknown_name_error(f"{source} key", key, model.model_fields)
                messages.append(str(unknown_key))
            else:
                constraint = details["msg"].removeprefix("Value error, ")
                messages.append(f"{source} key '{key}': {constraint}, not {details['input']!r}.")
        raise StudyError("\n".join(messages)) from None


def normalize_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold().replace("+", "plus"))


def resolve_name(kind: str, name: str, valid_names: Iterable[str]) -> str:
    """Match `name` regardless of case and punctuation: `CIFAR+10` resolves to `cifar-plus10`."""
    candidates = list(valid_names)
    if name in candidates:
        return name
    for candidate in candidates:
        if normalize_name(candidate) == normalize_name(name):
            return candidate
    raise make_unknown_name_error(kind, name.casefold(), candidates)
