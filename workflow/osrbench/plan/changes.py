"""Formats a run's start message: the changes since the last run, and the pending job counts."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from osrbench.errors import StudyError
from osrbench.plan.context import StudyContext
from osrbench.plan.nodes import JobNode
from osrbench.storage.jobs import describe_differences, flatten_mapping
from osrbench.storage.manifest import Manifest

MAX_LINE_COUNT = 10
HARDWARE_SETTINGS = {"device", "jobs_per_gpu"}


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def iter_job_changes(node: JobNode) -> Iterator[str]:
    """Yield the differences between the job and its record, without those of upstream keys."""
    record = node.record
    if node.is_current or (record and record.state != "done"):
        return
    if record and record.key != record.format1_key:
        yield from describe_differences(record.spec.flatten(), node.spec.flatten(), "{} → {}")
    elif record and node.is_training:
        yield "a model of format 1 has code or images that cannot be verified"
    elif node.is_training and node.has_outputs:
        yield "a model has no record; `--touch` would accept it as current"


def iter_config_changes(context: StudyContext) -> Iterator[str]:
    def flatten_settings(settings: Any) -> dict[str, Any]:
        return dict(flatten_mapping(settings.model_dump(mode="json", exclude=HARDWARE_SETTINGS)))

    with suppress(StudyError):
        previous = flatten_settings(Manifest.read(Path(context.paths.root)).settings)
        current = flatten_settings(context.settings) | {"recipe": context.recipe_file.name}
        yield from describe_differences(previous, current, "{} → {}")


def describe_changes(context: StudyContext, nodes: Collection[JobNode]) -> list[str]:
    # Figures and tables depend on most jobs, so their changes would be redundant.
    causes = Counter(
        change
        for node in sorted(nodes, key=lambda node: node.name)
        if not node.name.startswith(("figures/", "tables"))
        for change in iter_job_changes(node)
    )
    changes = [f"config {change}" for change in iter_config_changes(context)][:MAX_LINE_COUNT]
    changes += [f"{x} ({format_count(n, 'job')})" for x, n in causes.most_common(MAX_LINE_COUNT)]
    if len(causes) > MAX_LINE_COUNT:
        changes.append(f"and {len(causes) - MAX_LINE_COUNT:,} more")
    return ["Changed since the last run:", *(f"  {x}" for x in changes)] if changes else []


def describe_work(
    context: StudyContext, pending: Collection[JobNode], restored: Collection[JobNode]
) -> list[str]:
    trainings = [node for node in pending if node.is_training]
    training_count = format_count(len({node.key for node in trainings}), "training")
    other_count = format_count(len(pending) - len(trainings), "other job")
    lines = [f"{context.paths.root}: {training_count} and {other_count} to run."]
    if restored_count := sum(node.is_training for node in restored):
        lines.append(
            f"Restoring {format_count(restored_count, 'model')} from {context.paths.weights}."
        )
    if replaced_count := sum(node.has_outputs for node in trainings):
        lines.append(
            f"Replacing {format_count(replaced_count, 'finished model')}. The earlier weights stay "
            f"in {context.paths.weights} until `osrbench clean`."
        )
    return lines
