"""Converts between the current and the original references of renamed built-in code."""

import json
import re
from functools import cache
from typing import Any

from osrbench.code.fingerprints import read_versions

QUOTED_REFERENCE_PATTERN = re.compile(r'(?<=")osrbench\.[\w.]+:\w+(?=")')


@cache
def get_current_references() -> dict[str, str]:
    return {original: name for name, original in read_versions()["original_references"].items()}


def replace_references(document: Any, replacements: dict[str, str]) -> Any:
    """Return a copy of a JSON document, with references replaced in both keys and values."""
    text = json.dumps(document)
    return json.loads(QUOTED_REFERENCE_PATTERN.sub(lambda x: replacements.get(x[0], x[0]), text))


def to_original_references(document: Any) -> Any:
    return replace_references(document, read_versions()["original_references"])


def to_current_references(document: Any) -> Any:
    return replace_references(document, get_current_references())
