"""Runs a planned job: takes its lock, verifies its inputs, calls its step and writes its record."""

import inspect
import logging
import os
import platform
import subprocess
import sys
import time
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path
from typing import Any

from pydantic import validate_call

from osrbench.code import PACKAGE
from osrbench.code.fingerprints import Fingerprinter
from osrbench.code.inspection import SourceIndex
from osrbench.code.loader import add_search_paths, load_reference
from osrbench.data.datasets import DatasetLocation, hash_source
from osrbench.errors import StudyError
from osrbench.storage.format1_checkpoints import migrate_checkpoint
from osrbench.storage.jobs import (
    DECLARED_INPUT_PREFIX,
    PREPARE_STEP,
    TRAIN_STEP,
    JobRecord,
    PlannedJob,
    create_record,
    identify_inputs,
)
from osrbench.storage.locks import wait_for_lock
from osrbench.storage.paths import Paths
from osrbench.storage.records import read_record, write_record
from osrbench.storage.weights import WeightStore

log = logging.getLogger(__name__)


@cache
def get_fingerprinter(*directories: Path) -> Fingerprinter:
    return Fingerprinter(SourceIndex(directories))


@cache
def get_commit() -> str | None:
    """Return the commit of the checkout that the package runs from, if it does."""
    checkout = PACKAGE.parents[1]
    if (checkout / ".git").exists():
        with suppress(OSError):
            command = ["git", "--no-optional-locks", "describe", "--always", "--dirty"]
            process = subprocess.run(command, cwd=checkout, capture_output=True, text=True)
            return process.stdout.strip() or None
    return None


def get_versions() -> dict[str, str]:
    names = [name for name in ("osrbench", "torch", "numpy") if name in sys.modules]
    versions = {name: str(sys.modules[name].__version__) for name in names}
    return versions | {"python": platform.python_version()}


def verify_job(job: PlannedJob, paths: Paths, fingerprinter: Fingerprinter) -> None:
    """Raise if the job's code, data or upstream keys have changed since planning."""
    spec, context = job.identity.spec, job.context
    data = identify_inputs(context.external_inputs, {})["data"]
    if context.arguments.get("is_omitted"):
        data = spec.data
    elif spec.step == PREPARE_STEP:
        location, data_dir = context.arguments["location"], Path(context.arguments["data_dir"])
        data = dict.fromkeys(
            spec.data, hash_source(DatasetLocation.model_validate(location), data_dir)
        )
    changed = [f"the content of {name}" for name in spec.data if data[name] != spec.data[name]]
    for reference, expected in spec.code.items():
        if str(fingerprinter.get_fingerprint(reference)) != expected:
            changed.append(f"the code of {reference}")
    for name, key in context.upstream_keys.items():
        if not ((record := read_record(paths, name)) and record.key == key):
            changed.append(f"the output of {name}")
    if changed:
        raise StudyError(f"Changed after planning: {', '.join(changed)}. Start the study again.")


def call_step(job: PlannedJob, **extra_arguments: Any) -> dict[str, Any]:
    """Call the step. If it has a parameter `inputs`, that receives all unmatched inputs."""
    spec, context = job.identity.spec, job.context
    assert spec.step
    step = load_reference(spec.step)
    parameters = inspect.signature(step).parameters
    arguments = spec.settings | context.arguments | extra_arguments
    if "inputs" in parameters:
        input_names = parameters.keys() - {*arguments, "inputs", "output"}
        arguments["inputs"] = {
            name.removeprefix(DECLARED_INPUT_PREFIX): paths
            for name, paths in context.inputs.items()
            if name not in input_names
        }
        arguments |= {name: x for name, x in context.inputs.items() if name in input_names}
    else:
        arguments |= context.inputs
    return validate_call(step)(*context.outputs, **arguments) or {}


def execute_job(job: PlannedJob, paths: Paths) -> JobRecord:
    """Run the step and return its `done` record. Write the `running` and `failed` records."""
    identity, start_time = job.identity, time.monotonic()
    record = create_record(
        identity,
        state="running",
        started=datetime.now(UTC).isoformat(timespec="seconds"),
        host=platform.node(),
        slurm_job=os.environ.get("SLURM_JOB_ID"),
        commit=get_commit(),
    )
    write_record(paths, record)
    directories = [directory.absolute() for directory in job.context.code_directories]
    add_search_paths(directories)
    fingerprinter = get_fingerprinter(*directories)
    arguments: dict[str, Any] = {}
    if identity.spec.step == TRAIN_STEP:
        checkpoint = paths.get_checkpoint(identity.key)
        migrate = partial(migrate_checkpoint, checkpoint, fingerprinter.get_fingerprint)
        arguments = {"checkpoint": checkpoint, "migrate_checkpoint": migrate}
    try:
        verify_job(job, paths, fingerprinter)
        result = call_step(job, **arguments)
    except Exception as error:
        with suppress(StudyError):  # on a full disk, the first error is the one to show
            write_record(paths, record.model_copy(update={"state": "failed", "error": str(error)}))
        raise
    update = {"state": "done", "result": result, "versions": get_versions()}
    return record.model_copy(update=update | {"seconds": round(time.monotonic() - start_time, 2)})


def run_training(job: PlannedJob, paths: Paths) -> None:
    """Train, or restore the weights of another job with the same key, such as a no-op variant."""
    key, outputs, store = job.identity.key, job.context.outputs, WeightStore(paths)
    with wait_for_lock(paths.get_job_lock(f"keys/{key}"), "another job with the same key"):
        if store.contains(key, outputs):
            log.info(f"Restoring the weights from {paths.weights}.")
            store.restore(job.identity, outputs)
            return
        record = execute_job(job, paths)
        store.add(record, outputs)
        write_record(paths, record)
        paths.get_checkpoint(key).unlink(missing_ok=True)


def run_job(job: PlannedJob) -> None:
    """Run the job under its lock. A duplicate submission waits, and reuses the first's result."""
    identity, paths = job.identity, Paths(job.context.study_directory)
    log.info(f"Starting {identity.name}, key {identity.key}.")
    with wait_for_lock(paths.get_job_lock(identity.name), "another instance of this job"):
        record = read_record(paths, identity.name)
        if record and record.is_done(identity.key) and all(map(Path.exists, job.context.outputs)):
            return
        if identity.spec.step == TRAIN_STEP:
            run_training(job, paths)
        else:
            write_record(paths, execute_job(job, paths))
