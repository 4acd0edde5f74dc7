"""Code that is named by a reference, `module:Name`: loading, inspecting and fingerprinting it."""

from pathlib import Path

PACKAGE = Path(__file__).parents[1]


def is_builtin(module_or_reference: str) -> bool:
    return module_or_reference.partition(":")[0].split(".")[0] == PACKAGE.name
