"""Gives the job records of a format-1 study their format-2 keys, so that nothing trains again.

A key is computed from the settings in the job's record, not from the current config.
Everything happens in memory until `commit`. That replaces one record at a time and changes no
output, so it may be interrupted anywhere. A record that cannot be verified stays in format 1.
"""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from osrbench.code import is_builtin
from osrbench.code.fingerprints import Fingerprint, Fingerprinter
from osrbench.data.datasets import DatasetLocation, hash_source, load_image_index
from osrbench.data.image_directories import iter_image_files
from osrbench.data.images import Preprocessing
from osrbench.data.prepared import hash_prepared_dataset, is_prepared_from
from osrbench.errors import StudyError
from osrbench.files import hash_json, read_json, write_file
from osrbench.storage.format1_checkpoints import add_user_fingerprints
from osrbench.storage.jobs import (
    PREPARE_STEP,
    TRAIN_STEP,
    JobIdentity,
    JobRecord,
    JobSpec,
    create_record,
    identify_inputs,
)
from osrbench.storage.manifest import Manifest
from osrbench.storage.migrations import OPENMAX_SCORERS, UNVERIFIED, migrate_location
from osrbench.storage.paths import Paths
from osrbench.storage.records import list_job_names, parse_record, read_record, write_record
from osrbench.storage.weights import WeightStore

FORMAT1_MARKER_PATH = "logs/planned.json"  # format 1 wrote it at every start
# The migrated records, as upstream jobs of those that are still in format 1. A run may replace the
# records themselves before a user's rule, and so all that follows it, is next part of a plan.
SNAPSHOT_PATH = "logs/migrated.jsonl"
NON_INPUT_ARGUMENTS = ("hardware", "checkpoints", "data_dir", "accept")
OFFICIAL_SAMPLE_SIZE = 1000  # format 1 did not track official files, so a sample is compared


class UnverifiableError(Exception):
    """The code or data of a format-1 job cannot be verified."""


def needs_migration(paths: Paths) -> bool:
    return Path(paths.root, FORMAT1_MARKER_PATH).exists()


def hash_directory_metadata(directory: Path) -> str:
    """Return format 1's hash of an image directory: its paths, sizes and modification times."""
    statuses = ((path, os.stat(path)) for path in iter_image_files(directory))  # noqa: PTH116
    return hash_json([(path, status.st_size, status.st_mtime_ns) for path, status in statuses])


def get_start_time(record: JobRecord) -> float:
    """Return the end of the second in which the job started, or 0 if that is unknown."""
    return datetime.fromisoformat(record.started).timestamp() + 1 if record.started else 0


class StudyMigration:
    def __init__(
        self,
        paths: Paths,
        fingerprinter: Fingerprinter,
        locate_dataset: Callable[[str], DatasetLocation],
        data_dir: Path,
        *,
        accept_newer_files: bool,
        accept_missing_data: bool,
    ) -> None:
        """`accept_missing_data` is for a dry run: a real one downloads the data and verifies it."""
        self.paths, self.fingerprinter = paths, fingerprinter
        self.locate_dataset, self.data_dir = locate_dataset, data_dir
        self.accept_newer_files, self.accept_missing_data = accept_newer_files, accept_missing_data
        self.protocol = None
        with suppress(StudyError):
            self.protocol = Manifest.read(Path(paths.root)).settings.hash_protocol()

        self.records: dict[str, JobRecord] = {}  # those in format 1
        self.documents: dict[str, dict[str, Any]] = {}  # the same, as stored
        self.producers: dict[str, tuple[str, int]] = {}  # a job's name and output index, by path
        self.snapshot: dict[str, JobRecord] = {}
        with suppress(FileNotFoundError):
            lines = Path(paths.root, SNAPSHOT_PATH).read_bytes().splitlines()
            self.snapshot = {r.name: r for r in map(parse_record, lines)}
        for name in list_job_names(paths):
            if (record := read_record(paths, name)) and record.key == record.format1_key:
                self.documents[name] = read_json(paths.get_record(name))
                outputs = self.rebase_paths(name, self.documents[name]["place"]["outputs"])
                update = {"outputs": list(map(paths.make_relative, outputs))}
                self.records[name] = record.model_copy(update=update)
        for record in (*self.snapshot.values(), *self.records.values()):
            self.add_producer(record)
        self.migrated: dict[str, JobRecord | None] = {}  # None if it is unverifiable
        self.newer_files: dict[str, list[Path]] = {}  # by job name: modified since it ran
        self.user_fingerprints: dict[str, str] = {}

    def add_producer(self, record: JobRecord) -> None:
        for index, output in enumerate(record.outputs):
            self.producers[self.paths.resolve_path(output)] = record.name, index

    def rebase_paths(self, job_name: str, paths: str | list[str]) -> list[str]:
        """The study's directory may have been renamed since the job ran."""
        prefix = self.documents[job_name]["place"]["planned"].removesuffix(FORMAT1_MARKER_PATH)
        return [
            f"{self.paths.root}/{path.removeprefix(prefix)}" if path.startswith(prefix) else path
            for path in ([paths] if isinstance(paths, str) else paths)
        ]

    def get_record(self, job_name: str) -> JobRecord | None:
        """Return the migrated record, or None if it is not in format 1 or cannot be verified."""
        if job_name in self.records and job_name not in self.migrated:
            self.migrated[job_name] = None
            with suppress(UnverifiableError, StudyError, OSError):
                self.migrated[job_name] = self.migrate_job(self.records[job_name])
        return self.migrated.get(job_name)

    def get_producer(self, path: str) -> JobRecord:
        """Return the verified record of the job that wrote `path` under format 1."""
        name, _ = self.producers[path]
        record = self.get_record(name) or self.snapshot.get(name)
        if not record or record.state != "done":
            raise UnverifiableError
        return record

    def migrate_job(self, record: JobRecord) -> JobRecord:
        arguments = self.documents[record.name]["place"]["arguments"]
        inputs = {
            name: self.rebase_paths(record.name, paths)
            for name, paths in arguments.items()
            if name not in NON_INPUT_ARGUMENTS
        }
        fields = self.identify_inputs(record.name, inputs, get_start_time(record))
        fields["code"] = {name: self.verify_code(record, name) for name in record.spec.code}
        result = record.result
        if record.spec.step == PREPARE_STEP:
            fields["data"] = {record.wildcards["dataset"]: self.verify_dataset(record)}
            with suppress(FileNotFoundError):
                result = {"images_hash": hash_prepared_dataset(self.get_prepared_path(record))}
        for path in inputs.get("training_outputs", []):
            is_openmax = record.spec.settings.get("scorer") in (None, *OPENMAX_SCORERS)
            if "synthetic" in self.get_producer(path).spec.upstream and not is_openmax:
                raise UnverifiableError  # format 1 fitted those on the synthetic class too
        spec = record.spec.model_copy(update=fields)
        update = {"spec": spec, "key": spec.compute_key(), "protocol": self.protocol}
        return record.model_copy(update=update | {"result": result})

    def migrate_rule(
        self, identity: JobIdentity, inputs: Mapping[str, Sequence[str]], code_files: list[Path]
    ) -> JobRecord | None:
        """Create the record of a user's own rule, for which format 1 kept none."""
        with suppress(UnverifiableError, OSError):
            outputs = [Path(self.paths.resolve_path(output)) for output in identity.outputs]
            end_time = min(output.stat().st_mtime for output in outputs) + 1
            fields = self.identify_inputs(identity.name, inputs, end_time)
            self.verify_age(identity.name, code_files, end_time)
            spec = JobSpec(**vars(identity.spec) | fields)
            record = create_record(
                identity, state="done", spec=spec, key=spec.compute_key(), protocol=self.protocol
            )
            self.add_producer(record)
            self.migrated[identity.name] = record
        return self.migrated.get(identity.name)

    def identify_inputs(
        self, job_name: str, inputs: Mapping[str, Sequence[str]], start_time: float
    ) -> dict[str, Any]:
        producers = {}
        for path in (path for paths in inputs.values() for path in paths):
            if path in self.producers:
                if get_start_time(upstream := self.get_producer(path)) > start_time:
                    raise UnverifiableError
                producers[path] = upstream.key, self.producers[path][1]
            elif path.startswith(f"{self.paths.root}/"):  # its job has no record
                raise UnverifiableError
            else:
                self.verify_age(job_name, [Path(path)], start_time)
        return identify_inputs(inputs, producers)

    def verify_age(self, job_name: str, files: Iterable[Path], start_time: float) -> None:
        newer_files = [path for path in files if path.stat().st_mtime > start_time]
        if newer_files and not self.accept_newer_files:
            self.newer_files[job_name] = newer_files
            raise UnverifiableError

    def verify_code(self, record: JobRecord, reference: str) -> str:
        """A format-1 hash of a user's code covers osrbench's source, and cannot be recomputed."""
        fingerprint = record.spec.code[reference]
        if is_builtin(reference):
            if fingerprint.startswith(UNVERIFIED):
                raise UnverifiableError
            return fingerprint
        user_hash = self.fingerprinter.get_fingerprint(reference).user_hash
        files = self.fingerprinter.sources.find_user_modules(reference.split(":")[0]).values()
        self.verify_age(record.name, files, get_start_time(record))
        verified = str(Fingerprint(version=1, user_hash=user_hash))
        self.user_fingerprints[verified] = fingerprint.removeprefix(UNVERIFIED)
        return verified

    def get_prepared_path(self, record: JobRecord) -> Path:
        return Path(self.paths.images.format(**record.wildcards))

    def verify_dataset(self, record: JobRecord) -> str | None:
        """Return the content hash of the files, current or recorded, that the job prepared."""
        document, path = self.documents[record.name], self.get_prepared_path(record)
        settings, signature = document["job"]["settings"], document["job"]["data"]
        data_dir = Path(document["place"]["arguments"]["data_dir"])
        candidates = [(migrate_location(settings["origin"]), data_dir)]
        with suppress(KeyError):
            candidates.insert(0, (self.locate_dataset(record.wildcards["dataset"]), self.data_dir))
        content_hashes = [hash_source(*candidate) for candidate in candidates]
        for (location, data_dir), content_hash in zip(candidates, content_hashes, strict=True):
            if not content_hash:
                continue
            if location.directory and hash_directory_metadata(location.directory) == signature:
                return content_hash
            if path.exists():
                images = load_image_index(location, data_dir)
                images = images.sample_rows(settings["sample"]) if settings["sample"] else images
                sample_size = None if location.directory else OFFICIAL_SAMPLE_SIZE
                if is_prepared_from(path, images, Preprocessing(**settings["look"]), sample_size):
                    return content_hash
            elif not (location.directory or signature):
                return content_hash
        was_missing = path.exists() and not path.stat().st_size  # a figure's optional dataset
        if (self.accept_missing_data or was_missing) and not any(content_hashes):
            return None
        raise UnverifiableError

    def commit(self) -> None:
        for name in self.documents:
            self.get_record(name)
        if self.user_fingerprints:
            add_user_fingerprints(self.paths.checkpoints, self.user_fingerprints)
        records, store = list(filter(None, self.migrated.values())), WeightStore(self.paths)
        if records:
            snapshot = self.snapshot | {record.name: record for record in records}
            lines = (record.model_dump_json() + "\n" for record in snapshot.values())
            write_file(Path(self.paths.root, SNAPSHOT_PATH), "".join(lines))
        for record in records:
            outputs = list(map(self.paths.resolve_path, record.outputs))
            if record.spec.step == TRAIN_STEP and record.state == "done":
                with suppress(FileNotFoundError):
                    store.add(record, outputs)
            write_record(self.paths, record)
        if all(self.migrated.values()):
            Path(self.paths.root, FORMAT1_MARKER_PATH).unlink()
            Path(self.paths.root, SNAPSHOT_PATH).unlink(missing_ok=True)
