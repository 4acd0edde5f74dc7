"""`study.json`: the settings that a study last ran with, and the planned cells."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from osrbench.config.study import StudyConfig
from osrbench.config.validation import StrictModel, validate_model
from osrbench.data.benchmarks import Benchmark
from osrbench.errors import StudyError
from osrbench.files import hash_json, read_json, write_json
from osrbench.storage.migrations import migrate_manifest
from osrbench.storage.paths import Paths

JobKeys = dict[str, str]  # by job name


class PlannedMethod(StrictModel):
    label: str
    published: str | None
    departure: str | None
    note: str | None = None
    pretrained: str | None
    recipe_overrides: dict[str, Any] = Field(default_factory=dict)  # a variant's

    @property
    def qualified_label(self) -> str:
        """The label for tables and plots that do not group their rows by backbone."""
        return f"{self.label} (pretrained)" if self.pretrained else self.label


class PlannedCell(StrictModel):
    method: str
    benchmark: str
    trial: int
    jobs: JobKeys = Field(default_factory=dict)  # its `measure` job and all upstream jobs

    @property
    def key(self) -> tuple[str, str, int]:
        return self.method, self.benchmark, self.trial


class Manifest(StrictModel):
    format: Literal[2] = 2
    settings: StudyConfig
    shortened: bool
    benchmarks: dict[str, Benchmark]
    methods: dict[str, PlannedMethod]
    figures: dict[str, JobKeys]  # each figure's name, and the job that writes it
    cells: list[PlannedCell]
    unavailable_datasets: list[str] = Field(default_factory=list)  # the last run could not get them

    def compute_hash(self) -> str:
        ignored_settings = {"data_dir", "device", "jobs_per_gpu", "methods", "benchmarks"}
        return hash_json(self.model_dump(mode="json", exclude={"settings": ignored_settings}))

    def write(self, root: Path) -> None:
        write_json(Paths(root).manifest, self.model_dump(mode="json"))

    @classmethod
    def read(cls, root: Path) -> "Manifest":
        path = Paths(root).manifest
        if not path.exists():
            raise StudyError(f"{root} holds no study that has been started: {path} is missing.")
        return validate_model(cls, migrate_manifest(read_json(path), path), str(path))


class Invocation(StrictModel):
    """`logs/invocation.json`: where the settings of the last run came from."""

    config_files: list[Path]
    overrides: dict[str, Any]  # from `--config`
