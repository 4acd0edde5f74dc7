"""Makes Snakemake run the jobs that `Schedule` finds pending, and no others.

Snakemake decides on reruns from modification times and from the metadata in `.snakemake/`.
It has no setting or hook that replaces this, so its DAG class is subclassed. The tests in
`tests/pipeline/` cover each method that is overridden.
"""

import os
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import snakemake.workflow
from snakemake.dag import DAG

from osrbench.errors import exit_on_user_error
from osrbench.files import write_file
from osrbench.plan import availability, hooks
from osrbench.plan.changes import describe_changes, describe_work, format_count, iter_job_changes
from osrbench.plan.manifest import build_manifest
from osrbench.plan.nodes import JobNode, build_node
from osrbench.plan.schedule import Schedule
from osrbench.plan.study import StudyPlan
from osrbench.storage.jobs import PREPARE_STEP, TABLES_STEP, PlanEntry, create_record
from osrbench.storage.locks import acquire_study_lock
from osrbench.storage.paths import PLAN_FILE_VARIABLE, get_job_file
from osrbench.storage.records import write_record
from osrbench.storage.study_migration import StudyMigration, needs_migration


def use_keyed_dag(workflow: Any, plan: StudyPlan, write_report: Callable[[], Any]) -> None:
    """Install `KeyedDAG` in the main process. A cluster job reads its keys from its job file."""
    dag_class = partial(KeyedDAG, plan=plan, write_report=write_report)
    snakemake.workflow.DAG = dag_class if workflow.is_main_process else DAG


class KeyedDAG(DAG):
    def __init__(self, *args: Any, plan: StudyPlan, write_report: Callable[[], Any], **kwargs: Any):
        super().__init__(*args, **kwargs)
        self.plan, self.context, self.write_report = plan, plan.context, write_report
        self.forcefiles: set[str]
        self.plan_file = os.environ.get(PLAN_FILE_VARIABLE)
        self.user_forced_files = set(self.forcefiles)
        self.nodes: dict[Any, JobNode] = {}  # by Snakemake's job
        self.skipped_jobs: set[Any] = set()
        self.dataset_errors: dict[str, str] = {}  # by the name of the prepared dataset
        self.blocked_nodes: set[JobNode] = set()  # pending jobs that cannot run without them
        self.has_started = self.has_manifest = False
        # False for a dry run, and for options such as --summary and --dag, which have no executor.
        self.is_executing = bool(self.workflow.executor_plugin and not self.workflow.dryrun)

    @property
    def unavailable_datasets(self) -> list[str]:
        """The datasets whose errors leave a column empty."""
        return availability.list_dataset_names(self.context, self.dataset_errors)

    async def init(self, progress: bool = False) -> None:
        with exit_on_user_error():
            self.study_lock = self.is_executing and acquire_study_lock(self.context.paths)
            await super().init(progress)

    async def postprocess(self, *args: Any, check_initial: bool = False, **kwargs: Any) -> None:
        """Snakemake passes `check_initial` once, when the DAG of a run or a dry run is complete."""
        if check_initial:
            with exit_on_user_error():
                await self.start_run()
        await super().postprocess(*args, check_initial=check_initial, **kwargs)

    async def check_incomplete(self) -> None:
        """Disable the check of `.snakemake/`. A job's record determines whether it is complete."""

    def finished(self, job: Any) -> bool:
        return job in self.skipped_jobs or super().finished(job)

    def bfs(self, direction: Any, *jobs: Any, **options: Any) -> Any:
        """Disable the traversal while there are skipped jobs. `update_needrun` uses it to omit the
        descendants of a pending job, but those downstream of a skipped job must be examined."""
        return iter(()) if self.skipped_jobs else super().bfs(direction, *jobs, **options)

    async def update_needrun(self, create_inventory: bool = False) -> None:
        self.schedule = self.build_schedule()
        self.blocked_nodes = availability.omit_unavailable_datasets(self.plan, self.schedule)
        if not self.workflow.touch:
            hooks.reject_unverified_code(self.schedule)
        if self.has_started:  # a user's `checkpoint` rule has ended, and has changed the DAG
            hooks.apply_schedule(self.schedule, self.blocked_nodes)
            self.write_manifest()
        pending = set() if self.workflow.touch else self.schedule.pending - self.blocked_nodes
        self.forcefiles = set()
        for job in self.jobs:
            if not self.finished(job):
                self.reason(job).clear()  # of an earlier call
        for job, node in self.nodes.items():
            if node in pending and node.has_outputs:
                self.forcefiles.update(job.output)
            elif node in pending:
                self.reason(job).missing_output.update(job.output)
        # Snakemake does not examine a job for which `finished` returns true.
        self.skipped_jobs = {job for job, node in self.nodes.items() if node not in pending}
        if self.unavailable_datasets:  # rules such as `all` would wait for the blocked outputs
            self.skipped_jobs |= {job for job in self.jobs if not job.output}
        await super().update_needrun()
        self.skipped_jobs = set()

    def build_schedule(self) -> Schedule:
        context, self.nodes = self.context, {}
        targets, forced = set(self.targetjobs), []
        for job in (job for level in self.toposorted() for job in level):
            if not job.output:  # such as `all`
                targets.update(self.dependencies[job])
                continue
            dependencies = [self.nodes[dependency] for dependency in self.dependencies[job]]
            self.nodes[job] = node = build_node(job, dependencies, context)
            is_forced = job.rule in self.forcerules or self.user_forced_files & set(job.output)
            if is_forced and not (self.workflow.touch or self.finished(job)):
                forced.append(node)
        migration = None
        if needs_migration(context.paths):
            migration = StudyMigration(
                context.paths,
                context.fingerprinter,
                context.catalog.locate_dataset,
                context.settings.data_dir,
                accept_newer_files=self.workflow.touch,
                accept_missing_data=not self.is_executing,
            )
        target_nodes = [self.nodes[job] for job in targets if job in self.nodes]
        nodes = list(self.nodes.values())
        # The dry run of a new study needs no keys to see that all is pending.
        needs_keys = self.is_executing or bool(self.plan_file) or Path(context.paths.root).exists()
        return Schedule(
            context,
            nodes,
            target_nodes,
            forced,
            migration,
            self.dataset_errors,
            hash_datasets=needs_keys,
        )

    async def start_run(self) -> None:
        self.cleanup()  # applies --until
        self.nodes = {job: node for job, node in self.nodes.items() if job in self.dependencies}
        if self.is_executing and not self.workflow.touch:
            await self.fetch_datasets()

        nodes = set(self.nodes.values()) - self.blocked_nodes
        pending, restored = self.schedule.pending & nodes, self.schedule.restored & nodes
        lines = availability.describe_dataset_errors(self.context, self.dataset_errors)
        lines += describe_changes(self.context, pending | restored)
        if self.is_executing:
            hooks.apply_schedule(self.schedule, self.blocked_nodes)
        if self.workflow.touch:
            accepted = format_count(hooks.accept_outputs(self.schedule), "job")
            lines.append(
                f"{self.context.paths.root}: accepted the outputs of {accepted} as current."
            )
        else:
            lines += describe_work(self.context, pending, restored)
        print(*lines, sep="\n", file=sys.stderr, flush=True)
        if self.is_executing:
            self.has_started = True
            self.write_manifest()
        if self.plan_file:
            entries = map(self.format_plan_entry, self.nodes.values())
            write_file(Path(self.plan_file), "".join(f"{entry}\n" for entry in entries))
        if not pending:  # Snakemake then runs no hook
            self.require_all_datasets()

    async def fetch_datasets(self) -> None:
        """Get the datasets of the pending `prepare` jobs, and those that an earlier run omitted."""
        names = [
            node.wildcards["dataset"]
            for node in self.nodes.values()
            if node.spec.step == PREPARE_STEP and (node in self.schedule.pending or node.lacks_data)
        ]
        if names:
            self.dataset_errors = availability.fetch_datasets(self.context, names)
            await self.update_needrun()  # with the hashes of the downloads

    def require_all_datasets(self) -> None:
        """At the end of a run that lacked a dataset, write the partial report and raise."""
        if self.unavailable_datasets:
            if self.has_manifest:
                print(self.write_report(), flush=True)
            raise availability.make_incomplete_study_error(self.context, self.unavailable_datasets)

    def write_manifest(self) -> None:
        """Write the manifest, unless the run's targets exclude the tables."""
        nodes = list(self.nodes.values())
        if any(node.spec.step == TABLES_STEP for node in nodes):
            manifest = build_manifest(self.plan, nodes, self.unavailable_datasets)
            manifest.write(Path(self.context.paths.root))
            self.has_manifest = True
            hooks.write_invocation(self.context, self.workflow.config_settings)
            if self.workflow.touch:
                self.write_report()

    def format_plan_entry(self, node: JobNode) -> str:
        return PlanEntry(
            job=self.schedule.build_job(node),
            action=self.schedule.get_action(node),
            record=node.record,
            changes=list(iter_job_changes(node)),
        ).model_dump_json()

    def iter_nodes(self, jobs: Iterable[Any]) -> Iterable[tuple[Any, JobNode]]:
        members = (member for job in jobs for member in (job.jobs if job.is_group() else [job]))
        return [
            (job, self.nodes[job]) for job in members if self.is_executing and job in self.nodes
        ]

    def register_running(self, jobs: Any) -> None:
        for job, node in self.iter_nodes(jobs):
            planned = self.schedule.build_job(node)
            if node.spec.step:
                write_file(get_job_file(job.log[0]), planned.model_dump_json())
            else:
                write_record(self.context.paths, create_record(planned.identity, state="submitted"))
        super().register_running(jobs)

    async def finish(self, job: Any, update_checkpoint_dependencies: bool = True) -> Any:
        for _, node in self.iter_nodes([job]):
            if not node.spec.step:  # a step writes its own record
                record = create_record(self.schedule.build_identity(node), state="done")
                if node.is_kept:
                    self.schedule.store.add(record, node.outputs)
                write_record(self.context.paths, record)
            elif node.spec.step == TABLES_STEP:
                hooks.remove_superseded_predictions(self.schedule)
        return await super().finish(job, update_checkpoint_dependencies)
