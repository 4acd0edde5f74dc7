"""Merges the results of several studies, if their settings, code and images are the same."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from osrbench.config.study import PROTOCOL_SETTINGS
from osrbench.data.datasets import DATASETS
from osrbench.errors import StudyError
from osrbench.report.results import Results, deduplicate_records
from osrbench.storage.jobs import PREPARE_STEP, SPLIT_STEP, JobRecord, describe_differences
from osrbench.storage.manifest import PlannedCell
from osrbench.storage.migrations import UNVERIFIED

Properties = dict[str, Any]
MAX_DIFFERENCE_COUNT = 5


def get_data_properties(record: JobRecord) -> Properties:
    """Return the values that all methods must share. One that a study lacks is not compared."""
    if record.spec.step == SPLIT_STEP:
        settings = {
            name: x for name, x in record.spec.flatten().items() if "known" in name.split(".")[0]
        }
        return {f"{record.name}, {name}": value for name, value in settings.items()}
    name = record.wildcards["dataset"]
    images_hash = record.result.get("images_hash")
    # A summary of format 1 has no hash. A public dataset is then identified by its name.
    if not images_hash and name.rpartition("-")[0] not in DATASETS:
        images_hash = record.spec.data[name]
    return {f"the images of {name}": images_hash} if images_hash else {}


def iter_method_properties(records: list[JobRecord]) -> Iterator[tuple[str, Any]]:
    """Yield the values that must be equal in all trials of a method."""
    for record in records:
        if record.spec.step not in (PREPARE_STEP, SPLIT_STEP):
            job = " ".join(
                filter(None, (record.name.split("/")[0], record.wildcards.get("training")))
            )
            for name, value in record.spec.flatten().items():
                if name not in record.trial_fields:
                    yield f"{name} in {job}", value


def collect_properties(
    results: Results,
) -> tuple[Properties, dict[tuple[str, str], list[Properties]]]:
    """Return the properties of a study's data, and of each trial by method and benchmark."""
    data_properties: Properties = {}
    method_properties = defaultdict(list)
    for record in results.jobs:
        if record.spec.step in (PREPARE_STEP, SPLIT_STEP):
            data_properties |= get_data_properties(record)
    for cell in results.manifest.cells:
        if cell.key in results.finished_cells:
            method_properties[cell.key[:2]].append(
                dict(iter_method_properties(results.get_records(cell)))
            )
    return data_properties, method_properties


def require_equal(
    subject: str, first: tuple[Path, Properties], second: tuple[Path, Properties]
) -> None:
    if not (differences := list(describe_differences(first[1], second[1], "{}, and {}"))):
        return
    lines = [f"Cannot merge: {subject} differs between {first[0]} and {second[0]}."]
    lines += [f"  {difference}" for difference in differences[:MAX_DIFFERENCE_COUNT]]
    if any(UNVERIFIED in difference for difference in differences):
        lines.append(
            "An earlier osrbench did not record this. Run that study once with this release, which "
            "trains nothing, and merge again."
        )
    raise StudyError("\n".join(lines))


def validate_mergeable(studies: dict[Path, Results]) -> None:
    (first_root, first), *_ = studies.items()
    seen_data: dict[Path, Properties] = {}
    seen_methods: dict[tuple[str, str], tuple[Path, Properties]] = {}
    for root, results in studies.items():
        for name in (*PROTOCOL_SETTINGS, "accept"):
            expected, actual = (getattr(p.manifest.settings, name) for p in (first, results))
            if expected != actual:
                raise StudyError(
                    f"Cannot merge: {name} is {expected} in {first_root}, but {actual} in {root}."
                )
        data_properties, method_properties = collect_properties(results)
        for other_root, other_properties in seen_data.items():
            shared = [name for name in data_properties if name in other_properties]
            require_equal(
                "the data",
                (other_root, {name: other_properties[name] for name in shared}),
                (root, {name: data_properties[name] for name in shared}),
            )
        seen_data[root] = data_properties
        for pair, trials in method_properties.items():
            expected = seen_methods.setdefault(pair, (root, trials[0]))
            if expected[1] not in trials:
                require_equal("{} on {}".format(*pair), expected, (root, trials[0]))


def merge_results(studies: dict[Path, Results]) -> Results:
    """Merge `studies`. If several have finished the same cell, the first one is used."""
    validate_mergeable(studies)
    first = next(iter(studies.values())).manifest
    manifests = [results.manifest for results in studies.values()]
    sources = {name: x for m in reversed(manifests) for name, x in m.settings.sources.items()}
    unavailable_datasets = {name for m in manifests for name in m.unavailable_datasets}
    manifest = first.model_copy(
        update={
            "settings": first.settings.model_copy(update={"sources": sources}),
            "methods": {name: x for m in manifests for name, x in m.methods.items()},
            "benchmarks": {name: x for m in manifests for name, x in m.benchmarks.items()},
            "figures": {},
            "cells": [],
            "unavailable_datasets": sorted(unavailable_datasets),
        }
    )
    cells: dict[tuple[str, str, int], PlannedCell] = {}
    metric_frames, records = [], []
    for results in studies.values():
        new_keys = results.finished_cells - cells.keys()
        metric_frames.append(results.select_metrics(new_keys))
        for cell in (cell for cell in results.manifest.cells if cell.key in new_keys):
            cells[cell.key] = cell
            records += results.get_records(cell)

    # Plan every trial for every method, so that the tables mark the missing ones.
    planned = [cell.key for m in manifests for cell in m.cells]
    trials = sorted({key[1:] for key in planned})
    for method, benchmark in dict.fromkeys(key[:2] for key in planned):
        for trial in (trial for name, trial in trials if name == benchmark):
            placeholder = PlannedCell(method=method, benchmark=benchmark, trial=trial)
            manifest.cells.append(cells.get(placeholder.key, placeholder))
    return Results(
        manifest, pd.concat(metric_frames, ignore_index=True), deduplicate_records(records)
    )
