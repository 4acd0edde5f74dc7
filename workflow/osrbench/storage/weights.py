"""`weights/`: the outputs of finished trainings, and of users' own rules, under their job's key.

Each file is a hard link to the job's output, so it takes space only once that output is replaced.

Training twice under one key need not give equal weights on a GPU. So a training that is repeated,
by `--forcerun` or because its weights were deleted, gets the next revision of its key, `KEY-1`.
That outdates all that was computed from the earlier weights.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from osrbench.files import link_file, write_file
from osrbench.storage.jobs import JobIdentity, JobRecord, create_record
from osrbench.storage.paths import Paths
from osrbench.storage.records import delete_record, write_record


def split_key(key: str) -> tuple[str, int]:
    """Return the key of the job's specification, and the revision."""
    base_key, _, revision = key.partition("-")
    return base_key, int(revision or 0)


def join_key(base_key: str, revision: int) -> str:
    return f"{base_key}-{revision}" if revision else base_key


def get_file_key(path: Path) -> str:
    return path.name.split(".")[0]


def index_revisions(files: Iterable[Path]) -> dict[str, set[int]]:
    revisions = defaultdict(set)
    for path in files:
        with suppress(ValueError):  # not a file of the store
            base_key, revision = split_key(get_file_key(path))
            revisions[base_key].add(revision)
    return revisions


class WeightStore:
    def __init__(self, paths: Paths) -> None:
        self.paths = paths

    def list_files(self, key: str, outputs: Sequence[Path | str]) -> list[Path]:
        return [
            self.paths.weights / f"{key}{f'.{index}' if index else ''}{Path(output).suffix}"
            for index, output in enumerate(outputs)
        ]

    def get_record_path(self, key: str) -> Path:
        return self.paths.weights / f"{key}.record.json"

    def read_record(self, key: str) -> JobRecord | None:
        """Return the record of the job that made the files, unless it is missing or corrupt."""
        with suppress(FileNotFoundError, ValueError):
            return JobRecord.model_validate_json(self.get_record_path(key).read_bytes())
        return None

    def contains(self, key: str, outputs: Sequence[Path | str]) -> bool:
        return all(path.exists() for path in self.list_files(key, outputs))

    def add(self, record: JobRecord, outputs: Sequence[Path | str]) -> None:
        write_file(self.get_record_path(record.key), record.model_dump_json())
        for output, path in zip(outputs, self.list_files(record.key, outputs), strict=True):
            link_file(Path(output), path)
        # Last: a marker without weights would give an interrupted job a new revision.
        write_file(self.paths.trained_keys / record.key, "")

    def restore(self, identity: JobIdentity, outputs: Sequence[Path | str]) -> None:
        """Replace the job's outputs and record with those that are kept under its key."""
        history = self.read_record(identity.key)
        delete_record(self.paths, identity.name)
        for output, path in zip(outputs, self.list_files(identity.key, outputs), strict=True):
            link_file(path, Path(output))
        write_record(self.paths, create_record(identity, history, state="done"))

    @cached_property
    def stored_revisions(self) -> dict[str, set[int]]:
        return index_revisions(self.paths.weights.glob("*.safetensors"))

    @cached_property
    def trained_revisions(self) -> dict[str, set[int]]:
        """Read the marker files in `logs/`, which remain after the weights are deleted."""
        return index_revisions(self.paths.trained_keys.glob("*"))
