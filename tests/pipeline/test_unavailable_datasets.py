"""A dataset that cannot be obtained leaves only its own columns empty."""

import shutil

import numpy as np
import pandas as pd
import pytest
from dataset_files import OUTLIER_PATTERNS, write_cifar10, write_mnist, write_outliers
from support import create_small_study

CROP_SETS, RESIZE_SETS = ("imagenet-crop", "lsun-crop"), ("imagenet-resize", "lsun-resize")
pytestmark = pytest.mark.usefixtures("blocked_network")


def create_outlier_study(path, outlier_sets):
    study = create_small_study(path, benchmarks=["cifar10-outliers"], methods=["softmax"])
    write_cifar10(path / "data", np.random.default_rng(0))
    add_outliers(study, outlier_sets)
    return study


def add_outliers(study, names):
    for name in names:
        write_outliers(study.path / "data", np.random.default_rng(list(name.encode())), name)


def read_rows(study, number):
    """Return a table's rows by method. For Table 3, those of the panel AUROC."""
    table = pd.read_csv(study.results_directory / f"tables/table{number}.csv", dtype=str)
    if "Panel" in table:
        table = table[table.Panel == "AUROC"].drop(columns="Panel")
    return table.set_index("Method").to_dict("index")


def list_missing_columns(study, number, method="SoftMax"):
    return [name for name, cell in read_rows(study, number)[method].items() if cell == "missing"]


def test_missing_training_set_is_reported_and_filled_later(tmp_path):
    study = create_small_study(tmp_path, benchmarks=["digits", "mnist"], methods=["softmax"])
    output = study.run(expect_success=False)
    assert output.count("These datasets are unavailable") == 1
    assert output.index("- mnist: Failed to download") < output.index("rule prepare")
    assert "1 training and" in output
    assert "--config benchmarks=digits" in output
    assert "Error in rule" not in output
    assert "Traceback" not in output
    assert "Connection refused" in (study.results_directory / "logs/downloads.log").read_text()
    assert list_missing_columns(study, 2) == ["MNIST"]
    assert "Unavailable data: MNIST." in (study.results_directory / "report.html").read_text()

    expected = read_rows(study, 2)["SoftMax"]["Digits"]
    write_mnist(tmp_path / "data", np.random.default_rng(0))
    study.run_forked()
    assert [name for *_, name in study.list_trainings()] == ["softmax on mnist, trial 0"]
    assert list_missing_columns(study, 2) == []
    assert read_rows(study, 2)["SoftMax"]["Digits"] == expected
    assert "Unavailable" not in (study.results_directory / "report.html").read_text()


def test_missing_outlier_sets_are_reported_and_filled_without_training(tmp_path):
    study = create_outlier_study(tmp_path, RESIZE_SETS)
    (tmp_path / "data/LSUN.tar.gz").write_text("an interrupted download")
    (tmp_path / "data/Imagenet").mkdir()  # an interrupted extraction
    for expected_work in ("1 training and", "0 trainings and 0 other jobs"):
        output = study.run_forked(expect_success=False)
        assert expected_work in output
        assert "- lsun-crop: data/LSUN.tar.gz is corrupt" in output
        assert "incomplete without imagenet-crop, lsun-crop" in output
        assert list_missing_columns(study, 3) == ["ImageNet-crop", "LSUN-crop"]
    table = (study.results_directory / "tables/table3.md").read_text()
    assert "Unavailable data: ImageNet-crop, LSUN-crop." in table

    expected = read_rows(study, 3)["SoftMax"]["LSUN-resize"]
    add_outliers(study, CROP_SETS)
    study.run_forked()
    assert len(study.list_trainings()) == 1
    assert list_missing_columns(study, 3) == []
    assert read_rows(study, 3)["SoftMax"]["LSUN-resize"] == expected
    assert "Nothing to be done" in study.run_forked()


def test_benchmark_without_any_unknown_set_trains_but_is_not_scored(tmp_path):
    study = create_outlier_study(tmp_path, [])
    assert "Error in rule" not in study.run_forked(expect_success=False)
    assert len(list_missing_columns(study, 3)) == 4
    add_outliers(study, OUTLIER_PATTERNS)
    assert "0 trainings" in study.run_forked()
    assert list_missing_columns(study, 3) == []


def test_lost_overlay_is_omitted_without_error(tmp_path):
    study = create_small_study(tmp_path, benchmarks=["mnist-features"])
    write_cifar10(tmp_path / "data", np.random.default_rng(0))
    target = study.results_directory / "datasets/cifar10-sample.npy"
    study.run_forked(target.relative_to(tmp_path))
    assert len(np.load(target)) == 10
    target.unlink()
    (tmp_path / "data/cifar-10-batches-py/test_batch").write_text("corrupt")
    assert "- cifar10: cifar10 is corrupt" in study.run_forked(target.relative_to(tmp_path))
    assert target.stat().st_size == 0


def test_lost_dataset_keeps_finished_cells(tmp_path):
    study = create_outlier_study(tmp_path, OUTLIER_PATTERNS)
    study.run_forked()
    expected = read_rows(study, 3)["SoftMax"]
    shutil.rmtree(tmp_path / "data/LSUN")
    shutil.rmtree(study.results_directory / "datasets")
    study.update_config(methods=["softmax", "pixels"])
    assert "- lsun-crop:" in study.run_forked(expect_success=False)
    assert read_rows(study, 3)["SoftMax"] == expected
