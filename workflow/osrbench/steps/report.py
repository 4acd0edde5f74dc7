"""The step of the rule `tables`."""

from pathlib import Path

from osrbench.errors import StudyError
from osrbench.report.results import Results
from osrbench.report.writer import write_report


def write_tables(
    metrics_path: Path, *other_outputs: Path, parts: list[Path], manifest_hash: str
) -> None:
    """Write the report from the study's manifest. `parts` and `manifest_hash` only set the key."""
    study_directory = metrics_path.parent
    results = Results.read(study_directory)
    write_report(results, study_directory)
    cell_keys = [cell.key for cell in results.manifest.cells]
    if missing := [key for key in cell_keys if key not in results.finished_cells]:
        names = ", ".join("{} on {}, trial {}".format(*key) for key in missing[:5])
        raise StudyError(
            f"{len(missing)} cells have no current record: {names}. Start the study again."
        )
