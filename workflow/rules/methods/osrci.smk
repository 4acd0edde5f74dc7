use rule train as train_osrci_classifier with:
    output:
        model("osrci-classifier"),
    params:
        training="osrbench.methods.osrci:OneVsRest",


use rule train as train_osrci_gan with:
    output:
        model("osrci-gan"),
    params:
        training="osrbench.methods.osrci:EncoderDecoderGAN",
        cost=5,
        classifier=False,


rule generate_counterfactuals:
    input:
        split=paths.training_split,
        datasets=jobs.get_dataset_inputs,
        gan=paths.model_of("osrci-gan"),
        model=paths.model_of("osrci-classifier"),
    output:
        paths.synthetic("counterfactuals"),
    log:
        paths.get_attempt_log("generate_counterfactuals/{benchmark}/{trial}"),
    conda:
        ENVIRONMENT
    threads: estimator.get_thread_count
    resources:
        **estimator.get_gpu_request(),
        mem_mb=estimator.get_memory_mb,
        runtime=estimator.get_inference_runtime,
    params:
        step="osrci:generate_counterfactuals",
        settings=jobs.get_seed_settings,
        context={"hardware": estimator.hardware},
    shell:
        RUN_STEP


use rule train as train_osrci with:
    input:
        **TRAINING_DATA,
        synthetic=paths.synthetic("counterfactuals"),
        initial=paths.model_of("osrci-classifier"),
    output:
        model("osrci"),
    params:
        training="osrbench.methods.osrci:OSRCI",


method("osrci", training="osrci", scorer="known_margin", label="OSRCI", published="OSRCI")
