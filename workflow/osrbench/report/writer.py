"""Writes a study's tables, openness plots, summary files and `report.html`."""

from pathlib import Path

from osrbench.files import write_file
from osrbench.report.figures.openness import plot_openness
from osrbench.report.html import render_report
from osrbench.report.results import Results
from osrbench.report.status import format_status
from osrbench.report.tables.costs import build_cost_table
from osrbench.report.tables.paired import build_paired_table
from osrbench.report.tables.paper import build_paper_tables
from osrbench.report.tables.published import build_published_table
from osrbench.storage.paths import Paths
from osrbench.storage.records import read_record


def write_openness_plots(results: Results, paths: Paths) -> list[str]:
    """Return the names of the written figures."""
    names = []
    for benchmark in results.manifest.benchmarks:
        if plot := plot_openness(results, benchmark):
            names.append(f"openness-{benchmark.removesuffix('-openness')}")
            plot.save(paths.figures / names[-1])
    return names


def list_current_figures(results: Results, paths: Paths) -> list[str]:
    """Return the planned figures whose jobs have the planned keys, or all if there are no logs."""

    def is_job_done(job_name: str, key: str) -> bool:
        record = read_record(paths, job_name)
        return bool(record and record.is_done(key))

    return [
        name
        for name, jobs in results.manifest.figures.items()
        if not paths.logs.exists() or all(is_job_done(*job) for job in jobs.items())
    ]


def write_report(results: Results, root: Path) -> str:
    """Write all report files to the study directory `root`. Return Tables 1-4 as Markdown."""
    paths = Paths(root)
    paper_tables = list(build_paper_tables(results))
    comparisons = [build_published_table(results), build_paired_table(results)]
    cost_table = build_cost_table(results)
    for table in paper_tables:
        table.write_files(paths.tables)
    for table in (*comparisons, cost_table):
        table.write_files(paths.tables, latex=False)

    figure_names = write_openness_plots(results, paths)
    written_names = [*figure_names, *(table.name for table in paper_tables)]
    for path in (*root.glob("tables/table[1-4].*"), *root.glob("figures/openness-*")):
        if path.stem not in written_names:  # stale, from an earlier config
            path.unlink()

    figure_names += list_current_figures(results, paths)
    figures = [path for name in figure_names if (path := Path(paths.get_figure(name))).exists()]
    tables = {"results": paper_tables + comparisons, "cost": [cost_table]}
    write_file(Path(paths.report), render_report(results, tables, figures))
    if paths.logs.exists():  # without logs, the summaries are the only copy of the results
        # `jobs.jsonl` validates `metrics.csv`, so it is deleted before that file is replaced.
        Path(paths.job_summary).unlink(missing_ok=True)
        results.write_summaries(root)
    return "\n".join(table.to_markdown() for table in paper_tables)


def write_partial_report(root: Path) -> str:
    """Write the report of the finished cells. Return its tables and the status of the others."""
    paths = Paths(root)
    if not paths.manifest.exists():
        return ""
    results = Results.read(root)
    if results.finished_cells or not Path(paths.report).exists():
        return f"{write_report(results, root)}\n{format_status(root)}"
    message = f"No cell has finished, so {paths.report} and the tables keep their earlier settings."
    return f"{message}\n{format_status(root)}"
