"""Reads and writes job records. Each is a JSON file beside its job's log."""

import json

from osrbench.config.validation import validate_model
from osrbench.files import read_json, write_file
from osrbench.storage.jobs import JobRecord
from osrbench.storage.locks import is_locked
from osrbench.storage.migrations import migrate_record
from osrbench.storage.paths import Paths


def parse_record(content: bytes, source: str = "job record") -> JobRecord:
    """Parse the JSON of a record that names its job. Error messages name `source`."""
    return validate_model(JobRecord, migrate_record(json.loads(content)), source)


def read_record(paths: Paths, job_name: str) -> JobRecord | None:
    path = paths.get_record(job_name)
    try:
        values = read_json(path)
    except (FileNotFoundError, ValueError):  # a corrupt record is treated as missing
        return None
    if not (isinstance(values, dict) and values.keys() & {"spec", "job", "format"}):
        return None  # a file of a user's own rule
    return validate_model(JobRecord, migrate_record(values, job_name), str(path))


def read_record_with_liveness(paths: Paths, job_name: str) -> JobRecord | None:
    """Like `read_record`, but a job that is recorded as running and holds no lock has failed."""
    record = read_record(paths, job_name)
    if record and record.state == "running" and not is_locked(paths.get_job_lock(job_name)):
        record = read_record(paths, job_name)  # it may have ended since the first read
        if record and record.state == "running":
            error = "The job was killed, or ran out of time or memory."
            return record.model_copy(update={"state": "failed", "error": error})
    return record


def list_job_names(paths: Paths, step_directory: str = "*") -> list[str]:
    files = sorted(paths.logs.glob(f"{step_directory}/**/[!.]*.json"))
    return [str(path.relative_to(paths.logs)).removesuffix(".json") for path in files]


def write_record(paths: Paths, record: JobRecord) -> None:
    write_file(paths.get_record(record.name), record.model_dump_json(indent=1) + "\n")


def delete_record(paths: Paths, job_name: str) -> None:
    paths.get_record(job_name).unlink(missing_ok=True)
