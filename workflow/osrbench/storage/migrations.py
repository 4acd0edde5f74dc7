"""Converts a document of an earlier format as it is read. Every reader calls one of these.

A format-1 job record gets its format-2 key from `study_migration.py`, which needs the whole study.
"""

from collections.abc import Container
from functools import cache
from pathlib import Path
from typing import Any

from osrbench.code import is_builtin
from osrbench.code.fingerprints import Fingerprint
from osrbench.code.renames import to_current_references
from osrbench.config.recipes import Recipe
from osrbench.data.datasets import DatasetLocation
from osrbench.data.images import Preprocessing
from osrbench.data.splits import KnownSplitSpec, UnknownSplitSpec
from osrbench.errors import StudyError
from osrbench.files import hash_json, read_json
from osrbench.storage import FORMAT, MODEL_FORMAT
from osrbench.storage.jobs import KEY_LENGTH, PREPARE_STEP, SPLIT_STEP, TRAIN_STEP, JobRecord

Document = dict[str, Any]

UNVERIFIED = "unverified format-1 hash "  # the prefix of a hash that has no format-2 equivalent
OPENMAX_SCORERS = (
    "osrbench.scorers.open_max:OpenMax",
    "osrbench.scorers.g_open_max:GOpenMax",
    "osrbench.scorers.latent_open_max:LatentOpenMax",
)
# The wildcards in a format-1 job's name, by its first part. A split's side follows the trial.
FORMAT1_WILDCARDS = {
    "prepare": ["dataset"],
    "fetch_backbone": ["backbone"],
    "extract": ["backbone", "dataset"],
    **dict.fromkeys(["train", "embed"], ("training", "benchmark", "trial")),
    **dict.fromkeys(["score", "measure"], ("method", "benchmark", "trial")),
    **dict.fromkeys(
        ["split", "generate", "select", "generate_counterfactuals"], ("benchmark", "trial")
    ),
}


RENAMED_BENCHMARK_FIELDS = {
    "rows": "published_methods",
    "splits_of": "split_name",
    "trains_as": "model_benchmark",
}
RENAMED_LOCATION_FIELDS = {"folder": "directory", "rejects": "is_unknown_only"}
RENAMED_LABELS = {  # by method name and stored label
    (label.lower(), label): f"{label} (equations)" for label in ("PL", "GCPL", "SLCPL")
}
# The settings that format 3 of a model file added, with the values that give format 2's network.
FORMAT2_SETTINGS: dict[str, Document] = {
    "osrbench.methods.cgdl:CGDL": {"pooled_size": 1, "error_power": 1, "error_weight": 1024.0},
    "osrbench.methods.pixel_statistics:PixelStatistics": {"difference_ratio": False},
}


def rename_keys(values: Document, new_names: dict[str, str]) -> Document:
    return {new_names.get(name, name): value for name, value in values.items()}


def get_format(values: Document, source: Path | str, latest: int = FORMAT) -> int:
    number = values.get("format", 1)
    if number > latest:
        raise StudyError(f"{source} has format {number}, and needs a newer osrbench.")
    return number


@cache
def read_format1_fingerprints() -> dict[str, list[str]]:
    """Return the format-1 hashes of the built-in code. They vary with the Python version."""
    return to_current_references(read_json(Path(__file__).with_name("format1_fingerprints.json")))


def migrate_model(values: Document, source: Path) -> Document:
    """Before format 3, every generator and decoder produced three channels."""
    values = to_current_references(values)
    if get_format(values, source, MODEL_FORMAT) == MODEL_FORMAT:
        return values
    return values | {"format": 2, "channels": 3}


def get_format2_settings(training_class: type) -> Document:
    """Return the `FORMAT2_SETTINGS` of a built-in training, or of a user's subclass of one."""
    references = [f"{base.__module__}:{base.__name__}" for base in training_class.__mro__]
    return {name: x for key in references for name, x in FORMAT2_SETTINGS.get(key, {}).items()}


def migrate_location(values: Document) -> DatasetLocation:
    return DatasetLocation(**rename_keys(values, RENAMED_LOCATION_FIELDS))


def migrate_export(values: Document, source: Path) -> Document:
    values = to_current_references(values)
    if get_format(values, source) == FORMAT:
        return values
    return rename_keys(values, {"look": "preprocessing"}) | {"format": FORMAT}


def migrate_scorer_settings(settings: Document, attributes: Container[str]) -> Document:
    """OpenMax's `shift` is now `weibull_offset`. `attributes` are those of the scorer's class."""
    if "shift" in attributes or "weibull_offset" not in attributes:
        return settings
    return rename_keys(settings, {"shift": "weibull_offset"})


def convert_log_to_job_name(log: str) -> str:
    return log.removeprefix("logs/").removesuffix(".log")


def migrate_manifest(values: Document, source: Path) -> Document:
    format_number = get_format(values, source)
    for name, benchmark in values["benchmarks"].items():
        values["benchmarks"][name] = rename_keys(benchmark, RENAMED_BENCHMARK_FIELDS)
    for name, method in values["methods"].items():
        method["label"] = RENAMED_LABELS.get((name, method["label"]), method["label"])
    if format_number == FORMAT:
        return values
    recipe_keys = {*Recipe.model_fields, "recipe"} - {"shift"}  # that one may be OpenMax's
    for name, variant in values["settings"]["variants"].items():
        if name in values["methods"]:
            overrides = {key: value for key, value in variant.items() if key in recipe_keys}
            values["methods"][name]["recipe_overrides"] = overrides
    for cell in values["cells"]:
        del cell["protocol"]
        cell["jobs"] = {
            convert_log_to_job_name(log): key for log, key in cell["jobs"].items() if key
        }
    return values | {"format": FORMAT, "figures": {name: {} for name in values["figures"]}}


def migrate_settings(step: str, settings: Document) -> Document:
    """Remove the values that format 2 excludes from a key: defaults, paths and names."""

    def omit_defaults(schema: Any, values: Document) -> Document:
        return schema(**values).model_dump(exclude_defaults=True)

    settings = {name: value for name, value in settings.items() if value is not None}
    if step == PREPARE_STEP:
        del settings["origin"]
        settings["preprocessing"] = omit_defaults(Preprocessing, settings.pop("look"))
    elif step == SPLIT_STEP:
        settings["known"] = omit_defaults(KnownSplitSpec, settings["known"])
        if "unknown" in settings:
            settings["unknown"] = [
                omit_defaults(UnknownSplitSpec, values) for values in settings["unknown"]
            ]
    elif step == TRAIN_STEP:
        del settings["name"]
        settings["recipe"] = omit_defaults(Recipe, settings["recipe"])
    elif settings.get("scorer") in OPENMAX_SCORERS:
        settings["settings"] = migrate_scorer_settings(settings["settings"], ["weibull_offset"])
    return settings


def migrate_fingerprint(reference: str, fingerprint: str) -> str:
    if is_builtin(reference) and fingerprint in read_format1_fingerprints().get(reference, []):
        return str(Fingerprint(version=1))
    return UNVERIFIED + fingerprint


def migrate_record(values: Document, job_name: str | None = None) -> Document:
    """Convert a job record. `job_name` is optional for a line of `jobs.jsonl`."""
    if get_format(values, f"The record of {job_name or values.get('name')}") == FORMAT:
        return to_current_references(values)
    format1_key, job = hash_json(values["job"]), to_current_references(values["job"])
    name = job_name or convert_log_to_job_name(values["log"])
    kind, *parts = name.split("/")
    wildcards = dict(zip(FORMAT1_WILDCARDS.get(kind, []), parts, strict=False))
    if "." in wildcards.get("trial", ""):
        wildcards["trial"], wildcards["side"] = wildcards["trial"].split(".")
    spec = {
        "step": job["step"],
        "settings": migrate_settings(job["step"], job["settings"]),
        "code": {name: migrate_fingerprint(name, value) for name, value in job["code"].items()},
        "data": {wildcards["dataset"]: job["data"] and UNVERIFIED + job["data"]}
        if job["step"] == PREPARE_STEP
        else {},
    }
    return {field: x for field, x in values.items() if field not in ("log", "job", "place")} | {
        "name": name,
        "key": format1_key,
        "format1_key": format1_key,
        "spec": spec,
        "wildcards": wildcards,
        "trial_fields": ["seed"] if "seed" in job["settings"] else [],
    }


def migrate_summary_keys(
    records: list[JobRecord], job_keys: list[dict[str, str]]
) -> list[JobRecord]:
    """Make the format-1 lines of `jobs.jsonl` match the `job_keys` of a format-1 manifest.

    Format 1 deleted a summary as soon as it was outdated, so the two belong together even where
    their hashes differ, as they do after a merge or after a path was removed from a line.
    """
    format1_records = {r.name: r for r in records if r.key == r.format1_key}
    planned = {job for keys in job_keys for job in keys.items()} if format1_records else set()
    return records + [
        format1_records[name].model_copy(update={"key": key, "format1_key": key})
        for name, key in sorted(planned - {(record.name, record.key) for record in records})
        if name in format1_records and len(key) < KEY_LENGTH
    ]
