"""The step of the rule `embed`."""

from pathlib import Path
from typing import Any

from osrbench.config.hardware import Hardware
from osrbench.steps.arrays import write_arrays
from osrbench.steps.examples import load_examples
from osrbench.storage.metadata import DeclaredInputs
from osrbench.training.devices import acquire_device, get_device_name
from osrbench.training.inference import compute_outputs, prepare_for_inference
from osrbench.training.serialization import load_model


def embed_split(
    output: Path,
    *,
    model: Path,
    split: Path,
    datasets: list[Path],
    synthetic: Path | None = None,
    inputs: DeclaredInputs,
    hardware: Hardware,
) -> dict[str, Any]:
    """Write the model's outputs and the labels, for each image of `split`."""
    pixels, labels, _ = load_examples(split, datasets, synthetic)
    with acquire_device(hardware) as device:
        trained_model = prepare_for_inference(load_model(model, inputs), device)
        outputs = compute_outputs(trained_model, pixels, device)
    write_arrays(output, {**outputs, "labels": labels})
    return {"device": get_device_name(device)}
