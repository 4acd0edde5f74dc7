"""Stored files that contain the original names of renamed code still open.

`test_migration.py` tests the job records and `study.json` of format 1.
"""

import json
import shutil

import numpy as np
import pytest
import safetensors.numpy
from support import create_small_study

from osrbench.code.loader import load_reference
from osrbench.files import read_json, write_json
from osrbench.methods.rotation import RotationClassifier
from osrbench.recognizer import Recognizer
from osrbench.scorers.logit_mahalanobis import LogitMahalanobis
from osrbench.storage.manifest import Manifest
from osrbench.storage.migrations import read_format1_fingerprints
from osrbench.storage.paths import Paths
from osrbench.storage.records import list_job_names, read_record

# These are not read from `versions.yaml`, so that a deleted entry fails the tests.
ORIGINAL_NAMES = {
    "osrbench.methods.rotation:RotationClassifier": "osrbench.methods.turns:QuarterTurns",
    "osrbench.scorers.logit_mahalanobis:LogitMahalanobis": (
        "osrbench.scorers.logit_and_distance:LogitAndDistance"
    ),
    "osrbench.steps.data:prepare_dataset": "osrbench.steps.data:prepare",
    "osrbench.steps.data:split_dataset": "osrbench.steps.data:split",
    "osrbench.steps.train:train_model": "osrbench.steps.train:train",
    "osrbench.steps.embed:embed_split": "osrbench.steps.train:embed",
    "osrbench.steps.score:score_outputs": "osrbench.steps.score:score",
    "osrbench.steps.measure:measure_predictions": "osrbench.steps.measure:measure",
    "osrbench.steps.figures:plot_scores": "osrbench.steps.figures:scores",
    "osrbench.steps.report:write_tables": "osrbench.steps.report:tables",
    "published_methods": "rows",
    "split_name": "splits_of",
    "model_benchmark": "trains_as",
}


@pytest.fixture(scope="module")
def exported_study(tmp_path_factory):
    """A finished study with a renamed training and a renamed scorer, and its `export` directory."""
    study = create_small_study(tmp_path_factory.mktemp("renamed"), methods=["turns-distance"])
    study.run_forked()
    study.run_osrbench_forked("export", "turns-distance", "export")
    return study


def restore_original_names(path):
    text = original_text = path.read_text()
    for current_name, original_name in ORIGINAL_NAMES.items():
        original_text = original_text.replace(f'"{current_name}"', f'"{original_name}"')
    assert original_text != text
    path.write_text(original_text)


def restore_original_training(model_path, format_number):
    with safetensors.safe_open(model_path, "numpy") as file:
        metadata = json.loads(file.metadata()["osrbench"])
    metadata |= {"format": format_number, "training": ORIGINAL_NAMES[metadata["training"]]}
    weights = safetensors.numpy.load(model_path.read_bytes())
    safetensors.numpy.save_file(weights, model_path, {"osrbench": json.dumps(metadata)})


def test_every_released_reference_loads():
    references = read_format1_fingerprints()
    assert "osrbench.methods.osrci:OneVsRest" in references
    for reference in references:
        assert load_reference(reference).__name__ == reference.partition(":")[2]


@pytest.mark.parametrize("format_number", [1, 2])
def test_export_with_original_references_gives_equal_scores(
    exported_study, tmp_path, format_number
):
    directory = shutil.copytree(exported_study.path / "export", tmp_path / "export")
    restore_original_training(directory / "model.safetensors", format_number)
    restore_original_names(directory / "export.json")
    if format_number == 1:
        values = read_json(directory / "export.json") | {"format": 1}
        values["look"] = values.pop("preprocessing")
        del values["training_inputs"], values["scorer_inputs"]
        write_json(directory / "export.json", values)

    recognizer = Recognizer(directory)
    assert type(recognizer.model) is RotationClassifier
    assert type(recognizer.scorer) is LogitMahalanobis
    pixels = np.random.default_rng(0).integers(256, size=(5, 8, 8, 3), dtype=np.uint8)
    expected = Recognizer(exported_study.path / "export").score(pixels).score
    np.testing.assert_array_equal(recognizer.score(pixels).score, expected)


def test_format2_study_with_original_names_stays_current(exported_study, tmp_path):
    study = exported_study.copy_to(tmp_path / "study")
    directory, paths = study.results_directory, Paths(study.results_directory)
    manifest, tables = Manifest.read(directory), study.read_tables()
    records = {name: read_record(paths, name) for name in [*list_job_names(paths), "tables"]}
    restore_original_training(directory / "models/turns/digits/0.safetensors", format_number=2)
    for path in (*map(paths.get_record, records), paths.manifest, directory / "jobs.jsonl"):
        restore_original_names(path)

    assert Manifest.read(directory) == manifest
    assert {name: read_record(paths, name) for name in records} == records
    assert study.list_pending_jobs() == set()

    for name in ("outputs", "predictions", "measures"):
        shutil.rmtree(directory / name)
    assert "rule embed:" in study.run_forked()  # that job loads the model file
    assert study.read_tables() == tables
    assert study.list_trainings() == []
