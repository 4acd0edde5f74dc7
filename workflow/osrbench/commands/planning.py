"""Reads a study's current config, and gets its planned jobs from a Snakemake dry run."""

import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from snakemake.common.configfile import load_configfile
from snakemake.utils import update_config

from osrbench.commands.snakemake import PROJECT_ROOT, build_snakemake_command
from osrbench.config.study import StudyConfig
from osrbench.errors import StudyError
from osrbench.files import write_json
from osrbench.storage.jobs import PlanEntry
from osrbench.storage.manifest import Invocation, Manifest
from osrbench.storage.paths import PLAN_FILE_VARIABLE, Paths

Config = dict[str, Any]
Plan = dict[str, PlanEntry]  # by job name, in topological order


def run_snakemake(config: Config, *arguments: str, **options: Any) -> Any:
    """Run Snakemake with `config`. `options` are passed to `subprocess.run`."""
    with tempfile.TemporaryDirectory() as directory:
        write_json(config_file := Path(directory, "config.json"), config)
        return subprocess.run(
            build_snakemake_command(*arguments, "--configfile", config_file), **options
        )


def plan_jobs(config: Config, *targets: str, directory: Path | None = None) -> Plan:
    """Return the jobs that `targets` depend on, from a dry run in `directory`."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        plan_file = Path(temporary_directory, "plan.jsonl")
        environment = os.environ | {PLAN_FILE_VARIABLE: str(plan_file)}
        options = {"cwd": directory, "env": environment, "capture_output": True, "text": True}
        process = run_snakemake(config, *targets, "--dry-run", "--quiet", **options)
        if process.returncode:
            raise StudyError(process.stderr.strip().rpartition("Error: ")[2] + process.stdout)
        entries = map(PlanEntry.model_validate_json, plan_file.read_bytes().splitlines())
        return {entry.job.identity.name: entry for entry in entries}


def get_local_paths(root: Path) -> Paths:
    """Return the study's paths relative to the working directory, as the rules define them."""
    paths = Paths(f"results/{root.resolve().name}")
    if Path(paths.root).resolve() != root.resolve():
        raise StudyError(
            f"Run this in the directory that the study ran in, which holds {paths.root}."
        )
    return paths


def read_recorded_config(root: Path) -> Config:
    return Manifest.read(root).settings.model_dump(mode="json") | {"study": root.resolve().name}


def read_config_files(paths: list[Path]) -> Config | None:
    """Combine the files as Snakemake does. Return None if one is missing."""
    config: Config = {}
    for path in paths:
        if not path.exists():
            return None
        try:
            update_config(config, load_configfile(path))
        except Exception as error:  # Snakemake's, or its YAML parser's
            raise StudyError(f"Failed to read {path}: {error}") from error
    return config


def get_study_name(config: Config) -> str:
    return str(config.get("study", StudyConfig().study))


def read_current_config(root: Path, *, with_overrides: bool = True) -> Config:
    """Return the current content of the last run's config files, with its `--config` overrides.

    If those files are missing or name another study, return the settings of the last run.
    """
    recorded = read_recorded_config(root)
    if not Paths(root).invocation.exists():
        # Format 1 did not record `--config`, so use the recorded settings, except for `accept`.
        values = read_config_files([Path("config.yaml")]) or {}
        accept = values.get("accept") if get_study_name(values) == recorded["study"] else None
        return recorded | {"accept": accept or recorded["accept"]}
    invocation = Invocation.model_validate_json(Paths(root).invocation.read_bytes())
    config = read_config_files(invocation.config_files or [PROJECT_ROOT / "config/config.yaml"])
    if config is None:
        return recorded
    overrides = invocation.overrides
    update_config(config, {k: v for k, v in overrides.items() if with_overrides or k == "study"})
    return config if get_study_name(config) == recorded["study"] else recorded
