"""Writes one trained method to a directory that `Recognizer` opens."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import safetensors.numpy

from osrbench.code.inspection import SourceIndex
from osrbench.commands.planning import (
    Config,
    Plan,
    get_local_paths,
    plan_jobs,
    read_current_config,
    run_snakemake,
)
from osrbench.config.study import parse_study_config
from osrbench.config.validation import resolve_name
from osrbench.data.images import Preprocessing
from osrbench.errors import StudyError
from osrbench.evaluation.predictions import read_predictions
from osrbench.evaluation.thresholds import compute_threshold
from osrbench.files import write_json
from osrbench.plan.catalog import USER_ALL_CLASSES, USER_IMAGES
from osrbench.recognizer import Recognizer
from osrbench.steps.arrays import read_arrays
from osrbench.storage.jobs import DECLARED_INPUT_PREFIX, PREPARE_STEP, TRAIN_STEP, PlannedJob
from osrbench.storage.manifest import Manifest
from osrbench.storage.metadata import DeclaredInputs, ExportMetadata, read_model_metadata
from osrbench.storage.paths import Paths


def export_method(
    root: Path, method: str, directory: Path, benchmark: str | None, trial: int | None
) -> ExportMetadata:
    """For a user's images, the default model has all their classes, and is trained if missing."""
    if directory.exists() and any(directory.iterdir()):
        raise StudyError(f"{directory} is not empty. Export to a new directory.")
    manifest, paths = Manifest.read(root), get_local_paths(root)
    config = read_current_config(root)
    settings = parse_study_config(config)
    method = resolve_name("method", method, manifest.methods)
    if benchmark:
        benchmark = resolve_name("benchmark", benchmark, manifest.benchmarks)
        needs_all_class_model = False
    else:
        benchmark = next(cell.benchmark for cell in manifest.cells if cell.method == method)
        needs_all_class_model = benchmark == USER_IMAGES and not settings.unknown
    cell = {
        "method": method,
        "trial": str(manifest.settings.first_trial if trial is None else trial),
    }

    plan = plan_jobs(config, paths.predictions.format(**cell, benchmark=benchmark))
    require_current(plan, method)
    cell["benchmark"] = USER_ALL_CLASSES if needs_all_class_model else benchmark
    if needs_all_class_model:
        plan = plan_jobs(config, paths.predictions.format(**cell))
    update_outputs(config, plan, paths, cell, may_train=needs_all_class_model)
    return write_export(plan, cell, settings.accept, directory)


def require_current(plan: Plan, method: str) -> None:
    """Raise if any job in `plan` has no finished record with its planned key."""
    outdated = [
        entry
        for entry in plan.values()
        if not (entry.record and entry.record.is_done(entry.job.identity.key))
    ]
    if outdated:
        changes = dict.fromkeys(change for entry in outdated for change in entry.changes)
        reasons = changes or [f"{outdated[0].job.identity.name} has not finished"]
        raise StudyError(
            f"'{method}' is outdated, so nothing is exported:\n"
            + "".join(f"  {reason}\n" for reason in reasons)
            + "Run the study again, or undo the change."
        )


def find_upstream_job(plan: Plan, path: object) -> PlannedJob:
    return next(entry.job for entry in plan.values() if path in entry.job.context.outputs)


def find_cell_jobs(plan: Plan, cell: dict[str, str]) -> tuple[PlannedJob, PlannedJob]:
    """Return the cell's `score` job, and the `embed` job whose outputs it scores."""
    score_job = plan["score/{method}/{benchmark}/{trial}".format(**cell)].job
    if not score_job.identity.spec.step:
        raise StudyError(f"'{cell['method']}' has its own Snakemake rule, and no model to export.")
    return score_job, find_upstream_job(plan, score_job.context.inputs["outputs"])


def update_outputs(
    config: Config, plan: Plan, paths: Paths, cell: dict[str, str], *, may_train: bool
) -> None:
    """Run the jobs of any missing files that the export copies."""
    score_job, embed_job = find_cell_jobs(plan, cell)
    files = [*score_job.context.outputs, embed_job.context.inputs["model"]]
    files += [
        e.job.context.outputs[0] for name, e in plan.items() if name.startswith("fetch_backbone/")
    ]
    targets = list(map(str, files))
    if all(entry.action == "keep" for entry in plan.values()) and all(
        Path(t).exists() for t in targets
    ):
        return
    for entry in () if may_train else plan_jobs(config, *targets).values():
        if entry.action == "run" and entry.job.identity.spec.step == TRAIN_STEP:
            raise StudyError(
                f"The weights of {entry.job.identity.name} were deleted, so nothing is exported. "
                f"To train them again: osrbench run {entry.job.context.outputs[0]} all"
            )
    if run_snakemake(config, *targets, "--quiet", "all").returncode:
        raise StudyError(f"A job failed, so nothing is exported. The logs are in {paths.logs}.")


def copy_inputs(job: PlannedJob, directory: Path, subdirectory: str) -> DeclaredInputs:
    """Copy the files that the job's training or scorer declares, and return their new paths."""

    def copy_input(source: Path, parent: str) -> Path:
        target = Path(subdirectory, parent, source.resolve().name)
        (directory / target).parent.mkdir(parents=True)
        (shutil.copytree if source.is_dir() else shutil.copyfile)(source, directory / target)
        return target

    copied_inputs: DeclaredInputs = {}
    for prefixed_name, paths in job.context.inputs.items():
        if (name := prefixed_name.removeprefix(DECLARED_INPUT_PREFIX)) == prefixed_name:
            continue
        if isinstance(paths, list):
            copied_inputs[name] = [
                copy_input(path, f"{name}/{index}") for index, path in enumerate(paths)
            ]
        else:
            copied_inputs[name] = copy_input(paths, name)
    return copied_inputs


def copy_user_code(references: list[str], sources: SourceIndex, directory: Path) -> None:
    for reference in references:
        module, _ = sources.validate_reference(reference)
        for name, source in sources.find_user_modules(module).items():
            suffix = "/__init__.py" if source.name == "__init__.py" else ".py"
            target = directory / (name.replace(".", "/") + suffix)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)


def write_export_files(plan: Plan, cell: dict[str, str], accept: float, directory: Path) -> None:
    score_job, embed_job = find_cell_jobs(plan, cell)
    paths = Paths(score_job.context.study_directory)
    model_path = Path(str(embed_job.context.inputs["model"]))
    model = read_model_metadata(model_path)
    shutil.copyfile(model_path, directory / "model.safetensors")
    state = read_arrays(Path(paths.scorer.format(**cell)))
    contiguous_state = {name: array.copy(order="C") for name, array in state.items()}
    (directory / "scorer.safetensors").write_bytes(safetensors.numpy.save(contiguous_state))
    if model.recipe.frozen:
        weights = paths.backbone.format(backbone=model.recipe.pretrained)
        shutil.copyfile(weights, directory / "backbone.safetensors")

    scorer_settings = score_job.identity.spec.settings
    references = [model.training, model.recipe.network, scorer_settings["scorer"]]
    copy_user_code(references, SourceIndex(score_job.context.code_directories), directory / "code")

    prepare_job = find_upstream_job(plan, embed_job.context.inputs["datasets"][0])  # type: ignore[index]
    if prepare_job.identity.spec.step != PREPARE_STEP:  # `extract`, for a frozen backbone
        prepare_job = find_upstream_job(plan, prepare_job.context.inputs["images"])
    predictions = read_predictions(Path(paths.predictions.format(**cell)))
    metadata = ExportMetadata(
        method=cell["method"],
        classes=model.classes,
        preprocessing=Preprocessing(**prepare_job.identity.spec.settings["preprocessing"]),
        threshold=compute_threshold(predictions.score[predictions.part == "validation"], accept),
        training_inputs=copy_inputs(embed_job, directory, "inputs/training"),
        scorer_inputs=copy_inputs(score_job, directory, "inputs/scorer"),
        **scorer_settings,
    )
    write_json(directory / "export.json", metadata.model_dump(mode="json"))


def write_export(
    plan: Plan, cell: dict[str, str], accept: float, directory: Path
) -> ExportMetadata:
    """Write to a staging directory, test the model there, and move the files to `directory`."""
    directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=directory, prefix=".export-") as temporary_directory:
        staging_directory = Path(temporary_directory)
        write_export_files(plan, cell, accept, staging_directory)
        try:
            recognizer = Recognizer(staging_directory, "cpu")
            size = recognizer.metadata.preprocessing.size
            recognizer.score(np.zeros((1, size, size, 3), np.uint8))
        except Exception as error:  # from the user's code
            raise StudyError(
                f"The exported model does not run, so nothing is exported: {error!r}. Declare each "
                "file that the method reads as an input, and import each module by a statement."
            ) from error
        # Move `export.json` last, so that a directory with that file is complete.
        for path in sorted(
            staging_directory.iterdir(), key=lambda path: path.name == "export.json"
        ):
            path.rename(directory / path.name)
    return recognizer.metadata
