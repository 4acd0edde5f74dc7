"""The recipes `frozen` and `finetune`, with random weights in an offline Hugging Face cache."""

import json
import shutil

import numpy as np
import pytest
import safetensors.torch
import torch
from forked import run_forked
from support import (
    RELEASED_DOCS,
    create_backbone,
    create_image_directory,
    create_small_study,
    read_code_blocks,
    run_shell_example,
    write_hub_cache,
)

from osrbench.files import read_csv
from osrbench.recognizer import Recognizer
from osrbench.training.devices import CPU, get_autocast_dtype

pytest.importorskip("timm")

DEFAULT_BACKBONE, TINY_BACKBONE = "resnet18.a1_in1k", "test_resnet.r160_in1k"
RELATIVE_TOLERANCE = 0.02 if get_autocast_dtype(CPU) == torch.bfloat16 else 1e-4
PROCESS_STATE_SCRIPT = """
import ctypes, json, random, sys

import numpy as np
import torch
from PIL import Image

symbol_names = []
sys.addaudithook(lambda event, values: event == "ctypes.dlsym" and symbol_names.append(values[1]))


def get_process_state():
    _, numpy_keys, numpy_position, *_ = np.random.get_state()
    return {
        "max_image_pixels": Image.MAX_IMAGE_PIXELS,
        "torch_random": torch.get_rng_state().tolist(),
        "numpy_random": (numpy_keys.tolist(), numpy_position),
        "python_random": random.getstate(),
        "cudnn_benchmark": torch.backends.cudnn.benchmark,
        "grad_enabled": torch.is_grad_enabled(),
        "mallopt_lookups": symbol_names.count("mallopt"),
    }


def print_changes():
    print(json.dumps([key for key, value in get_process_state().items() if value != initial[key]]))


torch.backends.cudnn.benchmark = True  # inference sets it to False
initial = get_process_state()

from osrbench.recognizer import Recognizer

predictions = Recognizer(sys.argv[1], "cpu").predict(sys.argv[2])
assert next(predictions).label
print_changes()
assert all(prediction.label for prediction in predictions)
print_changes()
hasattr(ctypes.CDLL(None), "mallopt")
print_changes()
"""


@pytest.fixture(scope="module")
def hub_cache(tmp_path_factory, blocked_network):
    directory = tmp_path_factory.mktemp("hub")
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("HF_HUB_CACHE", str(directory))
        monkeypatch.setenv("HF_HUB_OFFLINE", "1")
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")  # `init` writes no `device` key
        yield directory


@pytest.fixture(scope="module")
def frozen_workspace(tmp_path_factory, hub_cache):
    """The result of the commands in the released `own-images.md`, whose `init` selects `frozen`.

    The study is then renamed to `moved`, and the cache is emptied, so the export can use neither.
    """
    write_hub_cache(hub_cache, DEFAULT_BACKBONE)
    directory = tmp_path_factory.mktemp("frozen")
    create_image_directory(directory, {"photos/a": 20, "photos/b": 20, "other-things": 4})
    shutil.copytree(directory / "other-things", directory / "new-photos/other")
    for name in ("a", "b"):
        shutil.copy(directory / f"photos/{name}/0.png", directory / f"new-photos/{name}.png")
    (script,) = read_code_blocks(RELEASED_DOCS / "own-images.md", "sh")
    assert list(run_shell_example(script, directory)) == ["init", "run", "export", "predict"]
    (directory / "study").rename(directory / "moved")
    shutil.rmtree(hub_cache / f"models--timm--{DEFAULT_BACKBONE}")
    return directory


@pytest.fixture(scope="module")
def finetune_workspace(tmp_path_factory, hub_cache):
    """The same layout, for two steps of `finetune` with a user's method."""
    write_hub_cache(hub_cache, TINY_BACKBONE)
    directory = tmp_path_factory.mktemp("finetune")
    create_image_directory(directory, {"photos/a": 20, "photos/b": 20, "other-things": 4})
    variant = {"method": "center-loss", "pretrained": TINY_BACKBONE, "max_steps": 2}
    config = {"images": "../photos", "unknown": "../other-things", "benchmarks": None, "size": 16}
    study = create_small_study(
        directory / "study", methods=["tiny"], variants={"tiny": variant}, **config
    )
    study.update_config(recipe="finetune")
    study.run_forked()
    study.run_osrbench_forked("export", "tiny", "../model")
    study.path.rename(directory / "moved")
    shutil.rmtree(hub_cache / f"models--timm--{TINY_BACKBONE}")
    return directory


def test_released_commands_compare_five_methods(frozen_workspace):
    rows = read_csv(frozen_workspace / "moved/results/images/metrics.csv")
    assert {row["method"] for row in rows} == {"softmax", "mls", "openmax", "knn", "slcpl"}
    assert {row["trial"] for row in rows} == {"0", "1", "2"}
    assert (frozen_workspace / "moved/results/images/report.html").exists()


def test_released_python_example_matches_predict_command(frozen_workspace, monkeypatch, capsys):
    (script,) = read_code_blocks(RELEASED_DOCS / "own-images.md", "python")
    monkeypatch.chdir(frozen_workspace)
    exec(script, {})
    paths, labels, scores = zip(*map(str.split, capsys.readouterr().out.splitlines()), strict=True)
    rows = read_csv(frozen_workspace / "moved/labels.csv")
    assert len(rows) == 6
    assert [f"../{path}" for path in paths] == [row["path"] for row in rows]
    assert list(labels) == [row["label"] for row in rows]
    expected_scores = [float(row["score"]) for row in rows]
    assert list(map(float, scores)) == pytest.approx(expected_scores, rel=RELATIVE_TOLERANCE)


def test_extracted_features_match_timm(frozen_workspace):
    results_directory = frozen_workspace / "moved/results/images"
    pixels = np.load(results_directory / "datasets/rejects-all.npy")
    backbone = create_backbone(DEFAULT_BACKBONE)
    mean, std = (torch.tensor(backbone.pretrained_cfg[name]) for name in ("mean", "std"))
    images = ((torch.from_numpy(pixels) / 255 - mean) / std).permute(0, 3, 1, 2)
    with torch.no_grad():
        expected = backbone.forward_head(backbone.forward_features(images), pre_logits=True).numpy()
    actual = np.load(results_directory / f"features/{DEFAULT_BACKBONE}/rejects-all.npy")
    assert actual.shape == (4, 512)
    assert np.linalg.norm(actual - expected) < RELATIVE_TOLERANCE * np.linalg.norm(expected)


def test_finetune_starts_from_downloaded_weights(finetune_workspace):
    trained_weights = safetensors.torch.load_file(finetune_workspace / "model/model.safetensors")
    backbone = create_backbone(TINY_BACKBONE)
    backbone.reset_classifier(0)
    max_changes = [
        (trained_weights[f"network.body.model.{name}"] - parameter).abs().max().item()
        for name, parameter in backbone.named_parameters()
    ]
    # Each of the two Adam steps changes a weight by at most about lr=3e-4.
    assert min(max_changes) > 0
    assert max(max_changes) < 1e-3


@pytest.mark.parametrize(
    ("recipe", "predictions_path"),
    [
        ("frozen", "moved/results/images/predictions/mls/images/0.csv"),
        ("finetune", "moved/results/s/predictions/tiny/images/0.csv"),
    ],
    ids=["frozen", "finetune"],
)
def test_export_reproduces_scores_without_study(request, recipe, predictions_path):
    workspace = request.getfixturevalue(f"{recipe}_workspace")
    rows = read_csv(workspace / predictions_path)
    expected = [float(row["score"]) for row in rows if row["true"] == "unknown"]
    predictions = Recognizer(workspace / "model", "cpu").predict(workspace / "other-things")
    tolerance = RELATIVE_TOLERANCE * max(abs(float(row["score"])) for row in rows)
    assert len(expected) == 4
    assert [x.score for x in predictions] == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("recipe", ["frozen", "finetune"])
def test_recognizer_keeps_process_state(request, tmp_path, recipe):
    workspace = request.getfixturevalue(f"{recipe}_workspace")
    script_path = tmp_path / "application.py"
    script_path.write_text(PROCESS_STATE_SCRIPT)
    output = run_forked("python", script_path, "model", "other-things", cwd=workspace)
    during_predict, after_predict, after_control = map(json.loads, output.splitlines()[-3:])
    assert during_predict == []
    assert after_predict == []
    assert after_control == ["mallopt_lookups"]  # the audit hook does detect a lookup
