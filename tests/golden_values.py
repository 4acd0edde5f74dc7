"""Computes the values that `tests/golden/` pins.

`python tests/golden_values.py KIND NAME...` records them anew. Do that only for a new entry, or
together with a higher result version in `workflow/osrbench/code/versions.yaml`.
"""

import hashlib
import json
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from dataset_files import CIFAR10_CLASSES, list_cifar100_classes
from support import load_digit_tensors

from osrbench.code.loader import load_reference, resolve_reference
from osrbench.commands.planning import plan_jobs
from osrbench.config.recipes import RecipeFile
from osrbench.config.study import StudyConfig
from osrbench.data.benchmarks import load_benchmarks, read_data_table
from osrbench.data.splits import build_test_split, build_training_split
from osrbench.files import write_json
from osrbench.plan.catalog import Catalog
from osrbench.training import Task
from osrbench.training.augmentation import convert_to_input
from osrbench.training.random_state import RandomState
from osrbench.training.trainer import Trainer

GOLDEN_DIRECTORY = Path(__file__).with_name("golden")
RECIPE_DIRECTORY = Path(__file__).parents[1] / "config/recipes"
STEP_COUNT = 3

SOFTMAX = "osrbench.methods.softmax:SoftMax"
# Name: the training's reference, its recipe, and overrides of that recipe.
TRAININGS = {
    name: (f"osrbench.methods.{reference}", "paper", {})
    for name, reference in {
        "softmax": "softmax:SoftMax",
        "gan": "gopenmax:ConditionalGAN",
        "g-softmax": "gopenmax:GSoftMax",
        "osrci-classifier": "osrci:OneVsRest",
        "osrci-gan": "osrci:EncoderDecoderGAN",
        "osrci": "osrci:OSRCI",
        "ladder": "crosr:LadderNetClassifier",
        "dhrnet": "crosr:DHRNetClassifier",
        "dhrnet-control": "crosr:DHRNetControl",
        "c2ae": "c2ae:C2AE",
        "c2ae, unet": "c2ae:C2AE",
        "cgdl": "cgdl:CGDL",
        "rpl": "arpl:RPL",
        "arpl": "arpl:ARPL",
        "arpl-cs": "arpl:ARPLConfusingSamples",
        "pl": "slcpl:PL",
        "gcpl": "slcpl:GCPL",
        "slcpl": "slcpl:SLCPL",
        "pl-released": "slcpl:ReleasedPL",
        "gcpl-released": "slcpl:ReleasedGCPL",
        "slcpl-released": "slcpl:ReleasedSLCPL",
        "turns": "rotation:RotationClassifier",
        "pixels": "pixel_statistics:PixelStatistics",
    }.items()
} | {
    "softmax, fast": (SOFTMAX, "fast", {"lr": 0.01, "filter_lr": 0.01}),
    "softmax, augmented": (SOFTMAX, "paper", {"cutout": 3, "warp": 0.2, "color": 0.4}),
    "softmax, adam": (SOFTMAX, "paper", {"optimizer": "adam", "lr": 1e-4, "warmup": 0.5}),
    "softmax, lenet_plus_plus": (SOFTMAX, "paper", {"network": "lenet_plus_plus"}),
}
TRAINING_SETTINGS = {"c2ae, unet": {"unet": True}}
# The name of the golden entry, and the scorer's current short name.
SCORERS = {
    "class_gaussians": "class_gaussians",
    "g_open_max": "g_open_max",
    "gaussians_and_error": "gaussian_reconstruction",
    "known_margin": "known_margin",
    "latent_open_max": "latent_open_max",
    "least_error": "min_reconstruction_error",
    "logit_and_distance": "logit_mahalanobis",
    "max_logit": "max_logit",
    "max_probability": "max_probability",
    "nearest_neighbor": "nearest_neighbor",
    "open_max": "open_max",
}
SPLIT_SETTINGS = {
    "arpl": {"splits": "arpl"},
    "neal": {"splits": "neal"},
    "random": {"splits": "random"},
    "tune": {"splits": "random", "tune": True},
}
KEY_SETTINGS = {
    "paper": {"methods": "all"},
    "frozen": {"methods": "knn", "recipe": "frozen"},
}


def hash_repr(value):
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def project_vector(values, count=8):
    """Return `count` fixed random projections, which preserve distances in expectation."""
    values = np.asarray(values, np.float64).ravel()
    rng = np.random.default_rng(0)
    return [float(f"{rng.standard_normal(values.size) @ values:.6g}") for _ in range(count)]


def flatten_parameters(model):
    return np.concatenate([[], *(p.detach().numpy().ravel() for p in model.parameters())])


def compute_training_values(name):
    """Train for `STEP_COUNT` float32 steps on 48 digits."""
    reference, recipe_name, overrides = TRAININGS[name]
    step_count = 1 if name == "osrci-gan" else STEP_COUNT  # its later steps amplify rounding
    overrides = {"batch": 16, "max_steps": step_count, "shift": 1, "lr": 0.001} | overrides
    recipe = RecipeFile(recipe_name, [RECIPE_DIRECTORY]).build_recipe("cifar10", overrides)
    recipe = recipe.model_copy(update={"network": resolve_reference(recipe.network, "networks")})
    pixels, labels = (tensor[:48] for tensor in load_digit_tensors())
    with RandomState(seed=0).activate():
        model = load_reference(reference, TRAINING_SETTINGS.get(name))(Task(3, 8, recipe))
        initial = flatten_parameters(model)
        updates = [update for stage in model.stages() for update in stage.updates]
        losses = [update.loss(convert_to_input(pixels), labels).item() for update in updates]
    with mock.patch("torch.cpu.get_capabilities", return_value={"avx512_bf16": False}):
        Trainer(model, pixels, labels, seed=0, name=name).train()
    values = {
        "state_dict": " ".join(
            f"{key}:{'x'.join(map(str, tensor.shape))}"
            for key, tensor in model.state_dict().items()
        ),
        "initial": project_vector(initial),
        "update": project_vector(flatten_parameters(model) - initial),
    }
    values |= {f"loss.{index}": [float(f"{loss:.6g}")] for index, loss in enumerate(losses)}
    if not name.endswith("gan"):
        with torch.no_grad():
            outputs = model.eval().outputs(convert_to_input(pixels[:8]))
        values |= {f"outputs.{key}": project_vector(tensor) for key, tensor in outputs.items()}
    return values


def compute_scorer_values(name):
    rng = np.random.default_rng(0)
    labels = np.arange(330) % 3
    widths = {"features": 6, "latent": 4, "errors": 3, "logits": 3}
    outputs = {key: rng.random((330, width), np.float32) for key, width in widths.items()}
    outputs["logits"][np.arange(300), labels[:300]] += 2
    outputs["error"] = rng.random(330)
    scorer = load_reference(resolve_reference(SCORERS[name], "scorers"))(list("abc"))
    scorer.state = scorer.fit({key: x[:280] for key, x in outputs.items()}, labels[:280])
    scores = scorer.score({key: x[280:] for key, x in outputs.items()})
    return {
        "state": " ".join(scorer.state),
        "predicted": hash_repr(scores.predicted.tolist()),
        "rejected": hash_repr(None if scores.rejected is None else scores.rejected.tolist()),
        "score": project_vector(scores.score),
    }


def list_class_names(dataset):
    """Return the classes that the published splits name, and fillers up to the dataset's count."""
    if dataset == "tinyimagenet":
        return read_data_table("splits.yaml")["tinyimagenet_wnids"]
    if dataset == "cifar10":
        return CIFAR10_CLASSES
    if dataset == "cifar100":
        return list_cifar100_classes()
    return list(map(str, range(95 if dataset == "hasyv2" else 10)))


def compute_split_values(name):
    """Hash both sides of two trials of every benchmark, on 30 placeholder images a class."""
    catalog, hashes = Catalog(StudyConfig(**SPLIT_SETTINGS[name])), {}
    with tempfile.TemporaryDirectory() as directory:

        class IndexFiles(dict):
            def __missing__(self, prepared):
                classes = list_class_names(prepared.rsplit("-", 1)[0]) * 30
                index = {"ids": list(map(str, range(len(classes)))), "classes": classes}
                write_json(Path(directory, f"{prepared}.json"), index | {"hashes": []})
                return self.setdefault(prepared, Path(directory, f"{prepared}.npy"))

        datasets = IndexFiles()
        for benchmark in load_benchmarks():
            if (name, benchmark) == ("neal", "tinyimagenet"):
                continue
            rows = []
            for trial in (0, 3):
                known, unknown = catalog.build_split_specs(benchmark, trial, seed=trial + 1)
                rows += build_training_split(known, datasets)
                rows += build_test_split(known, unknown, datasets)
            hashes[benchmark] = hash_repr(list(map(tuple, rows)))
    return hashes


def compute_job_keys(name):
    """Return the key of each job up to `measure`, for every method on digits."""
    config = {"study": "s", "benchmarks": "digits", "trials": 1} | KEY_SETTINGS[name]
    with tempfile.TemporaryDirectory() as directory:
        plan = plan_jobs(config, "--until", "measure", directory=Path(directory))
    return {job_name: entry.job.identity.key for job_name, entry in sorted(plan.items())}


KINDS = {
    "keys": (compute_job_keys, list(KEY_SETTINGS)),
    "trainings": (compute_training_values, list(TRAININGS)),
    "scorers": (compute_scorer_values, list(SCORERS)),
    "splits": (compute_split_values, list(SPLIT_SETTINGS)),
}


def read_golden_values(kind):
    return json.loads((GOLDEN_DIRECTORY / f"{kind}.json").read_text())


if __name__ == "__main__":
    kind, *names = sys.argv[1:]
    compute_values, all_names = KINDS[kind]
    values = read_golden_values(kind) if names else {}
    values |= {name: compute_values(name) for name in names or all_names}
    lines = [f" {json.dumps(name)}: {json.dumps(entry)}" for name, entry in values.items()]
    (GOLDEN_DIRECTORY / f"{kind}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
