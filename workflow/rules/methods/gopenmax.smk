
use rule train as train_gan with:
    output:
        model("gan"),
    params:
        training="osrbench.methods.gopenmax:ConditionalGAN",
        classifier=False,


rule generate:
    input:
        gan=paths.model_of("gan"),
        split=paths.training_split,
    output:
        paths.synthetic("candidates"),
    log:
        paths.get_attempt_log("generate/{benchmark}/{trial}"),
    conda:
        ENVIRONMENT
    threads: estimator.get_thread_count
    resources:
        **estimator.get_gpu_request(),
        mem_mb=estimator.get_memory_mb,
        runtime=estimator.get_inference_runtime,
    params:
        step="gopenmax:generate_candidates",
        settings=jobs.get_seed_settings,
        context={"hardware": estimator.hardware},
    shell:
        RUN_STEP


rule select:
    input:
        candidates=paths.synthetic("candidates"),
        model=paths.model_of("softmax"),
    output:
        paths.synthetic("gan"),
    log:
        paths.get_attempt_log("select/{benchmark}/{trial}"),
    conda:
        ENVIRONMENT
    threads: estimator.get_thread_count
    resources:
        mem_mb=estimator.get_memory_mb,
        runtime=estimator.get_inference_runtime,
    params:
        step="gopenmax:select_candidates",
    shell:
        RUN_STEP


use rule train as train_g_softmax with:
    input:
        **TRAINING_DATA,
        synthetic=paths.synthetic("gan"),
    output:
        model("g-softmax"),
    params:
        training="osrbench.methods.gopenmax:GSoftMax",


method(
    "g-softmax",
    training="g-softmax",
    scorer="max_probability",
    label="G-SoftMax",
    published="G-SoftMax",
)
method(
    "g-openmax", training="g-softmax", scorer="g_open_max", label="G-OpenMax", published="G-OpenMax"
)
