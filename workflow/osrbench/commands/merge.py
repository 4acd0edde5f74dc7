"""`osrbench merge`: writes one report from several studies."""

from contextlib import suppress
from pathlib import Path

from osrbench.errors import StudyError
from osrbench.report.merge import merge_results
from osrbench.report.results import Results, deduplicate_records
from osrbench.report.writer import write_report
from osrbench.storage.paths import Paths
from osrbench.storage.study_migration import needs_migration


def read_verified_results(root: Path) -> Results:
    """Read a study's results. For format 1, a dry run verifies its code and images first."""
    results = Results.read(root)
    if not (needs_migration(Paths(root)) and root.resolve().parent.name == "results"):
        return results
    # Imported here, because it imports Snakemake.
    from osrbench.commands.planning import plan_jobs, read_recorded_config

    plan = {}
    with suppress(StudyError):  # its methods or recipe may be elsewhere
        plan = plan_jobs(read_recorded_config(root), directory=root.resolve().parents[1])
    records = {name: entry.record for name, entry in plan.items() if entry.record}

    def list_verified_jobs(name: str, key: str) -> dict[str, str]:
        """Return the job's key, and those of upstream user rules, which format 1 omits."""
        if name not in records or not records[name].is_done(key):
            return {name: key}
        upstream = [x for x in plan[name].job.context.upstream_keys if x in records]
        return {name: key} | {x: records[x].key for x in upstream if not records[x].spec.step}

    for cell in results.manifest.cells:
        for job in list(cell.jobs.items()):
            cell.jobs.update(list_verified_jobs(*job))
    jobs = deduplicate_records([*results.jobs, *records.values()])
    return Results(results.manifest, results.metrics, jobs)


def validate_output_directory(directory: Path, merged: Results) -> None:
    paths = Paths(directory)
    if paths.logs.exists():
        raise StudyError(f"{directory} is a study's own directory. Merge into a new one.")
    if not any(
        Path(path).exists() for path in (paths.manifest, paths.metrics, paths.tables, paths.report)
    ):
        return
    with suppress(StudyError):  # without a manifest, they cannot be shown to be part of the merge
        existing = Results.read(directory).metrics
        if len(existing.merge(merged.metrics)) == len(existing):
            return
    raise StudyError(
        f"{directory} holds other results. Name it among the studies to add to them, or merge into "
        "a new directory."
    )


def merge_studies(roots: list[Path], output_directory: Path) -> str:
    """Write the merged study to `output_directory`, and return Tables 1-4 as Markdown."""
    merged = merge_results({root: read_verified_results(root) for root in roots})
    is_input = output_directory.resolve() in map(Path.resolve, roots)
    if not is_input or Paths(output_directory).logs.exists():
        validate_output_directory(output_directory, merged)
    merged.write_summaries(output_directory)
    merged.manifest.write(output_directory)
    return write_report(merged, output_directory)
