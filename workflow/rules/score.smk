rule score:
    input:
        unpack(jobs.get_score_inputs),
        split=paths.test_split,
    output:
        paths.predictions,
        paths.scorer,
    log:
        paths.get_attempt_log("score/{method}/{benchmark}/{trial}"),
    wildcard_constraints:
        method=jobs.get_scored_method_pattern(),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        step="score:score_outputs",
        settings=jobs.get_score_settings,
        code=jobs.get_score_code,
    shell:
        RUN_STEP


rule measure:
    input:
        predictions=paths.predictions,
        split=paths.test_split,
    output:
        paths.measures,
    log:
        paths.get_attempt_log("measure/{method}/{benchmark}/{trial}"),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        step="measure:measure_predictions",
        settings=jobs.get_measure_settings,
    shell:
        RUN_STEP
