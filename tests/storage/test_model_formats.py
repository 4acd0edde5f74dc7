"""Model files whose networks have since changed shape give the outputs of release 519e70b."""

import json

import pytest
import safetensors.torch
from format1.create_model_outputs import (
    METADATA,
    OUTPUTS_PATH,
    REFERENCES,
    compute_output_sample,
    create_weights,
)

from osrbench.errors import StudyError
from osrbench.files import read_json
from osrbench.training.serialization import load_model

CGDL_REFERENCE = "osrbench.methods.cgdl:CGDL"


def write_model(path, reference, **metadata):
    """Write the released model `reference`, and return its expected outputs."""
    entry = read_json(OUTPUTS_PATH)[reference]
    header = json.dumps(METADATA | {"training": reference} | metadata)
    safetensors.torch.save_file(create_weights(entry["shapes"]), path, {"osrbench": header})
    return {name: pytest.approx(values, rel=1e-3) for name, values in entry["outputs"].items()}


@pytest.mark.parametrize("format_number", [1, 2])
@pytest.mark.parametrize("reference", REFERENCES)
def test_released_model_reproduces_outputs(tmp_path, reference, format_number):
    expected = write_model(tmp_path / "model", reference, format=format_number)
    assert compute_output_sample(load_model(tmp_path / "model")) == expected


def test_user_subclass_gets_released_shape(tmp_path, monkeypatch):
    source = "from osrbench.methods.cgdl import CGDL\nclass Custom(CGDL): pass"
    (tmp_path / "custom_cgdl.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    expected = write_model(tmp_path / "model", CGDL_REFERENCE, training="custom_cgdl:Custom")
    assert compute_output_sample(load_model(tmp_path / "model")) == expected


def test_newer_model_format_is_rejected(tmp_path):
    write_model(tmp_path / "model", "osrbench.methods.pixels:PixelStatistics", format=4)
    with pytest.raises(StudyError, match="model has format 4, and needs a newer osrbench"):
        load_model(tmp_path / "model")
