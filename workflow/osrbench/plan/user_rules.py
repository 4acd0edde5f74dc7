"""Builds the `JobSpec` of a user's Snakemake rule, which runs no built-in step."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from osrbench.code import is_builtin
from osrbench.content_hashes import hash_content
from osrbench.files import hash_json
from osrbench.plan.context import StudyContext
from osrbench.storage.jobs import JobSpec


def hash_value(value: Any, context: StudyContext) -> str:
    """Hash `value`, without the study's directory and without memory addresses."""

    def encode_object(item: Any) -> Any:
        return sorted(map(repr, item)) if isinstance(item, set | frozenset) else repr(item)

    text = json.dumps(value, default=encode_object, ensure_ascii=False, skipkeys=True)
    return hash_json(re.sub(r" at 0x[0-9a-f]+", "", text.replace(context.paths.root, "")))


def iter_script_paths(job: Any) -> Iterator[Path]:
    """Yield the rule's script or notebook, and the Python files that its shell command names."""
    rule = job.rule
    if script := rule.script or rule.notebook:
        name = str(script).format(wildcards=job.wildcards, params=job.params)
        yield Path(rule.basedir.get_path_or_uri(secret_free=True), name)
    yield from map(Path, re.findall(r"[\w./-]+\.py\b", rule.shellcmd or ""))


def get_used_globals(rule: Any) -> dict[str, Any]:
    """Return the Snakefile's variables that the rule's `run:` block or shell command names."""
    source = (
        rule.run_func_src if rule.is_run else " ".join(re.findall(r"{(\w+)", rule.shellcmd or ""))
    )
    variables = rule.run_func.__globals__
    return {name: variables[name] for name in re.findall(r"\w+", source) if name in variables}


def list_used_modules(rule: Any, context: StudyContext) -> list[str]:
    """Return the user's modules that a `run:` block imports, or whose objects it uses."""
    modules = re.findall(r"(?:import|from) +([\w.]+)", rule.run_func_src) if rule.is_run else []
    for value in get_used_globals(rule).values():
        modules.append(getattr(value, "__module__", None) or getattr(value, "__name__", ""))
    return [name for name in modules if not is_builtin(name) and context.sources.get_module(name)]


def describe_user_rule(job: Any, context: StudyContext) -> tuple[JobSpec, list[str], list[Path]]:
    """Return the specification, its fields that vary by trial, and the files that hold its code."""
    rule, code, code_files = job.rule, {}, [Path(job.rule.snakefile)]
    constants = {
        name: value
        for name, value in get_used_globals(rule).items()
        if isinstance(value, int | float | str | tuple | list) and not name.startswith("_")
    }
    run_block = rule.run_func_src.split("\n", 1)[1] if rule.is_run else None  # after its signature
    definition = [rule.shellcmd, run_block, rule.wrapper, rule.container_img, constants]
    for module in list_used_modules(rule, context):
        code[module] = str(context.fingerprinter.get_fingerprint(f"{module}:*"))
        code_files += context.sources.find_user_modules(module).values()
    for path in filter(Path.is_file, iter_script_paths(job)):
        if path.suffix == ".py":
            fingerprinter = context.get_script_fingerprinter(path)
            code[path.name] = str(fingerprinter.get_fingerprint("__main__:*"))
            code_files += fingerprinter.sources.find_user_modules("__main__").values()
        else:
            code[path.name] = hash_content(path)
            code_files.append(path)
    if job.conda_env_spec and job.conda_env_spec.is_file:
        code["the conda environment"] = hash_content(Path(str(job.conda_env_spec.file)))
    code["the rule"] = hash_value(definition, context)

    fixed_params = {
        name: hash_value(value, context)
        for name, value in rule.params.items()
        if not (callable(value) or "{trial}" in str(value))
    }
    settings = {
        "wildcards": dict(job.wildcards_dict or {}),
        "outputs": [context.paths.make_relative(str(output)) for output in job.output],
        # Those that Snakemake calls derived are computed from paths, threads or resources.
        "params": hash_value(job.non_derived_params, context),
        "param": fixed_params,  # what trials must share to be merged
    }
    trial_fields = ["wildcards.trial", "outputs", "params"]
    return JobSpec(step=None, settings=settings, code=code), trial_fields, code_files
