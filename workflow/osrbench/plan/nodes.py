"""Converts each job of Snakemake's DAG to a `JobNode`, from which its key is computed."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from snakemake.exceptions import InputFunctionException
from snakemake.io import get_flag_value, is_flagged

from osrbench.plan.context import StudyContext
from osrbench.plan.user_rules import describe_user_rule
from osrbench.storage.jobs import PREPARE_STEP, TRAIN_STEP, JobRecord, JobSpec


@dataclass(eq=False)
class JobNode:
    name: str
    rule: str
    wildcards: dict[str, str]
    inputs: dict[str, str | list[str]]  # those without a name are under ""
    outputs: list[str]
    dependencies: list["JobNode"]
    spec: JobSpec  # `Schedule` adds `data` and `upstream`
    trial_fields: list[str]
    is_kept: bool  # in `weights/`
    arguments: dict[str, Any] = field(default_factory=dict)  # the step's, and no part of the key
    code_files: list[Path] = field(default_factory=list)  # of a user's own rule
    key: str = ""
    record: JobRecord | None = None

    @property
    def is_training(self) -> bool:
        return self.spec.step == TRAIN_STEP

    @property
    def lacks_data(self) -> bool:
        """Whether this is a `prepare` job whose dataset has no content hash."""
        return self.spec.step == PREPARE_STEP and not all(self.spec.data.values())

    @property
    def is_current(self) -> bool:
        return bool(self.record and self.record.state == "done" and self.record.key == self.key)

    @cached_property
    def has_outputs(self) -> bool:
        return all(map(os.path.exists, self.outputs))

    @cached_property
    def input_lists(self) -> dict[str, list[str]]:
        return {name: [x] if isinstance(x, str) else x for name, x in self.inputs.items()}


def convert_inputs(files: Any) -> dict[str, str | list[str]]:
    inputs: dict[str, Any] = {
        name: str(value) if isinstance(value, str) else list(map(str, value))
        for name, value in files.items()
    }
    named_paths = {path for x in inputs.values() for path in ([x] if isinstance(x, str) else x)}
    unnamed_paths = [str(path) for path in files if path not in named_paths]
    return inputs | {"": unnamed_paths} if unnamed_paths else inputs


def list_trial_inputs(job: Any, inputs: dict[str, str | list[str]]) -> list[str]:
    """Return the names of the inputs that the next trial takes from other paths."""
    wildcards = job.wildcards_dict or {}
    try:
        next_wildcards = wildcards | {"trial": str(int(wildcards.get("trial", 0)) + 1)}
        next_inputs = convert_inputs(job.rule.expand_input(next_wildcards)[0])
    except InputFunctionException:  # a user's input function may know only the planned trials
        return list(inputs)
    return [name for name, paths in inputs.items() if next_inputs.get(name) != paths]


def get_job_name(job: Any, context: StudyContext) -> str:
    """Return the job's name. Rules with the same output share a name, and so share a record."""
    log, prefix = str(job.log[0]) if job.log else "", context.paths.attempt_log_prefix
    if log.startswith(prefix):
        return log.removeprefix(prefix).removesuffix(".log")
    if get_flag_value(job.rule.output[0], "method"):
        return "score/{method}/{benchmark}/{trial}".format(**job.wildcards_dict)
    relative_output = context.paths.make_relative(str(job.output[0]))
    return "rules/" + relative_output.lstrip("./").replace("..", "__")


def build_node(job: Any, dependencies: list[JobNode], context: StudyContext) -> JobNode:
    params, outputs = job.params, list(map(str, job.output))
    inputs, trial_fields = convert_inputs(job.input), []
    if set(job.input) - {path for node in dependencies for path in node.outputs}:
        trial_fields += [f"the content of {name}" for name in list_trial_inputs(job, inputs)]
    if "osrbench.steps" in (job.rule.shellcmd or ""):
        step = f"osrbench.steps.{params.step}"
        references = (step, *params.get("code", ()))
        code = {name: str(context.fingerprinter.get_fingerprint(name)) for name in references}
        settings = {name: x for name, x in params.get("settings", {}).items() if x is not None}
        spec = JobSpec.model_construct(step=step, settings=settings, code=code)
        details = {"arguments": params.get("context", {}), "is_kept": step == TRAIN_STEP}
        trial_fields.append("seed")
    else:
        spec, rule_fields, code_files = describe_user_rule(job, context)
        are_plain_files = not any(
            is_flagged(output, flag)
            for output in job.output
            for flag in ("directory", "temp", "pipe")
        )
        details = {"code_files": code_files, "is_kept": are_plain_files}
        trial_fields += rule_fields
    return JobNode(
        name=get_job_name(job, context),
        rule=job.rule.name,
        wildcards=dict(job.wildcards_dict or {}),
        inputs=inputs,
        outputs=outputs,
        dependencies=dependencies,
        spec=spec,
        trial_fields=trial_fields,
        **details,
    )
