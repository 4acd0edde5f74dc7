# Defines the names that all rule files use. `paths`, `model`, `predictions` and `method` are public.

from functools import partial
from pathlib import Path

from osrbench.errors import exit_on_user_error
from osrbench.plan.context import StudyContext
from osrbench.plan.jobs import JobFunctions
from osrbench.plan.process import build_step_command, configure_gc
from osrbench.plan.registry import MethodRegistry, make_model_output, make_predictions_output
from osrbench.plan.resources import ResourceEstimator
from osrbench.plan.slurm_patches import patch_slurm_plugin

PROJECT_ROOT = Path(workflow.basedir)
ENVIRONMENT = PROJECT_ROOT / "envs/osrbench.yaml"

# Runs `params.step`, a function in osrbench.steps, with the rule's outputs and named inputs, and
# with `params.settings` and `params.context`.
RUN_STEP = build_step_command(workflow)


def get_study_plan():
    """The Snakefile builds the plan after it has included the method files."""
    return study_plan


def write_error_report():
    from osrbench.report.writer import write_partial_report  # slow to import

    return write_partial_report(Path(paths.root))


configure_gc()
with exit_on_user_error():
    study_context = StudyContext(config, PROJECT_ROOT)
method_registry = MethodRegistry(study_context.sources)
estimator = ResourceEstimator(study_context, get_study_plan, workflow)
jobs = JobFunctions(study_context, get_study_plan, estimator.hardware)

paths = study_context.paths
model = partial(make_model_output, paths)
predictions = partial(make_predictions_output, paths)
method = exit_on_user_error()(method_registry.register_method)


wildcard_constraints:
    benchmark="|".join(study_context.catalog.benchmarks),
    trial=r"\d+",
    side="train|test",


onstart:
    if workflow.non_local_exec:
        patch_slurm_plugin()
