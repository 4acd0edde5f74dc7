"""Renders `report.html`, a self-contained page with the findings, tables and figures."""

import base64
from collections.abc import Iterator
from pathlib import Path

import jinja2
import pandas as pd

from osrbench.report.results import Results
from osrbench.report.tables import captions
from osrbench.report.tables.formats import BoldCell, Table
from osrbench.report.tables.paired import compute_paired_difference, list_auroc_columns

SECTION_TITLES = {  # by the prefix of a figure's file name
    "openness": "Openness",
    "curves": "ROC and OSCR curves",
    "scores": "Score distributions of known and unknown images",
    "fooled": "Top false positives: the unknown images with the highest scores",
    "sweeps": "Tail size and threshold",
    "samples": "Synthetic unknowns",
    "plane": "Two-dimensional features",
    "tsne": "t-SNE of the features",
    "centre": "Distance to the center",
    "maps": "Feature maps",
}


def iter_findings(results: Results) -> Iterator[tuple[str, str]]:
    """Yield a heading and a description of the best method, for each column and backbone."""
    for label, benchmark, unknowns in list_auroc_columns(results):
        for backbone, methods in results.group_by_backbone(benchmark).items():
            aurocs = [
                (results.manifest.methods[method].label, values)
                for method in methods
                if len(values := results.get_values(method, benchmark, "auroc", unknowns))
            ]
            yield ", ".join(filter(None, (label, backbone))), describe_best_method(aurocs)


def describe_best_method(aurocs: list[tuple[str, pd.Series]]) -> str:
    """Compare the two best methods. `aurocs` holds each method's label and its AUROC by trial."""
    if not aurocs:
        return "Nothing has finished yet."
    (best_label, best_values), *others = sorted(aurocs, key=lambda item: -item[1].mean())
    text = f"{best_label} leads with {100 * best_values.mean():.1f} AUROC"
    if not (others and (difference := compute_paired_difference(best_values, others[0][1]))):
        return f"{text}."
    text += f", {difference.mean:.1f} points ahead of {others[0][0]}."
    if difference.interval is None:
        return f"{text} A significance test needs at least two trials."
    significance = "significant" if difference.is_significant else "not significant"
    details = f"95 % interval {difference.format_interval()}, {difference.trial_count} trials"
    return f"{text} The difference is {significance} ({details})."


def collect_provenance(results: Results) -> dict[str, str]:
    """Return the distinct devices, commits and library versions of the jobs."""
    jobs = pd.DataFrame(
        {"device": job.result.get("device"), "commit": job.commit, **job.versions}
        for job in results.jobs
    ).dropna(axis="columns", how="all")
    return {name: "; ".join(sorted(values.dropna().unique())) for name, values in jobs.items()}


def render_report(results: Results, tables: dict[str, list[Table]], figures: list[Path]) -> str:
    sections = {
        title: {
            path.stem: base64.b64encode(path.read_bytes()).decode()
            for path in figures
            if path.stem.split("-")[0] == prefix
        }
        for prefix, title in SECTION_TITLES.items()
    }
    settings = results.manifest.settings
    setting_values = settings.model_dump(mode="json", exclude={"data_dir"}, exclude_none=True)
    warnings = list(captions.iter_caveats(results, list(results.manifest.benchmarks)))
    if results.manifest.shortened:
        warnings.insert(0, "Shortened: these runs have fewer epochs than their recipe.")
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    environment.tests["bold"] = lambda cell: isinstance(cell, BoldCell)
    return environment.get_template("report.html.jinja").render(
        study=settings.study,
        protocol=captions.describe_protocol(results),
        findings=list(iter_findings(results)),
        warnings=warnings,
        tables=tables,
        sections=sections,
        metadata=collect_provenance(results) | setting_values,
    )
