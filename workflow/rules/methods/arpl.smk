use rule train as train_rpl with:
    output:
        model("rpl"),
    params:
        training="osrbench.methods.arpl:RPL",


use rule train as train_arpl with:
    output:
        model("arpl"),
    params:
        training="osrbench.methods.arpl:ARPL",


use rule train as train_arpl_cs with:
    output:
        model("arpl-cs"),
    params:
        training="osrbench.methods.arpl:ARPLConfusingSamples",
        cost=7,


method("rpl", training="rpl", scorer="max_probability", label="RPL", published="RPL")
method("arpl", training="arpl", scorer="max_logit", label="ARPL", on_request=True)
method("arpl-cs", training="arpl-cs", scorer="max_logit", label="ARPL+CS", on_request=True)
