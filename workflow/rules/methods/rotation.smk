use rule train as train_turns with:
    output:
        model("turns"),
    params:
        training="osrbench.methods.rotation:RotationClassifier",


method("turns", training="turns", scorer="max_logit", label="Quarter-turns", on_request=True)
method(
    "turns-distance",
    training="turns",
    scorer="logit_mahalanobis",
    label="Quarter-turns+distance",
    on_request=True,
)
