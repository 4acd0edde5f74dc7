"""The examples of `add-a-method.md` run as written, in the released and in the current docs."""

import pytest
import yaml
from support import (
    CURRENT_DOCS,
    RELEASED_DOCS,
    StudyDirectory,
    create_small_study,
    read_code_blocks,
    read_documented_files,
    run_shell_example,
)

from osrbench.files import read_csv
from osrbench.storage.metadata import read_model_metadata

RELEASED_METHODS = {
    *("center-loss", "energy", "nearest-mean"),
    *("center-weak", "center-strong", "openmax-60", "small"),
}
# The docs show only the class of one example, and only the rule of the other.
FINE_TUNED_HEAD_RULE = """
use rule train as train_fine_tuned_head with:
    output: model("fine-tuned-head")
    params: training="fine_tuned_head:FineTunedHead"

method("fine-tuned-head", training="fine-tuned-head", scorer="max_logit")
"""
OUTLIER_EXPOSURE_CLASS = """
from torch.nn import functional as F

from osrbench.methods.softmax import SoftMax


class OutlierExposure(SoftMax):
    def loss(self, images, labels):
        class_count = self.task.classes
        one_hot = F.one_hot(labels, class_count + 1).float()
        targets = one_hot[:, :-1] + one_hot[:, -1:] / class_count
        return F.cross_entropy(self.outputs(images)["logits"], targets)
"""


def read_accuracies(study):
    return {
        row["method"]: float(row["value"])
        for row in read_csv(study.results_directory / "metrics.csv")
        if (row["metric"], row["unknowns"]) == ("accuracy", "all")
    }


def find_code_block(substring):
    blocks = read_code_blocks(CURRENT_DOCS / "add-a-method.md")
    (block,) = (block for block in blocks if substring in block)
    return block


@pytest.mark.parametrize(
    ("docs_directory", "expected_methods"),
    [(RELEASED_DOCS, RELEASED_METHODS), (CURRENT_DOCS, RELEASED_METHODS | {"prior"})],
    ids=["released", "current"],
)
def test_example_files_and_commands_run(tmp_path, docs_directory, expected_methods):
    files = read_documented_files(docs_directory)
    study = StudyDirectory(tmp_path, methods=["own"], **yaml.safe_load(files.pop("config.yaml")))
    data_files = {"priors.txt": "1 1 1 1 1 1", "offsets/digits.txt": "0 0 0 0 0 0"}
    for name, text in (files | data_files).items():
        study.write_file(name, text)

    (script,) = read_code_blocks(docs_directory / "add-a-method.md", "sh")
    outputs = run_shell_example(script, study.path)
    assert outputs["check"].count("ok      center-loss") == 3
    assert "| Center, λ = 0.001" in outputs["run"]
    accuracies = read_accuracies(study)
    assert accuracies.keys() == expected_methods
    assert accuracies["nearest-mean"] > 0.85

    models = {
        path.parts[-3]: read_model_metadata(path)
        for path in study.results_directory.glob("models/*/digits/0.safetensors")
    }
    assert models["center-loss+center-weak"].settings == {"pull": 0.001}
    assert models["center-loss+center-strong"].settings == {"pull": 0.1}
    assert models["softmax+small"].recipe.network == "small:Small"
    assert "softmax+openmax-60" not in models  # that variant shares SoftMax's model


def test_stage_and_synthetic_input_examples_run(tmp_path):
    study = create_small_study(tmp_path, methods=["fine-tuned-head", "exposure"])
    study.write_file("methods/fine_tuned_head.py", find_code_block("class FineTunedHead"))
    study.write_file("methods/fine_tuned_head.smk", FINE_TUNED_HEAD_RULE)
    study.write_file("methods/outlier_exposure.py", OUTLIER_EXPOSURE_CLASS)
    declaration = 'method("exposure", training="outlier-exposure", scorer="max_logit")'
    rule = find_code_block("train_outlier_exposure")
    study.write_file("methods/outlier_exposure.smk", f"{rule}\n{declaration}\n")
    study.run_forked()

    assert read_accuracies(study).keys() == {"fine-tuned-head", "exposure"}
    epoch_counts = {name.split()[0]: count for _, count, name in study.list_trainings()}
    assert (epoch_counts["softmax"], epoch_counts["fine-tuned-head"]) == ("1", "2")  # one per stage
    upstream = study.read_record("train/outlier-exposure/digits/0")["spec"]["upstream"]
    assert upstream["synthetic"] == [study.read_record("select/digits/0")["key"]]
    assert upstream["initial"] == [study.read_record("train/softmax/digits/0")["key"]]
    assert 'samples-gan-digits"' in (study.results_directory / "report.html").read_text()
