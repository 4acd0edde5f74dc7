from snakemake.utils import min_version

from osrbench.plan.dag import use_keyed_dag
from osrbench.plan.study import build_study_plan

min_version("9.27")

if not workflow.overwrite_configfiles:

    configfile: f"{workflow.basedir}/config/config.yaml"


include: "workflow/rules/common.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/pretrained.smk"
include: "workflow/rules/train.smk"
# The order of these files is the order of the tables' rows.
include: "workflow/rules/methods/softmax.smk"
include: "workflow/rules/methods/gopenmax.smk"
include: "workflow/rules/methods/osrci.smk"
include: "workflow/rules/methods/crosr.smk"
include: "workflow/rules/methods/c2ae.smk"
include: "workflow/rules/methods/cgdl.smk"
include: "workflow/rules/methods/arpl.smk"
include: "workflow/rules/methods/slcpl.smk"
include: "workflow/rules/methods/rotation.smk"
include: "workflow/rules/methods/pixel_statistics.smk"


for method_file in study_context.list_user_method_files(workflow.included):

    include: method_file


with exit_on_user_error():
    study_plan = build_study_plan(study_context, method_registry, workflow.rules)


include: "workflow/rules/score.smk"
include: "workflow/rules/figures.smk"
include: "workflow/rules/report.smk"


use_keyed_dag(workflow, study_plan, write_error_report)


rule all:
    default_target: True
    input:
        paths.metrics,
        paths.report,
        jobs.list_cell_files(paths.predictions),
        jobs.list_cell_files(paths.measures),
        figures.list_files(),


rule data:
    """Download and prepare every dataset and backbone that the study needs."""
    input:
        jobs.list_data_files(),


rule exportable_models:
    """Train the models on all classes of a user's images."""
    input:
        jobs.list_exportable_models(),
