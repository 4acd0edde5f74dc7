"""Compares the accuracy and AUROC of the trainer and the plain loop, on real MNIST."""

import argparse
from pathlib import Path

import networks
import numpy as np
import plain_loop
import torch

from osrbench.data.benchmarks import get_published_split, load_benchmarks
from osrbench.data.datasets import DatasetLocation, load_image_index
from osrbench.data.images import Preprocessing, preprocess_image
from osrbench.evaluation.ranking import Ranking
from osrbench.training.devices import get_device_name
from osrbench.training.inference import compute_outputs, prepare_for_inference
from osrbench.training.random_state import RandomState
from osrbench.training.trainer import Trainer


def load_mnist(part, data_dir):
    """Return pixels and labels. The training part has only the first trial's known classes."""
    known = get_published_split(load_benchmarks()["mnist"], "arpl", 0)["known"]
    index = load_image_index(DatasetLocation(dataset="mnist", part=part), data_dir)
    labels = np.array([known.index(name) if name in known else -1 for name in index.classes])
    rows = np.flatnonzero(labels >= 0) if part == "train" else np.arange(len(labels))
    pixels = np.array([preprocess_image(index.images[row], Preprocessing()) for row in rows])
    return pixels, labels[rows]


def run_plain_loop(model, training_data, test_pixels, device, seed):
    with RandomState((seed, 1), device).activate():
        for _ in plain_loop.iter_training_steps(model, model.stages()[0], *training_data, device):
            pass
    return plain_loop.compute_logits(model, test_pixels, device)


def run_trainer(model, training_data, test_pixels, device, seed):
    pixels, labels = (torch.from_numpy(array).to(device) for array in training_data)
    Trainer(model, pixels, labels, seed=seed, name="softmax").train()
    return compute_outputs(prepare_for_inference(model, device), test_pixels, device)["logits"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_dir", type=Path)
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    options = parser.parse_args()
    device = torch.device(options.device)
    training_data = load_mnist("train", options.data_dir)
    test_pixels, labels = load_mnist("test", options.data_dir)
    print(f"{get_device_name(device)}\n\n| Loop | Seed | Accuracy | AUROC |\n|---|---|---|---|")
    for name, run_loop in (("plain", run_plain_loop), ("tuned", run_trainer)):
        for seed in range(3):
            model = networks.create_model(
                networks.SOFTMAX, dataset="mnist", seed=seed, epochs=options.epochs
            )
            logits = run_loop(model, training_data, test_pixels, device, seed)
            ranking = Ranking(logits.max(1), labels >= 0, logits.argmax(1) == labels)
            metrics = ranking.compute_metrics()
            cells = " | ".join(f"{100 * metrics[metric]:.2f}" for metric in ("accuracy", "auroc"))
            print(f"| {name} | {seed} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
