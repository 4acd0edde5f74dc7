"""Finished trainings are reused. Each test starts from a copy of a finished study."""

import os
import shutil
import subprocess
import sys

import pytest
from support import read_released_files

from osrbench.code import PACKAGE

SOFTMAX_MODEL_PATH = "models/softmax/digits/0.safetensors"


def read_files(study, pattern):
    """Return the contents of the result files that match `pattern`, by relative path."""
    directory = study.results_directory
    paths = [path for path in directory.glob(pattern) if path.is_file()]
    files = {path.relative_to(directory): path.read_bytes() for path in paths}
    assert files
    return files


def edit_package(root, name, before, after):
    """Edit a file of the package's copy in `root`. The first call creates that copy."""
    if not root.exists():
        shutil.copytree(PACKAGE, root / "osrbench", ignore=shutil.ignore_patterns("__pycache__"))
    text = (root / "osrbench" / name).read_text()
    assert before in text
    (root / "osrbench" / name).write_text(text.replace(before, after))


def test_copy_with_new_modification_times_runs_nothing(study):
    os.utime(study.results_directory / "datasets/digits-all.npy")
    shutil.rmtree(study.path / ".snakemake")
    assert "Nothing to be done" in study.run_forked()


def test_upgrade_with_equal_results_runs_nothing(study, tmp_path):
    root = tmp_path / "upgrade"
    edit_package(root, "files.py", "{error.strerror or error}.", "{error.strerror or error}!")
    edit_package(root, "training/stage_trainer.py", "batch_index", "batch_number")
    assert study.list_pending_jobs(package_root=root) == set()

    # Renaming a class changes the source hashes, so the release must record the new ones.
    for name in ("training/stage_trainer.py", "training/trainer.py"):
        edit_package(root, name, "StageTrainer", "RenamedStageTrainer")
    assert len(study.list_pending_trainings(package_root=root)) == 2
    subprocess.run([sys.executable, "-m", "osrbench.code.fingerprints"], cwd=root, check=True)
    assert study.list_pending_jobs(package_root=root) == set()


def test_local_edit_of_builtin_reruns_only_its_jobs(study, tmp_path):
    edit_package(tmp_path / "edit", "scorers/open_max.py", "/ 200", "/ 100")
    pending_jobs = study.list_pending_jobs(package_root=tmp_path / "edit")
    assert {job for job in pending_jobs if "digits/0" in job} == {
        "score/openmax/digits/0",
        "measure/openmax/digits/0",
    }


@pytest.mark.parametrize("kill_at_write", [None, 3, 14, 30])
def test_reverted_setting_trains_nothing(study, kill_at_write):
    tables, models = study.read_tables(), read_files(study, "models/*/*/*")
    output = study.run_forked("--config", "epochs=1", kill_at_write=kill_at_write)
    assert (output is None) == (kill_at_write is not None)
    if kill_at_write:
        assert study.read_tables() == tables
    training_count = len(study.list_trainings())
    shutil.rmtree(study.results_directory / "checkpoints", ignore_errors=True)
    assert "0 trainings" in study.run_forked()
    assert len(study.list_trainings()) == training_count
    assert study.read_tables() == tables
    assert read_files(study, "models/*/*/*") == models


def test_run_lists_changes_before_jobs(study):
    study.replace_text("methods/center_loss.py", "/ 2", "/ 3")
    output = study.run_forked("--dry-run", "--config", "epochs=1")
    summary = output[: output.index("Job stats")]
    assert "config epochs: unset → 1" in summary
    assert "recipe.epochs: 2.0 → 1.0 (2 jobs)" in summary
    assert "the code of center_loss:CenterLoss: " in summary
    assert "2 trainings and 9 other jobs to run" in summary
    assert "Replacing 2 finished models" in summary


def test_dry_run_changes_no_file(study):
    files = read_files(study, "**/*")
    study.run_forked("--dry-run", "--config", "epochs=1")
    assert read_files(study, "**/*") == files


def test_failed_run_without_finished_cell_keeps_tables(study):
    tables = study.read_tables()
    study.replace_text("recipes/tiny.yaml", "lr: 0.05", "lr: 1.0e+38")
    assert "keep their earlier settings" in study.run_forked(expect_success=False)
    assert study.read_tables() == tables


def test_touch_marks_results_current(study):
    tables = study.read_tables()
    study.replace_text("methods/center_loss.py", "/ 2", "* 0.5")
    assert "accepted the outputs of" in study.run_forked("--touch")
    assert "Nothing to be done" in study.run_forked()
    assert "2 done" in study.run_osrbench_forked("status")
    assert (study.read_tables(), study.list_trainings()) == (tables, [])


def test_touch_keeps_missing_outputs_pending(study):
    study.update_config(trials=2)
    study.run_forked("--touch")
    assert study.list_pending_trainings() == {
        "train/softmax/digits/1",
        "train/center-loss/digits/1",
    }


@pytest.mark.parametrize(
    "directory", ["datasets", "splits", "models", "outputs", "logs", "weights"]
)
def test_deleted_directory_trains_nothing(study, directory):
    shutil.rmtree(study.results_directory / directory)
    for name in ("energy.py", "energy.smk", "nearest_mean.py", "nearest_mean.smk"):
        study.write_file(f"methods/{name}", read_released_files()[f"methods/{name}"])
    assert "0 trainings" in study.run_forked()
    assert study.list_trainings() == []
    assert "missing" not in study.read_tables()["tables/table2.csv"]


def test_moved_and_touched_images_train_nothing(photo_study):
    (photo_study.path / "photos").rename(photo_study.path / "moved")
    os.utime(photo_study.path / "moved/a/0.png")
    photo_study.update_config(images="moved")
    # Only these jobs use the directory's name, as a label.
    assert photo_study.list_pending_jobs() == {"tables", "figures/scores-images"}


def test_tuning_run_keeps_protocols_separate(study):
    tables, predictions = study.read_tables(), read_files(study, "predictions/*/*/*")
    study.run_forked("--config", "tune=true", "splits=random", "methods=softmax")
    assert "for tuning" in study.read_tables()["tables/table1.md"]
    assert [path.parts[1] for path in read_files(study, "predictions/*/*/*")] == ["softmax"]
    assert "0 trainings" in study.run_forked()
    assert study.read_tables() == tables
    assert read_files(study, "predictions/*/*/*") == predictions


def test_subset_of_methods_keeps_other_predictions(study):
    study.run_forked("--config", "methods=softmax")
    assert len(read_files(study, "predictions/*/*/*")) == 3


def test_edited_cost_runs_nothing(study):
    study.replace_text("methods/center_loss.smk", 'CenterLoss",', 'CenterLoss",\n        cost=3,')
    assert "Nothing to be done" in study.run_forked()


def test_variant_with_equal_settings_shares_weights(study):
    variants = {
        name: {"method": "openmax", "lr": lr} for name, lr in zip("abc", (0.05, 1, 1), strict=True)
    }
    study.update_config(variants=variants)
    assert ": 1 training and" in study.run_forked()
    assert len(study.list_trainings()) == 1


def test_forcerun_retrains_and_invalidates_unplanned_outputs(study):
    study.run_forked("--forcerun", "train_softmax", "--config", "methods=softmax")
    assert [name for *_, name in study.list_trainings()] == ["softmax on digits, trial 0"]
    assert {"embed/softmax/digits/0.train", "score/openmax/digits/0"} <= study.list_pending_jobs()
    assert study.list_pending_trainings() == set()


def test_forcerun_of_upstream_rule_trains_nothing(study):
    pending_jobs = study.list_pending_jobs("--forcerun", "prepare")
    assert {"prepare/digits-all", "score/openmax/digits/0", "tables"} <= pending_jobs
    assert not any(job.startswith("train/") for job in pending_jobs)


def test_interrupted_forcerun_keeps_earlier_weights(study):
    tables = study.read_tables()
    assert study.run_forked("--forcerun", "train_softmax", kill_at_write=4) is None
    assert "0 trainings" in study.run_forked()
    assert study.read_tables() == tables


def test_deleted_weights_retrain_only_when_required(study):
    shutil.rmtree(study.results_directory / "weights")
    (study.results_directory / SOFTMAX_MODEL_PATH).unlink()
    assert study.list_pending_jobs() == set()
    (study.results_directory / "outputs/softmax/digits/0.test.npz").unlink()
    # Retraining on a GPU may give different weights, so both `embed` jobs must rerun.
    assert {"train/softmax/digits/0", "embed/softmax/digits/0.train"} <= study.list_pending_jobs(
        "--config", "methods=openmax,mls"
    )


def test_model_without_record_is_kept_when_replaced(study):
    model_bytes = (study.results_directory / SOFTMAX_MODEL_PATH).read_bytes()
    shutil.rmtree(study.results_directory / "weights")
    shutil.rmtree(study.results_directory / "logs")
    assert "a model has no record" in study.run_forked("--config", "epochs=1")
    assert model_bytes in read_files(study, "weights/*.safetensors").values()


def test_clean_keeps_weights_of_current_tables(study):
    study.replace_text("methods/center_loss.py", "/ 2", "/ 3")
    assert "no unused weights" in study.run_osrbench_forked("clean")


def test_clean_deletes_only_unused_weights(study):
    study.run_forked("--config", "epochs=1")
    # The last run uses the weights of epochs=1, and config.yaml uses those of epochs=2.
    assert "no unused weights" in study.run_osrbench_forked("clean")
    study.update_config(methods=["openmax"])
    study.run_forked()
    weights = read_files(study, "weights/*.safetensors")
    output = study.run_osrbench_forked("clean", "--dry-run")
    assert (output.count("train/center-loss/"), output.count("train/softmax/")) == (2, 1)
    assert read_files(study, "weights/*.safetensors") == weights
    assert "Deleted" in study.run_osrbench_forked("clean")
    (remaining_weights,) = read_files(study, "weights/*.safetensors").values()
    assert list(read_files(study, "models/*/*/*").values()) == [remaining_weights]
    assert study.list_pending_jobs() == set()
