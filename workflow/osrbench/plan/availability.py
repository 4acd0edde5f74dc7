"""Gets the datasets before a run's first job, and describes those that are unavailable."""

import logging
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from multiprocessing.pool import ThreadPool
from pathlib import Path

from osrbench.data.datasets import DatasetLocation, load_image_index
from osrbench.data.downloads import Download, list_downloads
from osrbench.errors import StudyError
from osrbench.plan.catalog import is_overlay
from osrbench.plan.context import StudyContext
from osrbench.plan.nodes import JobNode
from osrbench.plan.schedule import Schedule
from osrbench.plan.study import StudyPlan, deduplicate
from osrbench.storage.jobs import PREPARE_STEP, TABLES_STEP

CONCURRENT_DOWNLOAD_COUNT = 6


@contextmanager
def log_downloads(path: Path) -> Iterator[None]:
    """Log the progress to standard error, and append it and each failed attempt to `path`."""
    log = logging.getLogger("osrbench.data.mirrors")
    path.parent.mkdir(parents=True, exist_ok=True)
    console, file = logging.StreamHandler(sys.stderr), logging.FileHandler(path, delay=True)
    console.setLevel(logging.INFO)
    file.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    log.setLevel(logging.DEBUG)
    log.handlers, log.propagate = [console, file], False
    try:
        yield
    finally:
        log.handlers = []
        file.close()


def download_archives(context: StudyContext, downloads: list[Download]) -> dict[Download, str]:
    """Return the error message of each download that fails."""
    errors = {}

    def try_download(download: Download) -> None:
        try:
            download.ensure_downloaded(context.settings.data_dir)
        except StudyError as error:
            errors[download] = str(error)

    # Unlike those of a ThreadPoolExecutor, these threads do not delay the exit on Ctrl-C.
    with (
        log_downloads(context.paths.get_log("downloads")),
        ThreadPool(CONCURRENT_DOWNLOAD_COUNT) as pool,
    ):
        pool.map(try_download, downloads, chunksize=1)
    return errors


def list_location_downloads(location: DatasetLocation) -> list[Download]:
    return [] if location.directory else list_downloads(location.dataset, location.part)


def fetch_datasets(context: StudyContext, names: Collection[str]) -> dict[str, str]:
    """Download and validate the prepared datasets `names`. Return the errors, by name.

    An error in a user's own directory is raised, unless the dataset is only a figure's overlay.
    """
    locations = {name: context.catalog.locate_dataset(name) for name in sorted(names)}
    downloads = {name: list_location_downloads(x) for name, x in locations.items()}
    unique_downloads = deduplicate(x for values in downloads.values() for x in values)
    download_errors, errors = download_archives(context, unique_downloads), {}
    for name, location in locations.items():
        if messages := [download_errors[x] for x in downloads[name] if x in download_errors]:
            errors[name] = "\n  ".join(messages)
            continue
        try:
            load_image_index(location, context.settings.data_dir)
        except StudyError as error:
            if location.directory and not is_overlay(name):
                raise
            errors[name] = str(error)
    return errors


def list_required_datasets(plan: StudyPlan, unavailable: Collection[str]) -> set[str]:
    """Return the prepared datasets without which some benchmark has no column at all."""
    required = set()
    for name in plan.context.benchmark_names:
        known, unknown = plan.get_split_specs(name, plan.context.settings.first_trial)
        required |= {*known.train, *filter(None, [known.test])}
        sources = {x.dataset for x in unknown if not is_overlay(x.dataset or "")}
        if sources <= set(unavailable):
            required |= set(filter(None, sources))
    return required


def omit_unavailable_datasets(plan: StudyPlan, schedule: Schedule) -> set[JobNode]:
    """Mark the `prepare` jobs that omit their dataset, and return the jobs that cannot run.

    An outlier set is optional only if it was never prepared: omitting it would otherwise discard
    the results of its columns.
    """
    unavailable = schedule.unavailable_datasets
    blocked: set[JobNode] = set()
    if not unavailable:
        return blocked
    required = list_required_datasets(plan, unavailable)
    for node in (node for node in schedule.nodes if node in schedule.pending):
        name = node.wildcards["dataset"] if node.spec.step == PREPARE_STEP else ""
        if name in unavailable:
            if node.lacks_data and name not in required:
                node.arguments = node.arguments | {"is_omitted": True}
            else:
                blocked.add(node)
        elif not blocked.isdisjoint(node.dependencies):
            blocked.add(node)
    if not all(map(is_overlay, unavailable)):  # the run ends with a partial report instead
        blocked |= {node for node in schedule.nodes if node.spec.step == TABLES_STEP}
    return blocked


def list_dataset_names(context: StudyContext, prepared_names: Collection[str]) -> list[str]:
    """Return the datasets of `prepared_names`, without those that are only overlays."""
    names = (name for name in prepared_names if not is_overlay(name))
    return deduplicate(context.catalog.locate_dataset(name).dataset for name in names)


def describe_dataset_errors(context: StudyContext, errors: dict[str, str]) -> list[str]:
    """Return the start message for the `errors` of `fetch_datasets`."""
    if not errors:
        return []
    messages: dict[str, list[str]] = {}
    for name, error in errors.items():
        messages.setdefault(context.catalog.locate_dataset(name).dataset, []).append(error)
    lines = ["These datasets are unavailable. The study runs without them:"]
    for dataset, dataset_errors in messages.items():
        lines.append(f"- {dataset}: " + "\n  ".join(deduplicate(dataset_errors)))
    return lines


def make_incomplete_study_error(context: StudyContext, datasets: Collection[str]) -> StudyError:
    benchmarks = context.catalog.benchmarks
    complete = [x for x in context.benchmark_names if not benchmarks[x].datasets & set(datasets)]
    message = (
        f"The study is incomplete without {', '.join(datasets)}. Run it again when the data is "
        "available: finished models are kept."
    )
    if complete:
        message += (
            f"\nTo select only the other benchmarks: --config benchmarks={','.join(complete)}"
        )
    return StudyError(message)
