"""The schemas of a job's specification, context and record."""

import hashlib
import json
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from osrbench.code.renames import to_original_references
from osrbench.config.validation import StrictModel
from osrbench.content_hashes import hash_content

KEY_LENGTH = 20
PREPARE_STEP = "osrbench.steps.data:prepare_dataset"
SPLIT_STEP = "osrbench.steps.data:split_dataset"
TRAIN_STEP = "osrbench.steps.train:train_model"
SCORE_STEP = "osrbench.steps.score:score_outputs"
TABLES_STEP = "osrbench.steps.report:write_tables"
DECLARED_INPUT_PREFIX = "declared_"  # of a rule input that a user's training or scorer declares

Action = Literal["keep", "restore", "run"]


class JobSpec(StrictModel):
    """The values that determine a job's result. Their hash is the job's key."""

    step: str | None  # None for a user's own rule
    settings: dict[str, Any] = Field(default_factory=dict)  # without those at their defaults
    code: dict[str, str] = Field(default_factory=dict)  # fingerprints, by reference
    data: dict[str, str | None] = Field(default_factory=dict)  # content hashes, by input name
    upstream: dict[str, list[str]] = Field(default_factory=dict)  # job keys, by input name

    def compute_key(self) -> str:
        text = json.dumps(to_original_references(vars(self)), sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:KEY_LENGTH]

    def flatten(self) -> dict[str, Any]:
        """Return the settings, code and data under readable names, such as `recipe.lr`."""
        return {
            **dict(flatten_mapping(self.settings)),
            **{f"the code of {name}": value for name, value in self.code.items()},
            **{f"the content of {name}": value for name, value in self.data.items()},
        }


def flatten_mapping(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, dict):
            yield from flatten_mapping(value, prefix if name == "settings" else f"{prefix}{name}.")
        else:
            yield prefix + name, value


class JobIdentity(StrictModel):
    format: Literal[2] = 2
    name: str  # the path of its log and record within `logs/`
    key: str
    spec: JobSpec
    wildcards: dict[str, str] = Field(default_factory=dict)
    outputs: list[str] = Field(default_factory=list)  # relative to the study's directory
    trial_fields: list[str] = Field(default_factory=list)  # of `spec.flatten()`; they vary by trial
    protocol: str | None = None  # a hash of the study-wide settings that it ran under


class JobContext(StrictModel):
    """Paths and hardware. They are not part of the key."""

    study_directory: Path
    code_directories: list[Path]
    outputs: list[Path]
    inputs: dict[str, Path | list[Path]]
    arguments: dict[str, Any]
    upstream_keys: dict[str, str]  # by job name
    external_inputs: dict[str, list[str]]  # those that no job produces


class PlannedJob(StrictModel):
    identity: JobIdentity
    context: JobContext


class JobRecord(JobIdentity):
    state: Literal["submitted", "running", "failed", "done"]
    error: str | None = None
    started: str | None = None
    seconds: float | None = None
    host: str | None = None
    slurm_job: str | None = None
    commit: str | None = None
    versions: dict[str, str] = Field(default_factory=dict)
    result: dict[str, Any] = Field(default_factory=dict)
    touched: bool = False  # `snakemake --touch` gave it this key
    format1_key: str | None = None  # by which a manifest of format 1 names it

    def has_key(self, key: str) -> bool:
        return key in (self.key, self.format1_key)

    def is_done(self, key: str) -> bool:
        return self.state == "done" and self.has_key(key)


def create_record(
    identity: JobIdentity, history: JobRecord | None = None, **fields: Any
) -> JobRecord:
    """`history` is the record of the run that produced the outputs, if that was an earlier one."""
    earlier_fields = vars(history) | {"format1_key": None} if history else {}
    return JobRecord.model_validate(earlier_fields | vars(identity) | fields)


def identify_inputs(
    inputs: Mapping[str, Sequence[str]],
    producers: Mapping[str, tuple[str, int]],
    hash_path: Callable[[Path], str] = hash_content,
) -> dict[str, Any]:
    """Return a specification's `upstream` and `data`.

    `producers` maps a path to the key of the job that writes it and its index among that job's
    outputs. Every other path is hashed.
    """
    upstream, data = {}, {}
    for name, paths in inputs.items():
        produced = [producers[path] for path in paths if path in producers]
        if produced:
            upstream[name] = [f"{key}:{index}" if index else key for key, index in produced]
        if len(produced) < len(paths):
            data[name] = " ".join(hash_path(Path(p)) for p in paths if p not in producers)
    return {"upstream": upstream, "data": data}


def describe_differences(
    first: Mapping[str, Any], second: Mapping[str, Any], template: str
) -> Iterator[str]:
    """Yield `name: ` and `template`, filled with both values, for each name whose values differ."""

    def format_value(value: Any) -> str:
        return "unset" if value is None else textwrap.shorten(str(value), 70, placeholder=" …")

    for name in {**first, **second}:
        if (values := (first.get(name), second.get(name)))[0] != values[1]:
            yield f"{name}: {template.format(*map(format_value, values))}"


class PlanEntry(StrictModel):
    """A job of a dry run, as `osrbench check`, `clean`, `export` and `merge` read it."""

    job: PlannedJob
    action: Action
    record: JobRecord | None
    changes: list[str]
