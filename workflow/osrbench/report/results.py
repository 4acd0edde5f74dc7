"""The inputs of the report: a study's manifest, metrics and job records."""

from collections.abc import Iterable
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from osrbench.files import read_csv, write_csv, write_file
from osrbench.report.status import get_cell_statuses, get_measures_path
from osrbench.storage.jobs import SPLIT_STEP, JobRecord
from osrbench.storage.manifest import Manifest, PlannedCell
from osrbench.storage.migrations import migrate_summary_keys
from osrbench.storage.paths import Paths
from osrbench.storage.records import parse_record

CellKey = tuple[str, str, int]
CELL_COLUMNS = ["method", "benchmark", "trial"]
METRIC_DTYPES = {  # the columns of metrics.csv
    "benchmark": str,
    "unknowns": str,
    "method": str,
    "trial": int,
    "metric": str,
    "value": float,
}


def create_metrics_frame(rows: Iterable[dict[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame(list(rows), columns=list(METRIC_DTYPES)).astype(METRIC_DTYPES)


def deduplicate_records(records: Iterable[JobRecord]) -> list[JobRecord]:
    """Sort by job name. A later record replaces an earlier one of the same job and key."""
    by_key = {(record.name, record.format1_key or record.key): record for record in records}
    return [by_key[key] for key in sorted(by_key)]


@dataclass(eq=False)
class Results:
    manifest: Manifest
    metrics: pd.DataFrame  # with the columns of METRIC_DTYPES
    jobs: list[JobRecord]

    @classmethod
    def read(cls, root: Path) -> "Results":
        """Read the cells that have their planned keys, from job outputs or else from summaries."""
        manifest, paths = Manifest.read(root), Paths(root)
        statuses = get_cell_statuses(paths, manifest)
        summary = cls(manifest, create_metrics_frame([]), [])
        if any(status.state != "done" for status in statuses):
            with suppress(FileNotFoundError) if paths.logs.exists() else nullcontext():
                summary = cls.read_summaries(paths, manifest)
        summary_rows = summary.metrics.to_dict("records")
        summary_indices = summary.metrics.groupby(CELL_COLUMNS).indices

        rows, records = [], []
        for cell, state, cell_records in statuses:
            if state == "done":
                cell_columns = cell.model_dump(exclude={"jobs"})
                rows += [row | cell_columns for row in read_csv(get_measures_path(paths, cell))]
                records += cell_records
            elif cell.key in summary_indices and summary.has_all_records(cell):
                rows += [summary_rows[index] for index in summary_indices[cell.key]]
                records += summary.get_records(cell)
        return cls(manifest, create_metrics_frame(rows), deduplicate_records(records))

    @classmethod
    def read_summaries(cls, paths: Paths, manifest: Manifest) -> "Results":
        """Read `metrics.csv` and `jobs.jsonl`."""
        lines = Path(paths.job_summary).read_bytes().splitlines()
        jobs = [parse_record(line, paths.job_summary) for line in lines]
        jobs = migrate_summary_keys(jobs, [cell.jobs for cell in manifest.cells])
        return cls(manifest, create_metrics_frame(read_csv(Path(paths.metrics))), jobs)

    def write_summaries(self, root: Path) -> None:
        """Write `metrics.csv` and `jobs.jsonl`. They are meant for sharing, and omit host names."""
        paths = Paths(root)
        write_csv(Path(paths.metrics), list(METRIC_DTYPES), self.metrics.to_numpy().tolist())
        lines = (job.model_dump_json(exclude={"host"}) for job in self.jobs)
        write_file(Path(paths.job_summary), "".join(f"{line}\n" for line in lines))

    @cached_property
    def finished_cells(self) -> set[CellKey]:
        return set(self.metrics.groupby(CELL_COLUMNS).indices)

    def select_metrics(self, cells: Iterable[CellKey]) -> pd.DataFrame:
        return self.metrics[pd.MultiIndex.from_frame(self.metrics[CELL_COLUMNS]).isin(list(cells))]

    @cached_property
    def records_by_key(self) -> dict[tuple[str, str | None], JobRecord]:
        return {(job.name, key): job for job in self.jobs for key in (job.format1_key, job.key)}

    def get_records(self, cell: PlannedCell) -> list[JobRecord]:
        return [self.records_by_key[job] for job in cell.jobs.items() if job in self.records_by_key]

    def has_all_records(self, cell: PlannedCell) -> bool:
        return 0 < len(cell.jobs) == len(self.get_records(cell))

    @cached_property
    def values_by_trial(self) -> pd.Series:
        return self.metrics.set_index("trial")["value"]

    @cached_property
    def row_indices(self) -> dict[tuple[str, str, str, str], Any]:
        return self.metrics.groupby(["method", "benchmark", "metric", "unknowns"]).indices

    def get_values(
        self, method: str, benchmark: str, metric: str, unknowns: str = "all"
    ) -> pd.Series:
        """Return the metric in each finished trial, indexed by trial."""
        key = method, benchmark, metric, unknowns
        return self.values_by_trial.iloc[self.row_indices.get(key, [])]

    @cached_property
    def planned_trial_counts(self) -> dict[tuple[str, str], int]:
        """The number of planned trials, by method and benchmark."""
        cells = pd.DataFrame([cell.key for cell in self.manifest.cells], columns=CELL_COLUMNS)
        return cells.groupby(["method", "benchmark"]).size().to_dict()

    def list_methods(self, *benchmarks: str) -> list[str]:
        """Return the methods that are planned on any of `benchmarks`, in row order."""
        return [
            method
            for method in self.manifest.methods
            if any((method, benchmark) in self.planned_trial_counts for benchmark in benchmarks)
        ]

    def group_by_backbone(self, *benchmarks: str) -> dict[str, list[str]]:
        """Return the methods by table heading. Those without pretraining have the heading ""."""
        groups: dict[str, list[str]] = {}
        for method in self.list_methods(*benchmarks):
            backbone = self.manifest.methods[method].pretrained
            groups.setdefault(f"Pretrained {backbone}" if backbone else "", []).append(method)
        return dict(sorted(groups.items()))

    def get_known_classes(self, benchmark: str) -> dict[int, list[str]]:
        """Return the names of the known classes, by trial."""
        return {
            int(job.wildcards["trial"]): job.result["known"]
            for job in self.jobs
            if job.spec.step == SPLIT_STEP
            and job.result
            and job.wildcards["benchmark"] == benchmark
        }
