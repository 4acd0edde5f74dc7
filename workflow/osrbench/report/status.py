"""The state of each cell of a study, from its job records."""

from collections import Counter
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from osrbench.storage.jobs import JobRecord
from osrbench.storage.manifest import Manifest, PlannedCell
from osrbench.storage.paths import Paths
from osrbench.storage.records import read_record_with_liveness

STATES = ("done", "running", "failed", "missing")


class CellStatus(NamedTuple):
    cell: PlannedCell
    state: str
    records: list[JobRecord]  # only those with the planned keys


def get_measures_path(paths: Paths, cell: PlannedCell) -> Path:
    return Path(paths.measures.format(**cell.model_dump(exclude={"jobs"})))


def get_cell_statuses(paths: Paths, manifest: Manifest) -> list[CellStatus]:
    """A cell is done if each of its jobs has a finished record with the planned key."""
    read_record, statuses = cache(partial(read_record_with_liveness, paths)), []
    for cell in manifest.cells:
        records = [
            record
            for name, key in cell.jobs.items()
            if (record := read_record(name)) and record.has_key(key)
        ]
        states = {record.state for record in records}
        is_done = states == {"done"} and len(records) == len(cell.jobs)
        if is_done and get_measures_path(paths, cell).exists():
            state = "done"
        else:
            state = next((state for state in ("running", "failed") if state in states), "missing")
        statuses.append(CellStatus(cell, state, records))
    return statuses


def format_status(root: Path) -> str:
    paths = Paths(root)
    statuses = get_cell_statuses(paths, Manifest.read(root))
    state_counts = Counter(status.state for status in statuses)
    counts = ", ".join(f"{state_counts[state]} {state}" for state in STATES)
    lines = [f"{root}: {counts}"]
    for state in STATES[1:]:
        trials: dict[str, list[str]] = {}
        for cell in (status.cell for status in statuses if status.state == state):
            trials.setdefault(f"{cell.method} on {cell.benchmark}", []).append(str(cell.trial))
        lines += [
            f"  {state:8} {name}, trial {', '.join(numbers)}" for name, numbers in trials.items()
        ]
    failures = {
        paths.get_log(record.name): record.error
        for status in statuses
        for record in status.records
        if record.state == status.state == "failed"
    }
    return "\n".join(lines + [f"\n{log}\n  {error}" for log, error in failures.items()])
