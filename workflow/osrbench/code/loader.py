"""Imports the object that a reference names."""

import importlib
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from osrbench.code import PACKAGE, is_builtin
from osrbench.code.fingerprints import read_versions
from osrbench.errors import StudyError, make_unknown_name_error


def add_search_paths(directories: Iterable[Path]) -> None:
    """Append `directories` to `sys.path`, so that installed modules take precedence."""
    sys.path += [path for d in directories if (path := str(d.absolute())) not in sys.path]


def resolve_reference(name: str, subpackage: str) -> str:
    """Expand a short name: `max_logit` is `osrbench.scorers.max_logit:MaxLogit`."""
    if ":" in name:
        return name
    names = [path.stem for path in (PACKAGE / subpackage).glob("[a-z]*.py")]
    if name not in names:
        raise make_unknown_name_error(subpackage, name, names)
    return f"osrbench.{subpackage}.{name}:{name.title().replace('_', '')}"


def reject_obsolete_overrides(user_class: type) -> None:
    """Raise if the class overrides a built-in method by an old name, which is never called."""
    for base in (base for base in user_class.__mro__ if is_builtin(base.__module__)):
        renames = read_versions()["renamed_methods"].get(base.__name__, {})
        for old_name, name in renames.items():
            is_overridden = not is_builtin(getattr(user_class, name).__module__)
            if callable(getattr(user_class, old_name, None)) and not is_overridden:
                raise StudyError(
                    f"{user_class.__name__} defines `{old_name}`, but that method of "
                    f"{base.__name__} is now named `{name}`. Rename it."
                )


def load_reference(reference: str, settings: Mapping[str, Any] | None = None) -> Any:
    """Return the object or, with `settings`, a subclass that overrides those class attributes."""
    module, name = reference.split(":")
    target = getattr(importlib.import_module(module), name)
    if isinstance(target, type):
        reject_obsolete_overrides(target)
    if missing := [key for key in settings or {} if not hasattr(target, key)]:
        raise StudyError(f"{name} has no setting named {', '.join(map(repr, missing))}.")
    return type(name, (target,), dict(settings)) if settings else target
