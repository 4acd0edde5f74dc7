import json

import pytest
from typer.testing import CliRunner

from osrbench.cli import app
from osrbench.data.splits import UNKNOWN_LABEL, SplitRow
from osrbench.errors import StudyError
from osrbench.evaluation.alignment import align_predictions
from osrbench.evaluation.metrics import compute_metrics
from osrbench.evaluation.predictions import read_predictions

VALID_CSV = """id,true,predicted,score
007,01,01,0.9
7,1,01,0.8
a,NA,NA,0.6
b,1,1,0.3
c,unknown,1,0.7
d,unknown,NA,0.4
e,unknown,1,0.2
f,unknown,1,0.1
"""
HEADER, *ROWS = VALID_CSV.splitlines(keepends=True)
LABEL_BY_CLASS = {"01": 0, "1": 1, "NA": 2, "unknown": UNKNOWN_LABEL}
SPLIT = [
    SplitRow(image_id, "test", "d", 0, class_name, LABEL_BY_CLASS[class_name])
    for image_id, class_name, *_ in (row.split(",") for row in ROWS)
]


@pytest.fixture
def parse_csv(tmp_path):
    def parse_csv(text, encoding="utf-8"):
        (path := tmp_path / "predictions.csv").write_bytes(text.encode(encoding))
        return read_predictions(path)

    return parse_csv


def test_read_predictions_keeps_ids_and_classes_as_strings(parse_csv):
    predictions = parse_csv(VALID_CSV)
    assert predictions.classes == ["01", "1", "NA"]
    assert list(predictions.id[:2]) == ["007", "7"]
    assert compute_metrics(predictions, 0.95)["oscr"] == 9 / 16


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + VALID_CSV,
        VALID_CSV.replace("\n", "\r\n"),
        VALID_CSV.replace("unknown", "Unknown"),
        HEADER.upper() + "".join(ROWS),
        VALID_CSV.replace("\nc,", "\n\n,,,\nc,") + ",,,\n\n",
        VALID_CSV.replace(",", ", "),
    ],
)
def test_read_predictions_accepts_spreadsheet_dialects(parse_csv, text):
    assert compute_metrics(parse_csv(text), 0.95) == compute_metrics(parse_csv(VALID_CSV), 0.95)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (VALID_CSV.replace(",", ";").replace(".", ","), "commas"),
        (VALID_CSV.replace(",", ";"), "not semicolons"),
        (VALID_CSV.replace("0.6", ""), "row 4: score is ''"),
        (VALID_CSV.replace("0.4", "NaN"), "row 7: score is 'NaN'"),
        (VALID_CSV.replace("c,unknown,1", "c,unknown,unknown"), "row 6: predicted"),
        (HEADER + "".join(ROWS[:4]), "4 known and 0 unknown.*'unknown' in the column"),
        (HEADER + "".join(ROWS[4:]), "0 known and 4 unknown"),
        (HEADER, "0 known and 0 unknown"),
        ("", "header"),
    ],
)
def test_invalid_predictions_raise_with_cause(parse_csv, text, message):
    with pytest.raises(StudyError, match=message):
        compute_metrics(parse_csv(text), 0.95)


def test_read_predictions_rejects_utf16(parse_csv):
    with pytest.raises(StudyError, match="UTF-8"):
        parse_csv(VALID_CSV, "utf-16")


def test_threshold_uses_validation_rows_and_is_inclusive(parse_csv):
    validation_rows = "".join(f"validation,a,a,{score}\n" for score in range(5, 24))
    text = f"part,true,predicted,score\n{validation_rows}test,a,a,5\ntest,unknown,a,4.999\n"
    metrics = compute_metrics(parse_csv(text), 0.95)
    assert (metrics["threshold"], metrics["macro_f1"]) == (5, 1)


def test_align_predictions_restores_split_order(parse_csv):
    aligned = align_predictions(parse_csv(HEADER + "".join(ROWS[::-1])), SPLIT)
    assert list(aligned.id) == [row.id for row in SPLIT]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (VALID_CSV.replace(ROWS[0], ""), "1 missing ids, such as '007'"),
        (VALID_CSV + ROWS[1], "1 duplicate ids, such as '7'"),
        (VALID_CSV + "z,1,1,0\n", "1 unexpected ids, such as 'z'"),
        (VALID_CSV.replace("c,unknown", "c,1"), "part='test' and true='1' for id 'c'"),
        (VALID_CSV.replace("f,unknown,1", "f,unknown,cat"), r"not known: \['cat'\]"),
    ],
)
def test_align_predictions_rejects_mismatch_with_split(parse_csv, text, message):
    with pytest.raises(StudyError, match=message):
        align_predictions(parse_csv(text), SPLIT)


@pytest.mark.parametrize(("sign", "expected_auroc"), [("", 13 / 16), ("-", 3 / 16)])
def test_metrics_command_warns_only_on_inverted_scores(tmp_path, sign, expected_auroc):
    (path := tmp_path / "predictions.csv").write_text(VALID_CSV.replace(",0.", f",{sign}0."))
    result = CliRunner().invoke(app, ["metrics", str(path), "--json"])
    assert result.exit_code == 0
    assert json.loads(result.stdout)["auroc"] == expected_auroc
    assert ("scores may be inverted" in result.stderr) == (sign == "-")
