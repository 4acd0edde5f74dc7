"""The `osrbench` command. Each subcommand imports its own dependencies, to start quickly."""

import json
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from osrbench.errors import StudyError, exit_on_user_error

app = typer.Typer(
    help="Open-set image recognition, benchmarked under one protocol.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
LATEST_STUDY = "the most recently run study"
StudyArgument = Annotated[
    Path | None,
    typer.Argument(help="A directory under results/, or its name.", show_default=LATEST_STUDY),
]


def main() -> None:
    with exit_on_user_error():
        app()


def find_study_directory(study: Path | None) -> Path:
    """Resolve a study's path or name. For None, return the current or most recently run study."""
    if study:
        return study if (study / "study.json").exists() else "results" / study
    if Path("study.json").exists():
        return Path()
    if not (manifests := list(Path("results").glob("*/study.json"))):
        raise StudyError("No study has been started here: there is no results/*/study.json.")
    return max(manifests, key=lambda path: path.stat().st_mtime).parent


@app.command("init")
def create_study(
    directory: Path,
    images: Annotated[Path | None, typer.Option(help="One subdirectory per class.")] = None,
    unknown: Annotated[Path | None, typer.Option(help="A directory of images to reject.")] = None,
) -> None:
    """Create a study directory with a commented config.yaml, for your images or for the demo."""
    from osrbench.commands.init import create_study_directory

    create_study_directory(directory, images, unknown)
    next_command = f"cd {shlex.quote(str(directory))} && osrbench run"
    print(f"Wrote {directory / 'config.yaml'}. Next: {next_command}")


@app.command("run", context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def run_study(context: typer.Context) -> None:
    """Run the study in this directory, and print its tables. All arguments go to Snakemake."""
    from osrbench.commands.snakemake import build_snakemake_command

    arguments, start_time = context.args, time.time()
    if not any(argument.startswith("--configfile") for argument in arguments):
        try:
            Path("config.yaml").read_text("utf-8")
        except FileNotFoundError:
            raise StudyError("There is no config.yaml here. `osrbench init` creates one.") from None
        except UnicodeDecodeError:
            raise StudyError("config.yaml is not UTF-8. Save it with that encoding.") from None
        arguments = [*arguments, "--configfile", "config.yaml"]
    if exit_status := subprocess.run(build_snakemake_command(*arguments)).returncode:
        raise typer.Exit(exit_status)
    for table_path in sorted(Path("results").glob("*/tables/table[1-4].md")):
        if table_path.stat().st_mtime >= start_time:
            print(f"\n{table_path.read_text('utf-8')}", end="")


@app.command("check")
def check_contract(methods: list[str]) -> None:
    """Test methods for test-data leakage, batch independence and deterministic resuming."""
    from osrbench.commands.check import check_methods

    has_failed = False
    for has_passed, line in check_methods(methods):
        print(line, flush=True)
        has_failed |= not has_passed
    raise typer.Exit(has_failed)


@app.command("export")
def export_model(
    method: str,
    directory: Path,
    study: Annotated[Path | None, typer.Option(show_default=LATEST_STUDY)] = None,
    benchmark: Annotated[str | None, typer.Option(show_default="the first benchmark")] = None,
    trial: Annotated[int | None, typer.Option(show_default="the first trial")] = None,
) -> None:
    """Export a model for `predict`. For your own images, it is trained on all your classes."""
    from osrbench.commands.export import export_method

    metadata = export_method(find_study_directory(study), method, directory, benchmark, trial)
    print(f"Exported {metadata.method} to {directory}, with {len(metadata.classes)} known classes.")


@app.command("predict")
def predict_images(
    model: Annotated[Path, typer.Argument(help="A directory that `export` wrote.")],
    paths: Annotated[list[Path], typer.Argument(help="Image files and directories.")],
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A CSV file.")] = None,
) -> None:
    """Label each image with a class or `unknown`, as CSV. An unreadable file has an empty label."""
    from osrbench.data.images import ignore_image_size_warnings
    from osrbench.files import stream_csv, write_csv
    from osrbench.recognizer import Recognizer
    from osrbench.training.devices import configure_malloc

    configure_malloc()
    ignore_image_size_warnings()
    recognizer, errors = Recognizer(model), []

    def iter_rows() -> Iterator[tuple[str, str | None, float | None]]:
        for path, label, score, error in recognizer.predict(paths):
            if error:
                errors.append(error)
                print(f"Cannot read {error}", file=sys.stderr)
            yield str(path), label, score

    header = ("path", "label", "score")
    if output:
        write_csv(output, header, iter_rows())
    else:
        sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
        stream_csv(sys.stdout, header, iter_rows())
    raise typer.Exit(bool(errors))


@app.command("status")
def print_status(study: StudyArgument = None) -> None:
    """Show the done, running, failed and missing cells, with the log of each failure."""
    from osrbench.report.status import format_status

    print(format_status(find_study_directory(study)))


@app.command("tables")
def write_tables(study: StudyArgument = None) -> None:
    """Write and print the tables of the finished cells, with missing cells marked."""
    from osrbench.report.results import Results
    from osrbench.report.writer import write_report

    root = find_study_directory(study)
    print(write_report(Results.read(root), root))
    print(f"The report is {root / 'report.html'}.")


@app.command("merge")
def merge_tables(
    studies: list[Path],
    into: Annotated[Path, typer.Option(help="The output directory.")],
) -> None:
    """Merge studies of different trials or methods, with equal settings, into one report."""
    from osrbench.commands.merge import merge_studies

    print(merge_studies(list(map(find_study_directory, studies)), into))


@app.command("clean")
def delete_unused_weights(
    study: StudyArgument = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list the files.")] = False,
) -> None:
    """List and delete the weights and checkpoints that the current settings do not use."""
    from osrbench.commands.clean import clean_study

    for line in clean_study(find_study_directory(study), dry_run):
        print(line, flush=True)


@app.command("metrics")
def print_metrics(
    file: Annotated[Path, typer.Argument(help="CSV with the columns true, predicted and score.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    accept: Annotated[float, typer.Option(help="Fraction of validation rows to accept.")] = 0.95,
) -> None:
    """Compute the metrics of a predictions file. Known images must have the higher scores."""
    from osrbench.evaluation.metrics import compute_metrics
    from osrbench.evaluation.predictions import read_predictions

    if not 0 < accept < 1:
        raise StudyError(f"--accept must be a fraction between 0 and 1, not {accept}.")
    metrics = compute_metrics(read_predictions(file), accept)
    lines = "\n".join(f"{name:20} {value:.6f}" for name, value in metrics.items())
    print(json.dumps(metrics) if as_json else lines)
    if metrics["auroc"] < 0.4:
        print(
            f"AUROC is {metrics['auroc']:.2f}, far below 0.5, so the scores may be inverted. "
            "Known images must have the higher scores.",
            file=sys.stderr,
        )
