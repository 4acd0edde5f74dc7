"""The table of each method's runtime, from the job records."""

import pandas as pd

from osrbench.report.results import CELL_COLUMNS, Results
from osrbench.report.tables.formats import Table
from osrbench.storage.jobs import PREPARE_STEP, JobRecord


def get_duration(job: JobRecord) -> float:
    """Return seconds. For a resumed training, only `training_seconds` covers all attempts."""
    return max(job.seconds or 0, job.result.get("training_seconds", 0))


def format_cost_cells(results: Results) -> dict[tuple[str, str], str]:
    """Return the mean seconds per trial, by method and benchmark."""
    jobs = pd.DataFrame(
        [
            (*cell.key, get_duration(job), job.result.get("device"))
            for cell in results.manifest.cells
            if cell.key in results.finished_cells
            for job in results.get_records(cell)
            if job.spec.step != PREPARE_STEP
        ],
        columns=[*CELL_COLUMNS, "seconds", "device"],
    )
    has_several_devices = jobs["device"].nunique() > 1
    cells = {}
    for key, group in jobs.groupby(["method", "benchmark"]):
        cells[key] = f"{group['seconds'].sum() / group['trial'].nunique():,.0f}"
        if has_several_devices:  # their runtimes are not comparable
            cells[key] += f" ({'; '.join(sorted(group['device'].dropna().unique()))})"
    return cells


def build_cost_table(results: Results) -> Table:
    benchmarks, cells = results.manifest.benchmarks, format_cost_cells(results)
    rows = [
        [method.label, *(cells.get((name, benchmark), "–") for benchmark in benchmarks)]
        for name, method in results.manifest.methods.items()
    ]
    header = ["Method", *(benchmark.label for benchmark in benchmarks.values())]
    note = "A job that methods share counts for each. Jobs that share a device slow each other."
    return Table("costs", "Seconds of all jobs for one trial.", header, {"": rows}, [note])
