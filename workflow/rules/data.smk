import os


rule prepare:
    output:
        paths.images,
        paths.index,
    log:
        paths.get_attempt_log("prepare/{dataset}"),
    # It requests all cores, so without priority it would wait for all running trainings.
    priority: 1
    localrule: True
    conda:
        ENVIRONMENT
    threads: os.cpu_count()
    params:
        step="data:prepare_dataset",
        settings=jobs.get_prepare_settings,
        context=jobs.get_prepare_context,
    shell:
        RUN_STEP


rule split:
    input:
        datasets=jobs.get_dataset_inputs,
    output:
        paths.split,
    log:
        paths.get_attempt_log("split/{benchmark}/{trial}.{side}"),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        step="data:split_dataset",
        settings=jobs.get_split_settings,
        context={"accept": study_context.settings.accept},
    shell:
        RUN_STEP
