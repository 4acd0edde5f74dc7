"""The actions on the study's directory before a run's first job, and after its last.

No output is deleted in advance. A job replaces its output, whose weights are in `weights/` by then.
"""

import os
from pathlib import Path
from typing import Any

from osrbench.content_hashes import hash_content
from osrbench.errors import StudyError
from osrbench.files import link_file, write_json
from osrbench.plan.context import StudyContext
from osrbench.plan.nodes import JobNode
from osrbench.plan.schedule import Schedule
from osrbench.storage.jobs import TABLES_STEP, create_record
from osrbench.storage.records import delete_record, list_job_names, read_record, write_record
from osrbench.storage.weights import WeightStore


def reject_unverified_code(schedule: Schedule) -> None:
    """Raise if a format-1 model would be retrained only because of a file's modification time."""
    newer_files = schedule.migration.newer_files if schedule.migration else {}
    nodes = [
        node
        for node in schedule.pending - schedule.forced
        if node.name in newer_files and (node.is_training or not node.spec.step)
    ]
    if nodes:
        files = sorted({os.path.relpath(path) for node in nodes for path in newer_files[node.name]})
        raise StudyError(
            f"{schedule.context.paths.root} has records of an earlier osrbench, which cannot "
            f"show whether these files changed after their jobs ran: {', '.join(files)}.\n"
            "If they did not, run once with `--touch` to keep the results. If they did, run with "
            f"`--forcerun {' '.join(sorted({node.rule for node in nodes}))}`."
        )


def keep_outputs(store: WeightStore, node: JobNode) -> None:
    """Link a finished job's outputs into `weights/`, under the key that they were made with."""
    if not (node.is_kept and node.has_outputs):
        return
    if node.record and node.record.state == "done":
        has_same_outputs = len(node.record.outputs) in (0, len(node.outputs))
        if has_same_outputs and not store.contains(node.record.key, node.outputs):
            store.add(node.record, node.outputs)
    elif node.is_training and (model := Path(node.outputs[0])).stat().st_nlink == 1:
        link_file(model, store.paths.weights / f"unrecorded_{hash_content(model)}.safetensors")


def apply_schedule(schedule: Schedule, blocked_nodes: set[JobNode]) -> None:
    paths = schedule.context.paths
    if schedule.migration:
        schedule.migration.commit()
    for node in schedule.nodes:
        keep_outputs(schedule.store, node)
    # A forced job keeps its key, so delete its record to keep it pending after an interrupt.
    for node in schedule.forced - blocked_nodes:
        if node.is_current:
            delete_record(paths, node.name)
    if schedule.pending or schedule.restored:
        delete_record(paths, "tables")
    for node in schedule.restored:
        schedule.store.restore(schedule.build_identity(node), node.outputs)


def accept_outputs(schedule: Schedule) -> int:
    """For `--touch`: give existing outputs their planned keys. Return the number of such jobs."""
    accepted_count, outdated = 0, set()
    for node in schedule.nodes:
        is_finished = node.record.state == "done" if node.record else node.has_outputs
        if node in schedule.restored:
            if node.has_outputs:  # its downstream outputs were computed from other weights
                outdated.add(node)
        elif node.is_current and node.spec.step != TABLES_STEP:
            continue
        elif is_finished and outdated.isdisjoint(node.dependencies):
            accepted_count += not node.is_current
            identity = schedule.build_identity(node)
            node.record = create_record(identity, node.record, state="done", touched=True)
            write_record(schedule.context.paths, node.record)
            keep_outputs(schedule.store, node)
        else:
            outdated.add(node)
    return accepted_count


def write_invocation(context: StudyContext, config_settings: Any) -> None:
    """Store what `Invocation` reads. Relative paths keep a moved study working."""
    config_files = [
        os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)
        for path in map(Path, config_settings.configfiles)
    ]
    overrides = context.settings.model_dump(mode="json", include=set(config_settings.config))
    write_json(context.paths.invocation, {"config_files": config_files, "overrides": overrides})


def remove_superseded_predictions(schedule: Schedule) -> None:
    """Delete the predictions of unplanned cells that were computed under another protocol.

    They are scored again, or restored from `weights/`, when their settings return.
    """
    paths, planned_names = schedule.context.paths, {node.name for node in schedule.nodes}
    for name in set(list_job_names(paths, "score")) - planned_names:
        record = read_record(paths, name)
        if not record or record.protocol in (None, schedule.protocol):
            continue
        if record.spec.step or schedule.store.contains(record.key, record.outputs):
            Path(paths.predictions.format(**record.wildcards)).unlink(missing_ok=True)
