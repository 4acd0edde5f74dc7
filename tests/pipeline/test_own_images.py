"""The commands `init`, `run`, `export` and `predict`, on a user's image directory."""

import shutil

import pytest
from forked import run_forked
from support import create_image_directory, run_osrbench

from osrbench.errors import StudyError
from osrbench.files import read_csv, read_json, write_json
from osrbench.recognizer import Recognizer

IMAGE_COUNTS = {"007": 60, "7": 25, "NA": 40, "café au lait": 30, "=1+1": 90, "a_b & <i>": 30}
OVERRIDES = "--config", "recipe=fast", "size=8", "epochs=8", "trials=1", "methods=knn", "device=cpu"
SCORE_TOLERANCE = 2e-3


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    """A directory with `my images`, the export `model`, and its study, renamed to `moved`."""
    directory = tmp_path_factory.mktemp("workspace")
    create_image_directory(directory / "my images", IMAGE_COUNTS)
    run_osrbench("init", "study", "--images", "my images", cwd=directory)
    run_forked("osrbench", "run", *OVERRIDES, cwd=directory / "study")
    run_osrbench("export", "knn", "../model", cwd=directory / "study")
    shutil.move(directory / "study", directory / "moved")
    return directory


def test_study_without_unknown_directory_holds_out_classes(workspace):
    rows = read_csv(workspace / "moved/results/images/predictions/knn/images/0.csv")
    assert {row["true"] for row in rows} == {"7", "=1+1", "NA", "a_b & <i>", "unknown"}


def test_export_has_all_classes_and_matches_study_predictions(workspace):
    recognizer = Recognizer(workspace / "model")
    assert sorted(recognizer.metadata.classes) == sorted(IMAGE_COUNTS)
    rows = read_csv(workspace / "moved/results/images/predictions/knn/images-whole/0.csv")
    paths = [workspace / "my images" / row["id"].split("/", 1)[1] for row in rows]
    for row, prediction in zip(rows, recognizer.predict(paths), strict=True):
        assert prediction.score == pytest.approx(float(row["score"]), abs=SCORE_TOLERANCE)
        margin = float(row["score"]) - recognizer.metadata.threshold
        if abs(margin) >= SCORE_TOLERANCE:
            assert prediction.label == (row["predicted"] if margin > 0 else "unknown")
    assert sum(row["true"] == row["predicted"] for row in rows) > 0.9 * len(rows)


def test_predict_continues_after_unreadable_file(workspace, tmp_path):
    shutil.copytree(workspace / "my images/=1+1", tmp_path / "new")
    (tmp_path / "new/1.png").write_text("not an image")
    arguments = "predict", workspace / "model", "new", "-o", "labels.csv"
    assert "1.png" in run_osrbench(*arguments, cwd=tmp_path, expect_success=False)
    labels = [row["label"] for row in read_csv(tmp_path / "labels.csv")]
    assert len(labels) == 90
    assert labels[1] == ""
    assert labels.count("=1+1") > 70


def test_recognizer_rejects_newer_format(workspace, tmp_path):
    metadata = read_json(workspace / "model/export.json")
    write_json(tmp_path / "export.json", metadata | {"format": 3})
    with pytest.raises(StudyError, match="format 3"):
        Recognizer(tmp_path)


def test_split_with_unknown_directory_keeps_all_classes_and_drops_duplicates(tmp_path):
    counts = {"train/a": 40, "train/b": 40, "test/a": 5, "test/b": 5, "../other": 40}
    (tmp_path / "images").mkdir()
    directory = create_image_directory(tmp_path / "images", counts)
    for duplicate in ("train/a/0 (1).png", "train/b/x.png", "test/a/x.png", "../other/x.png"):
        shutil.copy(directory / "train/a/0.png", directory / duplicate)
    run_osrbench("init", "study", "--images", "images", "--unknown", "other", cwd=tmp_path)
    split_paths = [f"results/images/splits/images/0.{side}.csv" for side in ("train", "test")]
    output = run_osrbench("run", *split_paths, *OVERRIDES, cwd=tmp_path / "study")
    assert "80 images. Ignored: 2 duplicates" in output
    training_rows, test_rows = (read_csv(tmp_path / "study" / path) for path in split_paths)
    test_labels = [row["label"] for row in test_rows if row["part"] == "test"]
    assert test_labels == ["0"] * 5 + ["1"] * 5 + ["-1"] * 40
    assert len(training_rows) == 80 - 19  # without the validation images


def test_run_rejects_non_utf8_config(tmp_path):
    (tmp_path / "config.yaml").write_text("study: café", "cp1252")
    assert "config.yaml is not UTF-8" in run_osrbench("run", cwd=tmp_path, expect_success=False)


def test_init_rejects_single_class(tmp_path):
    directory = create_image_directory(tmp_path / "images", {"a": 3})
    output = run_osrbench("init", tmp_path, "--images", directory, expect_success=False)
    assert "At least 2" in output


def test_init_keeps_existing_config(workspace):
    expected = (workspace / "moved/config.yaml").read_text()
    assert "already exists" in run_osrbench("init", workspace / "moved", expect_success=False)
    assert (workspace / "moved/config.yaml").read_text() == expected
