"""Writes `model_outputs.json`. Like `create_fixtures.py`, it requires release 519e70b.

The models are too large to store, so their weights are a function of their shapes.
"""

import json
import math
import pkgutil
from pathlib import Path

import numpy as np
import torch

OUTPUTS_PATH = Path(__file__).with_name("model_outputs.json")
REFERENCES = [
    "osrbench.methods.arpl:ConfusingARPL",
    "osrbench.methods.c2ae:C2AE",
    "osrbench.methods.cgdl:CGDL",
    "osrbench.methods.crosr:Ladder",
    "osrbench.methods.crosr:Reconstructing",
    "osrbench.methods.pixels:PixelStatistics",
]
RECIPE = {"network": "osrbench.networks.classifier32:Classifier32", "optimizer": "sgd", "lr": 0.1}
METADATA = {
    "format": 1,
    "settings": {},
    "recipe": RECIPE | {"epochs": 1, "batch": 2},
    "classes": ["a", "b"],
    "size": 16,
}


def create_weights(shapes):
    """Return a state dict. `shapes` has the form `NAME:2x3 NAME:4 …`."""
    rng, weights = np.random.default_rng(0), {}
    for name, sizes in (entry.split(":") for entry in shapes.split()):
        shape = [int(size) for size in sizes.split("x") if size]
        values = rng.random(shape)
        if len(shape) > 1:  # He's uniform initialization
            values = (2 * values - 1) * math.sqrt(6 / math.prod(shape[1:]))
        weights[name] = torch.tensor(values, dtype=torch.float32)
    return weights


def compute_output_sample(model):
    """Return the last three values of each output, for one gray image."""
    pixels = np.random.default_rng(1).random((1, 1, 16, 16), np.float32).repeat(3, axis=1)
    with torch.no_grad():
        outputs = model.eval().outputs(torch.from_numpy(pixels))
    return {name: values.flatten()[-3:].tolist() for name, values in outputs.items()}


if __name__ == "__main__":
    from osrbench.config.recipes import Recipe
    from osrbench.training import Task

    lines = []
    for reference in REFERENCES:
        model = pkgutil.resolve_name(reference)(Task(2, 16, Recipe(**METADATA["recipe"])))
        tensors = model.state_dict().items()
        shapes = " ".join(f"{name}:{'x'.join(map(str, x.shape))}" for name, x in tensors)
        model.load_state_dict(create_weights(shapes))
        entry = {"shapes": shapes, "outputs": compute_output_sample(model)}
        lines.append(f" {json.dumps(reference)}: {json.dumps(entry)}")
    OUTPUTS_PATH.write_text("{\n" + ",\n".join(lines) + "\n}\n")
