"""The format-1 files of release 519e70b still open. `format1/create_fixtures.py` wrote them."""

import json
import os
import shutil
import tarfile
from pathlib import Path
from unittest import mock

import pytest
import torch
from PIL import Image
from support import StudyDirectory

from osrbench.commands.snakemake import PROJECT_ROOT
from osrbench.errors import StudyError
from osrbench.files import read_csv, read_json, write_json
from osrbench.recognizer import Recognizer
from osrbench.report.results import Results
from osrbench.report.tables.paper import build_paper_tables
from osrbench.storage.manifest import Manifest
from osrbench.storage.paths import Paths
from osrbench.storage.records import read_record
from osrbench.training.checkpoints import Checkpoint

REFERENCE_MANIFESTS = sorted(PROJECT_ROOT.glob("results/reference/*/study.json"))
# Format 1 also fitted this method's scorer on the synthetic class, so these jobs must rerun.
OUTDATED_JOBS = {"score/noise-knn/digits/0", "measure/noise-knn/digits/0", "figures/scores-digits"}


@pytest.fixture
def fixture_directory(tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "format1/fixtures.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


@pytest.fixture
def study(fixture_directory):
    return StudyDirectory.open(fixture_directory / "finished")


def read_metrics(study):
    """Return the rows of `metrics.csv`, except those that `OUTDATED_JOBS` change."""
    rows = read_csv(study.results_directory / "metrics.csv")
    return [row for row in rows if row["method"] != "noise-knn"]


def read_accuracies(study):
    return [float(row["value"]) for row in read_metrics(study) if row["metric"] == "accuracy"]


def test_migration_retrains_nothing_and_allows_new_scorer(study):
    expected = read_metrics(study)
    shutil.rmtree(study.results_directory / "checkpoints")
    assert "7 done" in study.run_osrbench_forked("status")
    assert study.list_pending_jobs() == OUTDATED_JOBS | {"tables"}
    study.run_forked()
    assert read_metrics(study) == expected
    assert "Nothing to be done" in study.run_forked()
    study.update_config(methods=[*study.config["methods"], "knn"])
    study.run_forked()
    assert "k-NN" in study.read_tables()["tables/table2.csv"]
    assert study.list_trainings() == []


def test_migration_under_other_settings_keeps_weights(study):
    expected = read_accuracies(study)
    shutil.rmtree(study.results_directory / "checkpoints")
    study.run_forked("--config", "seed=1", "methods=softmax,nearest-mean")
    output = study.run_forked()
    assert ": 0 trainings" in output
    assert "rule nearest_mean:" not in output
    assert read_accuracies(study) == pytest.approx(expected, abs=0.03)


def test_training_reuses_final_checkpoint_of_earlier_settings(study):
    study.run_forked("results/s/models/softmax/digits/0.safetensors", "--config", "epochs=1")
    assert study.read_record("train/softmax/digits/0")["spec"]["settings"]["recipe"]["epochs"] == 1
    assert study.list_trainings() == []


def test_interrupted_training_resumes_from_checkpoint(fixture_directory):
    study = StudyDirectory.open(fixture_directory / "interrupted")
    study.run_forked()
    assert [epoch_count for _, epoch_count, _ in study.list_trainings()] == ["2"]  # of 3 epochs
    assert "missing" not in study.read_tables()["tables/table2.csv"]


@pytest.mark.parametrize("kill_at_write", [1, 5, 12, 24, 41, 47])
def test_interrupted_migration_keeps_results(study, kill_at_write):
    expected = read_metrics(study)
    assert study.run_forked(kill_at_write=kill_at_write) is None
    assert study.list_pending_jobs() <= OUTDATED_JOBS | {"tables"}
    study.run_forked()
    assert read_metrics(study) == expected


def test_newer_user_code_requires_touch_or_forcerun(study):
    os.utime(study.path / "methods/center_loss.py")
    output = study.run_forked(expect_success=False)
    assert "methods/center_loss.py" in output
    assert "`--forcerun train_center_loss`" in output
    assert len(study.list_pending_trainings("--forcerun", "train_center_loss")) == 2
    study.run_forked("--touch")
    assert study.list_pending_trainings() == set()


def test_unknown_builtin_fingerprint_retrains(study):
    record = study.read_record("train/softmax/digits/0")
    record["job"]["code"]["osrbench.methods.softmax:SoftMax"] = "0" * 16
    study.write_file("results/s/logs/train/softmax/digits/0.json", json.dumps(record))
    assert study.list_pending_trainings() == {"train/softmax/digits/0"}


def test_migration_compares_images_with_prepared_arrays(fixture_directory):
    study = StudyDirectory.open(fixture_directory / "photos")
    for path in study.path.glob("images/*/*"):
        os.utime(path)
    assert study.list_pending_jobs() == {"tables"}
    Image.open(study.path / "images/b/7.png").rotate(90).save(study.path / "images/b/7.png")
    assert study.list_pending_trainings() == {"train/softmax/images/0"}


def test_merge_gives_equal_rows_before_and_after_migration(study):
    def merge_studies(directory):
        output = study.run_osrbench_forked("merge", "s", "t", "--into", directory)
        return "\n".join(line for line in output.splitlines() if "±" in line)

    methods = "methods=softmax,openmax,center-loss,nearest-mean"
    study.run_forked("--config", "study=t", "first_trial=1", methods)
    expected = merge_studies("before")
    assert expected.count("±") == 2 * (1 + 5)  # two tables, each with a caption and five methods
    study.run_forked()
    assert merge_studies("after") == expected


def test_merge_rejects_summaries_with_unverified_code(study):
    (study.path / "summaries").mkdir()
    for name in ("study.json", "metrics.csv", "jobs.jsonl"):
        shutil.copy(study.results_directory / name, study.path / "summaries")
    study.run_forked("--config", "study=t", "first_trial=1", "methods=softmax")
    output = study.run_osrbench_forked(
        "merge", "summaries", "t", "--into", "merged", expect_success=False
    )
    assert "the code of small:Small in train softmax: unverified" in output
    assert "Run that study once with this release" in output


def test_export_from_unmigrated_study_equals_released_export(fixture_directory):
    study = StudyDirectory.open(fixture_directory / "photos")
    study.run_osrbench_forked("export", "knn", fixture_directory / "new")
    expected, actual = (
        list(Recognizer(fixture_directory / name).predict(fixture_directory / "queries"))
        for name in ("exports/knn", "new")
    )
    assert actual == expected


def test_export_from_unmigrated_study_uses_edited_accept(study, tmp_path):
    study.update_config(accept=0.5)
    study.run_osrbench_forked("export", "energy", tmp_path / "model")
    rows = read_csv(study.results_directory / "predictions/energy/digits/0.csv")
    scores = sorted(float(row["score"]) for row in rows if row["part"] == "validation")
    assert Recognizer(tmp_path / "model").metadata.threshold == scores[(len(scores) + 1) // 2 - 1]


@pytest.mark.parametrize("method", ["center-weak", "energy", "offset", "knn"])
def test_released_export_reproduces_predictions(fixture_directory, method):
    expected = read_csv(fixture_directory / f"{method}.csv")
    # The expected scores were computed in float32.
    with mock.patch("torch.cpu.get_capabilities", return_value={"avx512_bf16": False}):
        recognizer = Recognizer(fixture_directory / "exports" / method, "cpu")
        predictions = list(recognizer.predict(fixture_directory / "queries"))
    assert [prediction.label for prediction in predictions] == [row["label"] for row in expected]
    assert [prediction.score for prediction in predictions] == pytest.approx(
        [float(row["score"]) for row in expected], abs=1e-4
    )


def test_record_with_original_references_is_migrated(study):
    job_name, paths = "train/softmax/digits/0", Paths(study.results_directory)
    record = study.read_record(job_name)
    record["job"]["settings"]["training"] = "osrbench.methods.arpl:ConfusingARPL"
    record["job"]["code"] = {  # the fingerprints of release 519e70b
        "osrbench.steps.train:train": "f8c7fd1beecba8d5",
        "osrbench.methods.arpl:ConfusingARPL": "17d296b0207e55dd",
    }
    write_json(paths.get_record(job_name), record)
    spec = read_record(paths, job_name).spec
    assert spec.step == "osrbench.steps.train:train_model"
    assert spec.settings["training"] == "osrbench.methods.arpl:ARPLConfusingSamples"
    assert spec.code == dict.fromkeys([spec.step, spec.settings["training"]], "version 1")


def test_manifest_with_original_benchmark_fields_is_migrated(study):
    path = study.results_directory / "study.json"
    values = read_json(path)
    stored_benchmark = values["benchmarks"]["digits"]
    stored_benchmark["trains_as"] = "other"
    write_json(path, values)
    benchmark = Manifest.read(study.results_directory).benchmarks["digits"]
    assert list(benchmark.published_methods) == stored_benchmark["rows"]
    assert benchmark.split_name == stored_benchmark["splits_of"] == "mnist"
    assert benchmark.model_benchmark == "other"


@pytest.mark.parametrize("manifest_path", REFERENCE_MANIFESTS, ids=lambda path: path.parent.name)
def test_reference_study_reproduces_metrics_and_tables(manifest_path):
    directory = manifest_path.parent
    results = Results.read(directory)
    expected_rows = {
        tuple((row | {"trial": int(row["trial"]), "value": float(row["value"])}).values())
        for row in read_csv(directory / "metrics.csv")
    }
    assert set(results.metrics.itertuples(index=False, name=None)) == expected_rows
    expected_tables = {x.stem: x.read_text() for x in directory.glob("tables/table[1-4].md")}
    assert {x.name: x.to_markdown() for x in build_paper_tables(results)} == expected_tables


def test_newer_format_error_names_file(tmp_path):
    (tmp_path / "study.json").write_text('{"format": 3}')
    with pytest.raises(StudyError, match=r"study\.json has format 3, and needs a newer osrbench"):
        Manifest.read(tmp_path)
    torch.save({"format": 3}, tmp_path / "checkpoint.pt")
    with pytest.raises(StudyError, match=r"checkpoint\.pt has format 3"):
        Checkpoint(tmp_path / "checkpoint.pt").load()
