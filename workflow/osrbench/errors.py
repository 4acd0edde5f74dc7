"""User errors, which are shown as a message without a traceback."""

import difflib
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class StudyError(Exception):
    """An error that the user can fix. The message names its cause."""


def make_unknown_name_error(kind: str, name: str, valid_names: Iterable[str]) -> StudyError:
    """Return an error that lists `valid_names` and suggests the closest match to `name`."""
    names = sorted(valid_names)
    matches = difflib.get_close_matches(name, names, n=1)
    hint = f" Did you mean '{matches[0]}'?" if matches else ""
    return StudyError(f"{kind}: '{name}' is not known.{hint} Choose from: {', '.join(names)}.")


@contextmanager
def exit_on_user_error() -> Iterator[None]:
    try:
        yield
    except (StudyError, OSError) as error:
        sys.exit(f"Error: {error}")
