"""Reads predictions files, which have the columns `id,part,true,predicted,score[,rejected]`."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import pandas as pd

from osrbench.data.splits import UNKNOWN_LABEL
from osrbench.errors import StudyError
from osrbench.files import unescape_formula

REQUIRED_COLUMNS = ("true", "predicted", "score")
UNKNOWN = "unknown"
EMPTY_LABEL = -2
BOOLEAN_VALUES = {"1": True, "true": True, "0": False, "false": False}


@dataclass(frozen=True)
class Predictions:
    """One array of shape (N,) per column. `true` and `predicted` index `classes`; unknown is −1."""

    classes: list[str]
    id: np.ndarray | None
    part: np.ndarray
    true: np.ndarray
    predicted: np.ndarray
    score: np.ndarray
    rejected: np.ndarray | None

    def __getitem__(self, rows: np.ndarray) -> "Predictions":
        columns = (getattr(self, field.name) for field in fields(self))
        return Predictions(*(x[rows] if isinstance(x, np.ndarray) else x for x in columns))


class CsvColumns:
    """A CSV file's columns as strings, by lowercase name. Empty rows are dropped."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            table = pd.read_csv(
                path,
                header=None,
                dtype=object,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                encoding="utf-8-sig",
            ).to_numpy()
        except ValueError as error:
            raise StudyError(
                f"{path} is not a comma-separated UTF-8 table with its header in the first line "
                f"({str(error).strip()}). In a spreadsheet, save it as 'CSV UTF-8', with commas "
                "between the columns and decimal points."
            ) from error
        header = [name.strip().lower() for name in table[0]]
        if any(header.count(name) != 1 for name in REQUIRED_COLUMNS):
            raise StudyError(
                f"{path} needs one column each named {', '.join(REQUIRED_COLUMNS)}, separated by "
                f"commas (not semicolons or tabs), but its first line is: {','.join(table[0])}"
            )
        data_rows = np.flatnonzero((table != "").any(axis=1))[1:]
        self.row_numbers = data_rows + 1
        self.columns = {name: table[data_rows, index] for index, name in enumerate(header)}

    def validate_column(self, column: str, is_invalid: np.ndarray, expected: str) -> None:
        """Raise for the first row where `is_invalid` is true."""
        if is_invalid.any():
            index = is_invalid.argmax()
            raise StudyError(
                f"{self.path}, row {self.row_numbers[index]}: {column} is "
                f"'{self.columns[column][index]}', but should be {expected}."
            )

    def parse_column(self, column: str, parse_value: Callable[[str], object]) -> np.ndarray:
        """Call `parse_value` once per distinct string, and return its result for each row."""
        codes, texts = pd.factorize(self.columns[column])
        return np.array([parse_value(unescape_formula(text.strip())) for text in texts])[codes]

    def parse_scores(self) -> np.ndarray:
        try:
            scores = self.columns["score"].astype(np.float64)
        except ValueError:
            scores = pd.to_numeric(self.columns["score"], errors="coerce")
        self.validate_column("score", np.isnan(scores), "a number, with a decimal point")
        return scores


def read_predictions(path: Path) -> Predictions:
    table = CsvColumns(path)
    label_by_class: dict[str, int] = {}

    def parse_label(name: str) -> int:
        if name.casefold() in (UNKNOWN, ""):
            return UNKNOWN_LABEL if name else EMPTY_LABEL
        return label_by_class.setdefault(name, len(label_by_class))

    true = table.parse_column("true", parse_label)
    predicted = table.parse_column("predicted", parse_label)
    table.validate_column("true", true == EMPTY_LABEL, f"a class or '{UNKNOWN}'")
    table.validate_column("predicted", predicted < 0, "a known class, even for a rejected image")

    part, rejected = np.full(len(true), "test"), None
    if "part" in table.columns and len(true):
        part = table.parse_column("part", str.lower)
        is_validation = part == "validation"
        is_outlier = ~is_validation & (part != "test")
        is_invalid_part = np.isin(part, ["", "train"])
        table.validate_column("part", is_invalid_part, "validation, test or an outlier set")
        table.validate_column("true", is_validation & (true < 0), "known in a validation row")
        table.validate_column(
            "part", is_outlier & (true >= 0), "validation or test for a known image"
        )
    if "rejected" in table.columns:
        flags = table.parse_column("rejected", lambda text: BOOLEAN_VALUES.get(text.lower(), -1))
        table.validate_column("rejected", flags < 0, "0 or 1")
        rejected = flags.astype(bool)
    ids, scores = table.columns.get("id"), table.parse_scores()
    return Predictions(list(label_by_class), ids, part, true, predicted, scores, rejected)
