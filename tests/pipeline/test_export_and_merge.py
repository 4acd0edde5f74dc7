"""The commands `export` and `merge`."""

import shutil
import sys
from functools import partial

import numpy as np
import pytest
from PIL import Image
from support import read_documented_files

from osrbench.files import read_csv, read_json
from osrbench.recognizer import Recognizer

SCORER_SOURCE = """
from osrbench.scorers import Scorer, Scores


class ConstantScorer(Scorer):
    def score(self, outputs):
        import tools.constants

        logits = outputs["logits"]
        return Scores(logits.argmax(axis=1), 0 * logits[:, 0] + tools.constants.SCORE)
"""


def test_export_uses_current_accept(study, tmp_path):
    study.update_config(accept=0.5)
    study.run_osrbench_forked("export", "center-loss", tmp_path / "model")
    rows = read_csv(study.results_directory / "predictions/center-loss/digits/0.csv")
    scores = sorted(float(row["score"]) for row in rows if row["part"] == "validation")
    expected = scores[(len(scores) + 1) // 2 - 1]
    assert read_json(tmp_path / "model/export.json")["threshold"] == expected


def test_export_rejects_outdated_model(study, tmp_path):
    model_path = study.results_directory / "models/center-loss/digits/0.safetensors"
    model_bytes = model_path.read_bytes()
    study.replace_text("methods/center_loss.py", "/ 2", "/ 3")
    study.update_config(epochs=1)
    output = study.run_osrbench_forked(
        "export", "center-loss", tmp_path / "model", expect_success=False
    )
    assert "the code of center_loss:CenterLoss" in output
    assert "recipe.epochs: 2.0 → 1.0" in output
    assert not (tmp_path / "model").exists()
    assert model_path.read_bytes() == model_bytes


def test_export_rejects_deleted_weights(study, tmp_path):
    shutil.rmtree(study.results_directory / "models")
    shutil.rmtree(study.results_directory / "weights")
    assert "were deleted" in study.run_osrbench_forked(
        "export", "openmax", tmp_path / "model", expect_success=False
    )


def test_exports_of_moved_study_have_isolated_code(study, tmp_path):
    # The directory that `study` was copied from still exists, and its code has pull=0.01.
    study.replace_text("methods/center_loss.py", "0.01", "0.02")
    study.write_file("methods/constant.py", SCORER_SOURCE)
    study.write_file(
        "methods/constant.smk",
        'method("m", training="center-loss", scorer="constant:ConstantScorer")',
    )
    for score in (1, 2):
        study.write_file("methods/tools/constants.py", f"SCORE = {score}")
        study.run_forked()
        study.path = study.path.rename(tmp_path / f"moved-{score}")
        study.run_osrbench_forked("export", "m", tmp_path / f"model-{score}")
    shutil.rmtree(study.path)
    search_path, pixels = sys.path.copy(), np.zeros((1, 8, 8, 3), np.uint8)
    recognizers = [Recognizer(tmp_path / f"model-{score}") for score in (1, 2)]
    assert [recognizer.score(pixels).score[0] for recognizer in recognizers] == [1, 2]
    assert type(recognizers[0].model).__name__ == "CenterLoss"
    assert recognizers[0].model.pull == 0.02
    assert sys.path == search_path
    assert not {"constant", "tools"} & sys.modules.keys()


def test_export_writes_nothing_if_model_fails_to_load(study, tmp_path):
    undeclared_read = '__import__("pathlib").Path(__file__).with_name("pull.txt").read_text()'
    study.write_file("methods/pull.txt", "1")
    study.replace_text("methods/center_loss.py", "\n\nclass", f"\nPULL = {undeclared_read}\nclass")
    study.run_forked("--touch")
    output = study.run_osrbench_forked(
        "export", "center-loss", tmp_path / "model", expect_success=False
    )
    assert "does not run" in output
    assert list((tmp_path / "model").iterdir()) == []


def test_merge_overwrites_only_results_that_it_includes(study):
    study.run_forked("--config", "study=t", "first_trial=1")
    run_merge = partial(study.run_osrbench_forked, "merge")
    metrics_path = study.path / "merged/metrics.csv"
    assert run_merge("s", "t", "--into", "merged").count("over 2 trials") == 2
    expected_lines = sorted(metrics_path.read_text().splitlines())
    run_merge("s", "t", "--into", "merged")
    assert "holds other results" in run_merge("t", "--into", "merged", expect_success=False)
    run_merge("t", "merged", "--into", "merged")
    assert sorted(metrics_path.read_text().splitlines()) == expected_lines
    output = run_merge("s", "t", "--into", "results/s", expect_success=False)
    assert "a study's own directory" in output


@pytest.mark.parametrize(
    ("name", "before", "after", "expected_message"),
    [
        ("methods/center_loss.py", "/ 2", "/ 3", "the code of center_loss:CenterLoss"),
        ("recipes/tiny.yaml", "lr: 0.05", "lr: 0.1", "recipe.lr in train softmax: 0.05, and 0.1"),
    ],
)
def test_merge_rejects_different_code_or_settings(study, name, before, after, expected_message):
    study.replace_text(name, before, after)
    study.run_forked("--config", "study=t", "first_trial=1")
    assert expected_message in study.run_osrbench_forked(
        "merge", "s", "t", "--into", "merged", expect_success=False
    )
    assert not (study.path / "merged").exists()


def test_merge_compares_images_by_content(photo_study):
    shutil.copytree(photo_study.path / "photos", photo_study.path / "copy")
    image_path = photo_study.path / "copy/a/0.png"
    Image.open(image_path).save(image_path, compress_level=0)
    photo_study.run_forked("--config", "study=t", "first_trial=1", "images=copy")
    photo_study.run_osrbench_forked("merge", "s", "t", "--into", "merged")
    Image.open(image_path).rotate(90).save(image_path)
    photo_study.run_forked("--config", "study=t", "first_trial=1", "images=copy")
    output = photo_study.run_osrbench_forked(
        "merge", "s", "t", "--into", "other", expect_success=False
    )
    assert "the images of images-all" in output


@pytest.mark.parametrize(
    ("pattern", "is_mergeable"), [("offsets-{trial}.txt", True), ("offsets-0.txt", False)]
)
def test_merge_compares_only_trial_independent_inputs(study, pattern, is_mergeable):
    study.write_file("methods/prior.py", read_documented_files()["methods/prior.py"])
    arguments = f'training="softmax", scorer="prior:Offset", inputs={{"offsets": "{pattern}"}}'
    study.write_file("methods/prior.smk", f'method("offset", {arguments})')
    study.update_config(methods=["offset"])
    for trial, name in enumerate("st"):
        study.write_file(pattern.format(trial=trial), f"{trial} 0 0 0 0 0")
        study.run_forked("--config", f"study={name}", f"first_trial={trial}")
    output = study.run_osrbench_forked(
        "merge", "s", "t", "--into", "merged", expect_success=is_mergeable
    )
    assert ("the content of declared_offsets" in output) != is_mergeable
