from osrbench.plan.figures import FigureFunctions

figures = FigureFunctions(study_plan)


rule plot_scores:
    input:
        unpack(figures.get_test_image_inputs),
        predictions=figures.get_prediction_inputs,
    output:
        paths.get_figure("curves-{benchmark}"),
        paths.get_figure("scores-{benchmark}"),
        paths.get_figure("fooled-{benchmark}"),
    log:
        paths.get_attempt_log("figures/scores-{benchmark}"),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        step="figures:plot_scores",
        settings=figures.get_scores_settings,
    shell:
        RUN_STEP


# `use rule` does not inherit `localrule`.
use rule plot_scores as plot_sweeps with:
    input:
        unpack(figures.get_sweeps_inputs),
        predictions=figures.get_prediction_inputs,
    output:
        paths.get_figure("sweeps-{benchmark}"),
    log:
        paths.get_attempt_log("figures/sweeps-{benchmark}"),
    localrule: True
    params:
        step="figures:plot_sweeps",
        settings=figures.get_sweeps_settings,
        code=figures.get_sweeps_code,
        context=figures.get_sweeps_context,


use rule plot_scores as plot_features with:
    input:
        unpack(figures.get_features_inputs),
    output:
        paths.get_figure("{kind,plane|tsne|centre|maps}-{benchmark}"),
    log:
        paths.get_attempt_log("figures/{kind}-{benchmark}"),
    localrule: True
    params:
        step=figures.get_features_step,
        settings=figures.get_features_settings,
        context=figures.get_features_context,


use rule plot_scores as plot_samples with:
    input:
        synthetic=figures.get_samples_input,
    output:
        paths.get_figure("samples-{synthetic}-{benchmark}"),
    log:
        paths.get_attempt_log("figures/samples-{synthetic}-{benchmark}"),
    localrule: True
    params:
        step="figures:plot_samples",
        settings=figures.get_samples_settings,
