"""Which jobs rerun after an edit, in a study of the released example methods."""

import shutil

import pytest
import yaml
from support import StudyDirectory, read_released_files

from osrbench.files import read_csv

EXAMPLE_FILES = read_released_files()
VARIANTS = yaml.safe_load(EXAMPLE_FILES.pop("config.yaml"))["variants"]
REPORT_JOBS = {"tables", "figures/scores-digits"}


@pytest.fixture(scope="module")
def extended_study(tmp_path_factory):
    """A finished SoftMax study, to which a run with real subprocesses added the examples."""
    study = StudyDirectory(tmp_path_factory.mktemp("reruns") / "mon étude", study="première étude")
    study.run_forked()
    model_path = study.results_directory / "models/softmax/digits/0.safetensors"
    modification_time = model_path.stat().st_mtime_ns
    for name, text in EXAMPLE_FILES.items():
        study.write_file(name, text)
    study.update_config(
        variants={name: VARIANTS[name] for name in ("center-weak", "openmax-60", "small")}
    )
    study.write_file("output.txt", study.run_osrbench("run"))
    assert model_path.stat().st_mtime_ns == modification_time
    return study


@pytest.fixture
def study(extended_study, tmp_path):
    shutil.copytree(extended_study.path, tmp_path / "copy", symlinks=True)
    return StudyDirectory.open(tmp_path / "copy")


def list_cell_jobs(method, training=None):
    """Return the jobs that score `method`, and those that train and embed `training` if given."""
    jobs = {f"score/{method}/digits/0", f"measure/{method}/digits/0"}
    if training:
        jobs |= {f"train/{training}/digits/0", f"embed/{training}/digits/0.test"}
    return jobs


def test_added_methods_appear_in_tables_and_plots(extended_study):
    labels = ["Center loss", "Center, λ = 0.001", "openmax-60", "small", "Energy", "Nearest mean"]
    table_names = ["tables/table1.csv", "tables/table2.md", "tables/paired.md", "report.html"]
    for name in [*table_names, "figures/openness-digits.csv", "figures/curves-digits.csv"]:
        text = (extended_study.results_directory / name).read_text()
        assert [label for label in labels if label not in text] == [], name
    assert "Table 2" in (extended_study.path / "output.txt").read_text()


def test_metrics_file_has_documented_schema(extended_study):
    rows = read_csv(extended_study.results_directory / "metrics.csv")
    assert list(rows[0]) == ["benchmark", "unknowns", "method", "trial", "metric", "value"]
    assert {row["unknowns"] for row in rows} == {"all", "1", "2", "3", "4"}
    assert all(0 <= float(row["value"]) <= 1 for row in rows)
    selector = {"unknowns": "all", "method": "nearest-mean", "trial": "0", "metric": "accuracy"}
    (accuracy,) = (float(row["value"]) for row in rows if selector.items() <= row.items())
    assert accuracy > 0.85


def test_job_record_has_settings_versions_device_and_duration(extended_study):
    record = extended_study.read_record("train/center-loss+center-weak/digits/0")
    assert record["spec"]["settings"]["settings"] == {"pull": 0.001}
    assert record["seconds"] > 0
    assert "CPU" in record["result"]["device"]
    assert {"torch", "python", "osrbench"} <= record["versions"].keys()
    assert "commit" in record


def test_changed_comment_location_or_hardware_reruns_nothing(study):
    study.replace_text("methods/center_loss.py", "# λ", "# the weight")
    study.update_config(data_dir="other-data", device="auto", jobs_per_gpu=3)
    assert "Nothing to be done" in study.run("--dry-run", "--cores", "7")


def test_edited_loss_reruns_only_its_jobs(study):
    study.replace_text("methods/center_loss.py", "mean() / 2", "mean()")
    expected = list_cell_jobs("center-loss", "center-loss")
    expected |= list_cell_jobs("center-weak", "center-loss+center-weak")
    assert study.list_pending_jobs() == expected | REPORT_JOBS


def test_edited_learning_rate_and_scorer_rerun_only_their_jobs(study):
    study.replace_text("methods/energy.py", "score=logsumexp", "score=2 * logsumexp")
    study.update_config(
        variants=study.config["variants"] | {"small": VARIANTS["small"] | {"lr": 1}}
    )
    expected = list_cell_jobs("energy") | list_cell_jobs("small", "softmax+small")
    assert study.list_pending_jobs() == expected | REPORT_JOBS


def test_added_trial_scorer_and_accept_train_only_new_trial(study):
    study.update_config(trials=2, accept=0.9, methods=["softmax", "knn", "own"])
    trials = {name.rpartition("/")[2] for name in study.list_pending_trainings()}
    assert trials == {"1"}


def test_tables_exclude_stale_metrics(study):
    study.update_config(epochs=1)
    assert study.run_forked(kill_at_write=12) is None
    lines = study.run_osrbench_forked("tables").splitlines()
    assert "1 epoch" in lines[0]
    assert "missing" in next(line for line in lines if line.startswith("| SoftMax"))
    assert "missing" not in next(line for line in lines if line.startswith("| Nearest mean"))


def test_failed_rerun_keeps_downstream_jobs_pending(study):
    study.update_config(methods=["softmax"], variants={"small": VARIANTS["small"] | {"lr": 1e38}})
    study.run_forked(expect_success=False)
    assert study.list_pending_jobs() == list_cell_jobs("small", "softmax+small") | REPORT_JOBS


def test_check_fails_only_batch_dependent_method(study):
    batch_dependent_score = "axis=1) - logits.max(axis=1).mean())\n"
    study.replace_text("methods/energy.py", "axis=1))\n", batch_dependent_score)
    output = study.run_osrbench("check", "center-loss", "energy", expect_success=False)
    assert output.count("ok      center-loss") == 3
    assert output.count("FAILED  energy") == 2
