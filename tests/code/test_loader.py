import importlib

import pytest

from osrbench.code.fingerprints import read_source_hashes, read_versions
from osrbench.code.loader import load_reference, reject_obsolete_overrides
from osrbench.errors import StudyError
from osrbench.scorers.g_open_max import GOpenMax
from osrbench.scorers.open_max import OpenMax

RENAMED_METHODS = read_versions()["renamed_methods"]
ORIGINAL_REFERENCES = read_versions()["original_references"]


def create_subclass(base, *method_names):
    methods = {name: lambda self: None for name in method_names}
    return type("Custom", (base,), {"__module__": "custom", **methods})


def try_load_reference(reference):
    try:
        return load_reference(reference)
    except (ModuleNotFoundError, AttributeError):
        return None


def find_builtin_class(class_name):
    (module,) = (module for module, names in read_source_hashes().items() if class_name in names)
    return getattr(importlib.import_module(module), class_name)


@pytest.mark.parametrize("base", [OpenMax, GOpenMax])
def test_obsolete_override_raises_with_current_name(base):
    message = "Custom defines `distances`.* OpenMax is now named `compute_distances`"
    with pytest.raises(StudyError, match=message):
        reject_obsolete_overrides(create_subclass(base, "distances"))


@pytest.mark.parametrize(
    "method_names", [[], ["compute_distances"], ["compute_distances", "distances"]]
)
def test_load_reference_accepts_current_override(monkeypatch, method_names):
    subclass = create_subclass(OpenMax, *method_names)
    monkeypatch.setattr("osrbench.scorers.Custom", subclass, raising=False)
    assert load_reference("osrbench.scorers:Custom") is subclass


def test_load_reference_rejects_obsolete_override(monkeypatch):
    subclass = create_subclass(OpenMax, "weights")
    monkeypatch.setattr("osrbench.scorers.Custom", subclass, raising=False)
    with pytest.raises(StudyError, match="now named `compute_weights`"):
        load_reference("osrbench.scorers:Custom")


@pytest.mark.parametrize("class_name", RENAMED_METHODS)
def test_renamed_methods_name_existing_methods(class_name):
    builtin_class = find_builtin_class(class_name)
    for old_name, current_name in RENAMED_METHODS[class_name].items():
        assert callable(getattr(builtin_class, current_name))
        assert not hasattr(builtin_class, old_name)
        with pytest.raises(StudyError, match=f"`{old_name}`.*`{current_name}`"):
            reject_obsolete_overrides(create_subclass(builtin_class, old_name))


@pytest.mark.parametrize(("current", "original"), ORIGINAL_REFERENCES.items())
def test_original_references_resolve_only_by_current_name(current, original):
    target = load_reference(current)
    assert f"{target.__module__}:{target.__name__}" == current
    assert not callable(try_load_reference(original))  # an imported module may have that name
