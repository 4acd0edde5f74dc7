TRAINING_DATA = {
    "split": paths.training_split,
    "datasets": jobs.get_dataset_inputs,
    "backbone": jobs.get_backbone_inputs,
}


rule train:
    """The template of all trainings, which override `output` and `params.training`."""
    input:
        **TRAINING_DATA,
    output:
        model("template"),
    log:
        paths.get_attempt_log("train/{training}/{benchmark}/{trial}"),
    conda:
        ENVIRONMENT
    threads: estimator.get_thread_count
    resources:
        **estimator.get_gpu_request(),
        mem_mb=estimator.get_memory_mb,
        runtime=estimator.get_training_runtime,
    params:
        training=None,
        cost=1,
        classifier=True,
        step="train:train_model",
        settings=jobs.get_train_settings,
        code=jobs.get_train_code,
        context=jobs.get_train_context,
    shell:
        RUN_STEP


rule embed:
    input:
        unpack(jobs.get_embed_inputs),
        split=paths.split,
        datasets=jobs.get_dataset_inputs,
    output:
        paths.outputs,
    log:
        paths.get_attempt_log("embed/{training}/{benchmark}/{trial}.{side}"),
    conda:
        ENVIRONMENT
    threads: estimator.get_thread_count
    resources:
        **estimator.get_gpu_request(),
        mem_mb=estimator.get_memory_mb,
        runtime=estimator.get_inference_runtime,
    params:
        step="embed:embed_split",
        context={"hardware": estimator.hardware},
    shell:
        RUN_STEP
