"""The sweep, feature and sample figures and Table 4, on synthetic data in MNIST's format."""

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from PIL import Image
from sklearn.metrics import roc_auc_score
from support import create_image_directory, create_small_study, write_random_mnist

from osrbench.scorers.open_max import OpenMax
from osrbench.steps.figures import TAIL_SIZES, plot_samples

METHOD_LABELS = {"softmax": "SoftMax", "openmax": "OpenMax", "slcpl": "SLCPL (equations)"}
OUTLIER_LABELS = {"omniglot": "Omniglot", "mnist-noise": "MNIST-noise", "noise": "Noise"}
RENDERED_FIGURES = [
    "sweeps-mnist-openness",
    "plane-mnist-features",
    "centre-mnist-features",
    "maps-mnist-features",
    "tsne-mnist-tsne",
]


@pytest.fixture(scope="module")
def results_directory(tmp_path_factory, blocked_network):
    """Of the overlay datasets, only CIFAR10 is available."""
    study = create_small_study(
        tmp_path_factory.mktemp("figures"),
        recipe={"max_steps": 1},
        benchmarks=["mnist-outliers", "mnist-openness", "mnist-features"],
        methods=list(METHOD_LABELS),
        sources={"cifar10": "cifar10", "omniglot": "omniglot", "noise": "noise"},
    )
    write_random_mnist(study.path / "data", seed=0)
    create_image_directory(study.path, {"cifar10/cat": 7, "omniglot": 8, "noise": 9})
    study.run_forked(rendered_files=[f"{name}.png" for name in RENDERED_FIGURES])
    return study.results_directory


def read_series(results_directory, figure, panel, series):
    """Return the points (N, 2) of one series in a figure's CSV file."""
    points = pd.read_csv(results_directory / f"figures/{figure}.csv")
    return points.set_index(["panel", "series"]).sort_index().loc[panel, series][["x", "y"]].values


def read_group_masks(results_directory, benchmark):
    """Return a mask over the test split's rows for each series of a feature figure."""
    split = pd.read_csv(results_directory / f"splits/{benchmark}/0.test.csv")
    return {
        "Known": (split.part == "test") & (split.label >= 0),
        "Unknown digits": (split.part == "test") & (split.label < 0),
        "CIFAR10": split.part == "cifar10",
    }


def read_features(results_directory, training):
    return np.load(results_directory / f"outputs/{training}/mnist-features/0.test.npz")["features"]


@pytest.mark.parametrize("figure", RENDERED_FIGURES)
def test_figure_is_rendered_and_included_in_report(results_directory, figure):
    pixels = np.asarray(Image.open(results_directory / f"figures/{figure}.png").convert("RGB"))
    assert (np.ptp(pixels, axis=2) > 50).sum() > 20  # only plotted data is not gray
    assert f'{figure}"' in (results_directory / "report.html").read_text()


@pytest.mark.parametrize("kind", ["known", "unknown"])
def test_tail_sweep_matches_metrics_at_default_tail(results_directory, kind):
    panel = f"{kind.title()}s, threshold from validation"
    recalls = dict(read_series(results_directory, "sweeps-mnist-openness", panel, "OpenMax"))
    assert tuple(recalls) == TAIL_SIZES
    metrics = pd.read_csv(results_directory / "measures/openmax/mnist-openness/0.csv")
    expected = metrics.set_index(["unknowns", "metric"]).value["all", f"{kind}_recall"]
    assert recalls[OpenMax.tail] == pytest.approx(100 * expected, abs=1e-3)


def test_threshold_sweep_matches_predictions(results_directory):
    panel = "Unknowns, by threshold"
    points = read_series(results_directory, "sweeps-mnist-openness", panel, "SoftMax")
    predictions = pd.read_csv(results_directory / "predictions/softmax/mnist-openness/0.csv")
    scores = predictions.score[predictions.true == "unknown"]
    expected = [(x, 100 * (scores < x).mean()) for x in np.arange(100) / 100]
    np.testing.assert_allclose(points, expected, atol=1e-3)


@pytest.mark.parametrize("training", ["softmax", "slcpl"])
@pytest.mark.parametrize("series", ["Known", "CIFAR10"])
def test_plane_points_equal_features(results_directory, training, series):
    mask = read_group_masks(results_directory, "mnist-features")[series]
    panel = f"{METHOD_LABELS[training]}: open set"
    points = read_series(results_directory, "plane-mnist-features", panel, series)
    np.testing.assert_allclose(points, read_features(results_directory, training)[mask], rtol=1e-5)


def test_center_histogram_measures_distance_to_mean_prototype(results_directory):
    model_path = results_directory / "models/slcpl/mnist-features/0.safetensors"
    center = safetensors.numpy.load_file(model_path)["prototypes"].mean(axis=0)
    masks = read_group_masks(results_directory, "mnist-features")
    distances = np.linalg.norm(read_features(results_directory, "slcpl") - center, axis=1)
    max_distance = np.quantile(distances[masks["Known"] | masks["CIFAR10"]], 0.999)
    counts, edges = np.histogram(distances[masks["Known"]], bins=40, range=(0, max_distance))
    points = read_series(
        results_directory, "centre-mnist-features", METHOD_LABELS["slcpl"], "Known"
    )
    expected = np.c_[edges[:-1], 100 * counts / masks["Known"].sum()]
    np.testing.assert_allclose(points, expected, rtol=1e-4)


def test_tsne_has_one_distinct_point_per_image(results_directory):
    for series, mask in read_group_masks(results_directory, "mnist-tsne").items():
        points = read_series(
            results_directory, "tsne-mnist-tsne", "SLCPL (equations): open set", series
        )
        assert len(np.unique(points, axis=0)) == mask.sum()


@pytest.mark.parametrize("has_sources", [False, True])
def test_plot_samples_shows_images_below_sources(tmp_path, has_sources):
    red, blue = (255, 0, 0), (0, 0, 255)
    arrays = {"images": np.full((16, 8, 8, 3), red, np.uint8)}
    if has_sources:
        arrays["sources"] = np.full((16, 8, 8, 3), blue, np.uint8)
    np.savez(tmp_path / "synthetic.npz", **arrays)
    plot_samples(tmp_path / "samples.png", synthetic=tmp_path / "synthetic.npz", title="Samples")
    pixels = np.asarray(Image.open(tmp_path / "samples.png").convert("RGB"))
    image_rows, source_rows = (np.nonzero((pixels == x).all(axis=2))[0] for x in (red, blue))
    assert (tmp_path / "samples.pdf").read_bytes().startswith(b"%PDF")
    assert len(image_rows) > 16 * 8 * 8
    assert len(source_rows) == pytest.approx(len(image_rows) if has_sources else 0, rel=0.05)
    assert (source_rows < image_rows.min()).all()


def test_table4_has_auroc_of_each_outlier_dataset(results_directory):
    table = pd.read_csv(results_directory / "tables/table4.csv", na_values="–")
    assert list(table.columns) == ["Panel", "Method", *OUTLIER_LABELS.values()]
    auroc_panel = table[table.Panel == "AUROC"].set_index("Method")
    for method, method_label in METHOD_LABELS.items():
        predictions = pd.read_csv(results_directory / f"predictions/{method}/mnist-outliers/0.csv")
        for dataset, dataset_label in OUTLIER_LABELS.items():
            rows = predictions[predictions.part.isin(["test", dataset])]
            expected = 100 * roc_auc_score(rows.part == "test", rows.score)
            assert auroc_panel.loc[method_label, dataset_label] == pytest.approx(expected, abs=0.06)
