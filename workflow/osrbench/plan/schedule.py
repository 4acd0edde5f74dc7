"""Finds the pending jobs, by comparing each job's key with its record.

Modification times and `.snakemake/` are ignored. This module writes no file of the study.
"""

from collections.abc import Collection
from functools import cache
from typing import Any

from osrbench.content_hashes import hash_content
from osrbench.data.datasets import hash_source
from osrbench.plan.catalog import is_overlay
from osrbench.plan.context import StudyContext
from osrbench.plan.nodes import JobNode
from osrbench.storage.jobs import (
    PREPARE_STEP,
    SPLIT_STEP,
    TABLES_STEP,
    Action,
    JobContext,
    JobIdentity,
    PlannedJob,
    identify_inputs,
)
from osrbench.storage.records import read_record
from osrbench.storage.study_migration import StudyMigration
from osrbench.storage.weights import WeightStore, join_key, split_key
from osrbench.traversal import find_closure


class Schedule:
    """`pending` jobs must run. `restored` ones take their outputs from `weights/`."""

    def __init__(
        self,
        context: StudyContext,
        nodes: list[JobNode],
        targets: Collection[JobNode],
        forced: Collection[JobNode],
        migration: StudyMigration | None,
        unavailable_datasets: Collection[str] = (),
        *,
        hash_datasets: bool = True,
    ) -> None:
        """`nodes` are in topological order. The outputs of `targets` must exist after the run.

        A dataset that was prepared before is assumed to be unchanged if its files are missing, or
        if it is one of `unavailable_datasets`, so that its finished cells stay current. The hash of
        a dataset that is omitted is None.
        """
        self.context, self.nodes, self.targets, self.migration = context, nodes, targets, migration
        self.store, self.unavailable_datasets = WeightStore(context.paths), unavailable_datasets
        self.hash_path = cache(hash_content)  # many jobs may declare one large directory
        self.protocol = context.settings.hash_protocol()
        self.output_paths = {path for node in nodes for path in node.outputs}
        for node in nodes:
            node.record = migration.get_record(node.name) if migration else None
            node.record = node.record or read_record(context.paths, node.name)
            if migration and not (node.record or node.spec.step):
                identity = self.build_identity(node)
                node.record = migration.migrate_rule(identity, node.input_lists, node.code_files)
            if hash_datasets and node.spec.step == PREPARE_STEP:
                node.spec = node.spec.model_copy(update={"data": self.identify_dataset(node)})

        # Forcing propagates downstream, except to a training, which must be forced explicitly.
        self.forced = set(forced)
        for node in nodes:
            if not (node.is_training or self.forced.isdisjoint(node.dependencies)):
                self.forced.add(node)
        repeated = {node for node in forced if node.is_training}
        while True:
            self.assign_keys(repeated)
            self.restored = set(filter(self.is_restorable, nodes))
            self.pending = self.find_pending()
            without_weights = {
                node for node in self.pending if node.is_training and node.is_current
            }
            if not without_weights:
                break
            repeated |= without_weights

    def identify_dataset(self, node: JobNode) -> dict[str, str | None]:
        name = node.wildcards["dataset"]
        content_hash = hash_source(node.arguments["location"], node.arguments["data_dir"])
        recorded_hash = node.record.spec.data.get(name) if node.record else None
        if name in self.unavailable_datasets:
            return {name: None if is_overlay(name) else recorded_hash}
        return {name: content_hash or recorded_hash}

    def assign_keys(self, repeated: Collection[JobNode]) -> None:
        producer_keys: dict[str, tuple[str, int]] = {}
        for node in self.nodes:
            if node.inputs:
                node.spec = node.spec.model_copy(
                    update=identify_inputs(node.input_lists, producer_keys, self.hash_path)
                )
            node.key = node.spec.compute_key()
            if node.is_training:
                node.key = join_key(node.key, self.choose_revision(node, node in repeated))
            producer_keys |= {path: (node.key, index) for index, path in enumerate(node.outputs)}

    def choose_revision(self, node: JobNode, is_repeated: bool) -> int:
        """Return the latest revision whose weights exist, or else one that was never trained."""
        base_key, recorded = node.key, set()
        if node.record and node.record.state == "done":
            recorded_key, revision = split_key(node.record.key)
            recorded = {revision} if recorded_key == base_key else set()
        stored = self.store.stored_revisions.get(base_key, set())
        available = stored | recorded if node.has_outputs else stored or recorded
        if available and not is_repeated:
            return max(available)
        trained = self.store.trained_revisions.get(base_key, set())
        return max(stored | recorded | trained, default=-1) + 1

    def is_restorable(self, node: JobNode) -> bool:
        if not node.is_kept or node in self.forced or (node.is_current and node.has_outputs):
            return False
        return self.store.contains(node.key, node.outputs)

    def is_available(self, node: JobNode) -> bool:
        return node.has_outputs or node in self.restored

    def find_pending(self) -> set[JobNode]:
        """Return the jobs without a current record, and those whose deleted outputs are needed."""

        def is_ready(node: JobNode) -> bool:
            return node.is_current and node.has_outputs

        def list_missing_dependencies(node: JobNode) -> list[JobNode]:
            missing = [
                upstream for upstream in node.dependencies if not self.is_available(upstream)
            ]
            if not node.spec.step:
                # A user's rule may read a split's datasets without declaring them. Making the
                # split again makes it wait for them.
                splits = [x for x in node.dependencies if x.spec.step == SPLIT_STEP]
                missing += [x for x in splits if not all(map(is_ready, x.dependencies))]
            return missing

        roots = [node for node in self.nodes if not (node.is_current or node in self.restored)]
        roots += [node for node in self.targets if not self.is_available(node)]
        roots += self.forced
        if roots or self.restored:
            roots += [node for node in self.nodes if node.spec.step == TABLES_STEP]
        return find_closure(roots, list_missing_dependencies)

    def get_action(self, node: JobNode) -> Action:
        if node in self.pending:
            return "run"
        return "restore" if node in self.restored else "keep"

    def build_identity(self, node: JobNode) -> JobIdentity:
        return JobIdentity(
            name=node.name,
            key=node.key,
            spec=node.spec,
            wildcards=node.wildcards,
            outputs=list(map(self.context.paths.make_relative, node.outputs)),
            trial_fields=sorted(node.spec.flatten().keys() & node.trial_fields),
            protocol=self.protocol,
        )

    def build_job(self, node: JobNode) -> PlannedJob:
        fields: dict[str, Any] = {
            "study_directory": self.context.paths.root,
            "code_directories": self.context.sources.directories,
            "outputs": node.outputs,
            "inputs": {name: value for name, value in node.inputs.items() if name},
            "arguments": node.arguments,
            "upstream_keys": {upstream.name: upstream.key for upstream in node.dependencies},
            "external_inputs": {
                name: external
                for name, paths in node.input_lists.items()
                if (external := [path for path in paths if path not in self.output_paths])
            },
        }
        return PlannedJob(identity=self.build_identity(node), context=JobContext(**fields))
