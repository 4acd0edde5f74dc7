"""Tables exclude results that were computed with other settings, code or data."""

import re
import shutil
import sys

import numpy as np
import pytest
from support import (
    StudyDirectory,
    create_small_study,
    read_documented_files,
    read_released_files,
    write_random_mnist,
)

from osrbench.commands.planning import plan_jobs
from osrbench.errors import StudyError
from osrbench.recognizer import Recognizer
from osrbench.steps.runner import get_fingerprinter, run_job

CENTER_LOSS_TRAINING = "train/center-loss/digits/0"
RECORD_REMOVING_RULE = """
rule remove_record:
    input: "results/s/predictions/openmax/digits/0.csv"
    output: predictions("remover")
    shell: "rm results/s/logs/embed/softmax/digits/0.test.json; cp {input} {output}"

method("remover")
"""


@pytest.mark.parametrize("deleted_directories", [[".snakemake"], [".snakemake", "results/s/logs"]])
def test_changed_recipe_reruns_without_snakemake_metadata(study, deleted_directories):
    metrics = study.read_tables()["metrics.csv"]
    for name in deleted_directories:
        shutil.rmtree(study.path / name)
    study.replace_text("recipes/tiny.yaml", "lr: 0.05", "lr: 0.2")
    study.run_forked()
    assert len(study.list_trainings()) == 2
    assert study.read_tables()["metrics.csv"] != metrics


def test_cell_without_record_is_missing(study):
    for name in ("logs/measure/openmax/digits/0.json", "jobs.jsonl"):
        (study.results_directory / name).unlink()
    assert "1 done, 0 running, 0 failed, 1 missing" in study.run_osrbench_forked("status")
    assert re.search(r"OpenMax +\| missing", study.run_osrbench_forked("tables"))


def test_missing_cell_fails_run(study):
    study.write_file("methods/remover.smk", RECORD_REMOVING_RULE)
    assert "no current record: openmax on digits, trial 0" in study.run_forked(expect_success=False)


def test_tables_exclude_summaries_of_earlier_settings(study, tmp_path):
    report_path = study.results_directory / "report.html"
    assert '<img alt="ROC' in report_path.read_text()
    assert study.run_forked("--config", "epochs=1", kill_at_write=8) is None
    (tmp_path / "summary").mkdir()
    for name in ("study.json", "metrics.csv", "jobs.jsonl"):
        shutil.copy(study.results_directory / name, tmp_path / "summary")
    for directory in (tmp_path / "summary", study.results_directory):
        tables = study.run_osrbench_forked("tables", directory)
        assert "1 epoch" in tables
        assert tables.count("| missing") == 4
    assert '<img alt="ROC' not in report_path.read_text()


def test_data_is_tracked_by_content(tmp_path):
    study = create_small_study(tmp_path, benchmarks=["mnist"], methods=["softmax"])
    write_random_mnist(tmp_path / "data", seed=0)
    study.run_forked()
    for name, seed in (("same", 0), ("other", 1)):
        write_random_mnist(tmp_path / name, seed)
    assert study.list_pending_jobs("--config", "data_dir=same") == set()
    assert study.list_pending_jobs("--config", "data_dir=absent") == set()
    assert {"prepare/mnist-train", "train/softmax/mnist/0"} <= study.list_pending_jobs(
        "--config", "data_dir=other"
    )

    test_images_path = "MNIST/raw/t10k-images-idx3-ubyte"
    shutil.copy(tmp_path / "other" / test_images_path, tmp_path / "data" / test_images_path)
    output = study.run_forked()
    assert "the content of mnist-test" in output
    assert ": 0 trainings and 7 other jobs" in output


@pytest.mark.parametrize(
    ("statement", "edited_path", "before", "after"),
    [
        ("from torch import square as power", "methods/center_loss.py", "square as", "abs as"),
        ("from tools.powers import power", "methods/tools/powers.py", "** 2", "** 4"),
        ("from powers import power", "powers.py", "** 2", "** 4"),
    ],
)
def test_edited_import_retrains(study, statement, edited_path, before, after):
    study.replace_text("methods/center_loss.py", "import torch\n", f"import torch\n{statement}\n")
    study.replace_text("methods/center_loss.py", "offsets.square()", "power(offsets)")
    if not (study.path / edited_path).exists():
        study.write_file(edited_path, "def power(x):\n    return x ** 2\n")
    study.run_forked("--touch")
    assert study.list_pending_jobs() == set()
    study.replace_text(edited_path, before, after)
    assert study.list_pending_trainings() == {CENTER_LOSS_TRAINING}


@pytest.mark.parametrize(
    "directive",
    [
        'script:\n        "nearest_mean.py"',
        'shell:\n        "python methods/nearest_mean.py"',
        "run:\n        import scales",
    ],
)
def test_edited_import_reruns_user_rule(study, directive):
    files = read_released_files()
    study.write_file("methods/scales.py", "SCALE = 1  # of the score\n")
    study.write_file(
        "methods/nearest_mean.py", "import scales\n" + files["methods/nearest_mean.py"]
    )
    rule = files["methods/nearest_mean.smk"].replace(
        'script:\n        "nearest_mean.py"', directive
    )
    study.write_file("methods/nearest_mean.smk", rule)
    shutil.copytree(
        study.results_directory / "predictions/openmax",
        study.results_directory / "predictions/nearest-mean",
    )
    study.run_forked("--touch")
    study.replace_text("methods/scales.py", "of the score", "a comment")
    assert "nearest_mean" not in study.list_pending_jobs()
    study.replace_text("methods/scales.py", "= 1", "= 2")
    assert "nearest_mean" in study.list_pending_jobs()


def test_reverted_setting_restores_output_of_user_rule(study):
    for name in ("methods/nearest_mean.py", "methods/nearest_mean.smk"):
        study.write_file(name, read_released_files()[name])
    study.update_config(methods=["nearest-mean"])
    study.run_forked()
    tables = study.read_tables()
    study.run_forked("--config", "seed=1")
    assert study.read_tables() != tables
    assert "rule nearest_mean:" not in study.run_forked()
    assert study.read_tables() == tables

    # The rule reads the datasets without declaring them, so they must be updated before it runs.
    study.replace_text("methods/nearest_mean.py", "dtype=float", "dtype=np.float32")
    (study.results_directory / "logs/prepare/digits-all.json").unlink()
    assert {"nearest_mean", "split/digits/0.train"} <= study.list_pending_jobs()


def test_declared_inputs_are_passed_tracked_and_exported(study, tmp_path):
    for name, text in read_documented_files().items():
        if "prior" in name:
            study.write_file(name, text)
    study.write_file("priors.txt", "1 1 1 1 1 1")
    study.write_file("offsets/digits.txt", "0 0 0 0 0 0")
    study.update_config(methods=["prior"])
    study.run_forked()
    metrics = study.read_tables()["metrics.csv"]

    (study.path / "priors.txt").rename(study.path / "moved.txt")
    study.replace_text("methods/prior.smk", "priors.txt", "moved.txt")
    assert study.list_pending_jobs() == set()
    study.write_file("offsets/digits.txt", "9 0 0 0 0 0")
    assert "the content of declared_offsets" in study.run_forked()
    assert study.read_tables()["metrics.csv"] != metrics
    assert len(study.list_trainings()) == 1

    study.run_osrbench_forked("export", "prior", tmp_path / "model")
    assert study.run_osrbench_forked("check", "prior").count("ok ") == 3
    study.write_file("moved.txt", "5 1 1 1 1 1")
    assert study.list_pending_trainings() == {"train/prior/digits/0"}
    shutil.rmtree(study.path)
    scores = Recognizer(tmp_path / "model").score(np.zeros((1, 8, 8, 3), np.uint8))
    assert list(scores.predicted) == [0]  # the class with offset 9


def test_tables_mark_variant_with_different_step_count(study):
    variants = {
        "long": {"method": "openmax", "max_steps": 5},
        "slow": {"method": "openmax", "lr": 0.01},
    }
    study.update_config(variants=variants | {"tail": {"method": "openmax", "tail": 5}})
    study.run_forked()
    tables = study.read_tables()
    labels = [row.split(",")[0] for row in tables["tables/table2.csv"].splitlines()]
    assert labels[-3:] == ["long ‡", "slow", "tail"]
    assert r"long ‡ departs from the recipe: max\_steps=5." in tables["tables/table1.md"]
    assert "slow departs from the recipe: lr=0.01." in tables["tables/table1.md"]


def test_openmax_variant_shift_sets_recipe_key(study):
    config = study.config | {
        "variants": {"v": {"method": "openmax", "shift": 2, "weibull_offset": 5}}
    }
    plan = plan_jobs(config, directory=study.path)
    assert plan["train/softmax+v/digits/0"].job.identity.spec.settings["recipe"]["shift"] == 2
    assert plan["score/v/digits/0"].job.identity.spec.settings["settings"] == {"weibull_offset": 5}


def test_command_length_is_bounded_for_many_trials(tmp_path):
    study = StudyDirectory(tmp_path, benchmarks=None, methods=None, trials=25)
    output = study.run_forked("--dry-run", "--printshellcmds")
    commands = [line for line in output.splitlines() if "-m osrbench.steps " in line]
    assert len(commands) > 11_000
    assert max(map(len, commands)) < 1000


def test_job_rejects_changes_after_planning(study, monkeypatch):
    monkeypatch.chdir(study.path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    job = plan_jobs(study.config | {"epochs": 1})[CENTER_LOSS_TRAINING].job
    study.replace_text("methods/center_loss.py", "/ 2", "/ 3")
    (study.results_directory / "logs/split/digits/0.train.json").unlink()
    get_fingerprinter.cache_clear()
    expected = "the code of center_loss:CenterLoss, the output of split/digits/0.train"
    with pytest.raises(StudyError, match=f"Changed after planning: {expected}"):
        run_job(job)


def test_outdated_job_is_pending_downstream_of_skipped_job(study):
    shutil.rmtree(study.results_directory / "datasets")
    # This figure requires the datasets, so `prepare` reruns upstream of the current `embed` job.
    (study.results_directory / "figures/scores-digits.png").unlink()
    (study.results_directory / "logs/score/openmax/digits/0.json").unlink()
    pending_jobs = study.list_pending_jobs()
    assert {"prepare/digits-all", "score/openmax/digits/0"} <= pending_jobs
    assert "embed/softmax/digits/0.test" not in pending_jobs
