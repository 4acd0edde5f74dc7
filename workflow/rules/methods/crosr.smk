use rule train as train_ladder with:
    output:
        model("ladder"),
    params:
        training="osrbench.methods.crosr:LadderNetClassifier",
        cost=2,


use rule train as train_dhrnet with:
    output:
        model("dhrnet"),
    params:
        training="osrbench.methods.crosr:DHRNetClassifier",
        cost=2,


use rule train as train_dhrnet_control with:
    output:
        model("dhrnet-control"),
    params:
        training="osrbench.methods.crosr:DHRNetControl",
        cost=2,


method(
    "dhrnet-control",
    training="dhrnet-control",
    scorer="max_probability",
    label="DHRNet+SoftMax without reconstruction",
    note="The LadderNet, DHRNet and CROSR rows have their own backbone. The row without "
    "reconstruction is their baseline.",
    on_request=True,
    replaceable=True,
)
method(
    "ladder-softmax",
    training="ladder",
    scorer="max_probability",
    label="LadderNet+SoftMax",
    published="LadderNet+SoftMax",
)
method(
    "ladder-openmax",
    training="ladder",
    scorer="open_max",
    label="LadderNet+OpenMax",
    published="LadderNet+OpenMax",
)
method(
    "dhrnet-softmax",
    training="dhrnet",
    scorer="max_probability",
    label="DHRNet+SoftMax",
    published="DHRNet+SoftMax",
)
method(
    "dhrnet-openmax",
    training="dhrnet",
    scorer="open_max",
    label="DHRNet+OpenMax",
    published="DHRNet+OpenMax",
)
method("crosr", training="dhrnet", scorer="latent_open_max", label="CROSR", published="CROSR")
