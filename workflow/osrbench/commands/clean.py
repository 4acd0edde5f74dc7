"""`osrbench clean`: deletes the weights and checkpoints that the current settings do not use."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from osrbench.commands.planning import get_local_paths, plan_jobs, read_current_config
from osrbench.errors import StudyError
from osrbench.plan.catalog import USER_ALL_CLASSES
from osrbench.storage.format1_checkpoints import is_format1_checkpoint
from osrbench.storage.jobs import TRAIN_STEP, PlanEntry
from osrbench.storage.locks import acquire_study_lock
from osrbench.storage.manifest import Manifest
from osrbench.storage.paths import Paths
from osrbench.storage.records import list_job_names, read_record
from osrbench.storage.study_migration import needs_migration
from osrbench.storage.weights import WeightStore, get_file_key

TARGETS = ("all", "exportable_models")


def plan_current_jobs(root: Path) -> list[PlanEntry]:
    """Plan with and without the last run's `--config` values, which may have been unintended."""
    config, file_config = (read_current_config(root, with_overrides=x) for x in (True, False))
    entries = list(plan_jobs(config, *TARGETS).values())
    if file_config != config:
        with suppress(StudyError):  # the files may be valid only with those values
            entries += plan_jobs(file_config, *TARGETS).values()
    return entries


def find_unused_files(paths: Paths, entries: list[PlanEntry]) -> dict[str, list[Path]]:
    """Return the weights and checkpoints that no planned job uses, by job key."""
    used_keys = {entry.job.identity.key for entry in entries}
    # Keep the models of the current tables until a run replaces those tables.
    used_keys.update(
        key for cell in Manifest.read(Path(paths.root)).cells for key in cell.jobs.values()
    )
    files = defaultdict(list)
    for path in sorted(paths.weights.glob("[!.]*")):
        files[get_file_key(path)].append(path)
    for name in list_job_names(paths, "train"):
        record = read_record(paths, name)
        # Until a run migrates a record, its model is not known to be unused.
        if record and record.key != record.format1_key:
            files[record.key] += filter(
                Path.exists, map(Path, map(paths.resolve_path, record.outputs))
            )
    # The name of a format-1 checkpoint does not show which training would resume from it.
    may_resume = needs_migration(paths) or any(
        entry.action == "run" and entry.job.identity.spec.step == TRAIN_STEP
        for entry in entries
        if entry.job.identity.wildcards.get("benchmark") != USER_ALL_CLASSES
    )
    for path in sorted(paths.checkpoints.glob("[!.]*.pt")):
        if not (may_resume and is_format1_checkpoint(path)):
            files[get_file_key(path)].append(path)
    return {key: paths for key, paths in files.items() if paths and key not in used_keys}


def count_bytes(files: list[Path]) -> int:
    """Return the total size of `files`. Hard links to the same inode are counted once."""
    return sum({(status := path.stat()).st_ino: status.st_size for path in files}.values())


def describe_key(paths: Paths, key: str, files: list[Path]) -> str:
    if record := WeightStore(paths).read_record(key):
        return f"{record.name}, started {record.started}" if record.started else record.name
    return paths.make_relative(str(files[0]))


def clean_study(root: Path, dry_run: bool) -> Iterator[str]:
    """Yield an output line for each unused key. Then delete the files, unless `dry_run` is set."""
    paths = get_local_paths(root)
    if not paths.logs.exists() and not paths.weights.exists():
        yield f"{root} contains no weights."
        return
    with acquire_study_lock(paths):
        unused = find_unused_files(paths, plan_current_jobs(root))
        for key, files in unused.items():
            yield f"{count_bytes(files) / 1e6:9.1f} MB  {key}  {describe_key(paths, key, files)}"
        all_files = [path for files in unused.values() for path in files]
        total = f"{count_bytes(all_files) / 1e6:,.1f} MB in {len(all_files)} files"
        if not dry_run:
            for path in all_files:
                path.unlink()
    if not unused:
        yield f"{root} holds no unused weights."
    else:
        yield f"Would delete {total}." if dry_run else f"Deleted {total}."
