"""The default study, on small random datasets in the official file formats."""

import re

import numpy as np
import pandas as pd
import pytest
from dataset_files import write_all_datasets
from support import create_image_directory, create_small_study, write_hub_cache

from osrbench.data.benchmarks import load_benchmarks
from osrbench.storage.metadata import read_model_metadata

BACKBONE = "test_resnet.r160_in1k"
TABLE_COLUMNS = {
    1: ["MNIST", "SVHN", "CIFAR10"],
    2: ["MNIST", "SVHN", "CIFAR10", "CIFAR+10", "CIFAR+50", "TinyImageNet"],
    3: ["ImageNet-crop", "ImageNet-resize", "LSUN-crop", "LSUN-resize"],
    4: ["Omniglot", "MNIST-noise", "Noise"],
}


@pytest.fixture(scope="module")
def default_run(tmp_path_factory, blocked_network):
    """Return the finished study and its output. The generated noise set has only 20 images."""
    directory = tmp_path_factory.mktemp("default")
    config = {"benchmarks": None, "methods": None, "sources": {"noise": "noise"}}
    study = create_small_study(directory, {"max_steps": 1, "batch": 8}, **config)
    write_all_datasets(directory / "data", np.random.default_rng(0))
    create_image_directory(directory, {"noise": 20})
    return study, study.run_forked()


@pytest.fixture(scope="module")
def results_directory(default_run):
    return default_run[0].results_directory


def read_table(results_directory, name):
    return pd.read_csv(results_directory / f"tables/{name}.csv", dtype=str)


def test_default_study_measures_twelve_benchmarks(results_directory):
    expected = {name for name, benchmark in load_benchmarks().items() if benchmark.in_papers}
    assert len(expected) == 12
    metrics = pd.read_csv(results_directory / "metrics.csv")
    assert set(metrics.benchmark) == expected | {"mnist-tsne"}
    assert np.isfinite(metrics.value).all()
    for name in ("cifar100", "mnist", "hasy"):
        assert (results_directory / f"figures/openness-{name}.csv").exists()


@pytest.mark.parametrize(("number", "columns"), TABLE_COLUMNS.items())
def test_table_has_value_in_every_cell(results_directory, number, columns):
    table = read_table(results_directory, f"table{number}")
    if "Panel" in table:
        table = table[table.Panel == "AUROC"].drop(columns="Panel")
    assert list(table.columns) == ["Method", *columns]
    assert table[columns].astype(float).stack().between(0, 100).all()
    labels = set(table.Method)
    assert not labels & {"PL", "GCPL", "SLCPL"}
    assert {"SLCPL (released)", "SLCPL (released) by distance", "SLCPL (equations)"} < labels
    assert ("Pixel statistics" in labels) == (number in (3, 4))
    assert ("DHRNet+SoftMax without reconstruction" in labels) == (number == 3)


def test_released_form_leads_each_published_comparison(results_directory):
    table = read_table(results_directory, "vs_published")
    rows = table[table.Method.str.startswith("SLCPL")].groupby(["Table", "Benchmark"]).first()
    assert list(rows.Method) == ["SLCPL (released)"] * sum(map(len, TABLE_COLUMNS.values()))


def test_synthetic_images_are_gray_only_for_gray_datasets(results_directory):
    for name in ("gan", "counterfactuals"):
        for benchmark, is_gray in (("mnist", True), ("cifar10", False)):
            images = np.load(results_directory / f"synthetic/{name}/{benchmark}/0.npz")["images"]
            assert (np.ptp(images, axis=-1).max() == 0) == is_gray


def test_table3_uses_unet_for_c2ae(results_directory):
    metadata = read_model_metadata(results_directory / "models/c2ae/cifar10-outliers/0.safetensors")
    assert metadata.settings == {"unet": True}


def test_every_rule_runs(default_run, tmp_path, monkeypatch):
    """A second study adds the methods that run on request, and a pretrained backbone."""
    default_study, output = default_run
    write_hub_cache(tmp_path / "hub", BACKBONE)
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    create_image_directory(tmp_path / "photos", dict.fromkeys("abc", 15))
    study = create_small_study(
        tmp_path,
        {"max_steps": 1},
        benchmarks=None,
        images="photos",
        size=8,
        methods=["arpl", "arpl-cs", "turns"],
        variants={"frozen": {"method": "knn", "recipe": "frozen", "pretrained": BACKBONE}},
    )
    output += study.run_forked("all", "data", "exportable_models")
    declared = set(re.findall(r"^\w+", default_study.run_forked("--list-rules"), re.M))
    finished = set(re.findall(r"^Finished jobid: \d+ \(Rule: (\w+)\)", output, re.M))
    assert declared - finished == {"train", "Using"}  # a template, and the profile's message
