rule fetch_backbone:
    output:
        paths.backbone,
    log:
        paths.get_attempt_log("fetch_backbone/{backbone}"),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        step="pretrained:download_backbone",
        settings=jobs.get_backbone_settings,
    shell:
        RUN_STEP


rule extract:
    """Extract a frozen backbone's features, which all trials and methods share."""
    input:
        images=paths.images,
        weights=paths.backbone,
    output:
        paths.features,
    log:
        paths.get_attempt_log("extract/{backbone}/{dataset}"),
    conda:
        ENVIRONMENT
    threads: estimator.get_extraction_thread_count
    resources:
        **estimator.get_gpu_request(),
        mem_mb=estimator.get_extraction_memory_mb,
        runtime=estimator.get_extraction_runtime,
    params:
        step="pretrained:extract_features",
        context={"hardware": estimator.hardware},
    shell:
        RUN_STEP
