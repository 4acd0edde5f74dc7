use rule train as train_pl_released with:
    output:
        model("pl-released"),
    params:
        training="osrbench.methods.slcpl:ReleasedPL",


use rule train as train_gcpl_released with:
    output:
        model("gcpl-released"),
    params:
        training="osrbench.methods.slcpl:ReleasedGCPL",


use rule train as train_slcpl_released with:
    output:
        model("slcpl-released"),
    params:
        training="osrbench.methods.slcpl:ReleasedSLCPL",


use rule train as train_pl with:
    output:
        model("pl"),
    params:
        training="osrbench.methods.slcpl:PL",


use rule train as train_gcpl with:
    output:
        model("gcpl"),
    params:
        training="osrbench.methods.slcpl:GCPL",


use rule train as train_slcpl with:
    output:
        model("slcpl"),
    params:
        training="osrbench.methods.slcpl:SLCPL",


PROTOTYPE_NOTE = (
    "(released) is the loss of the SLCPL authors' code, scored by probability. (equations) is the "
    "loss of their paper, scored by distance. A row that names the other score has the same model."
)

# Each loss has two forms, and each form has two scores.
for prototype_loss in ("PL", "GCPL", "SLCPL"):
    prototype_name = prototype_loss.lower()
    prototype_method = partial(method, published=prototype_loss, note=PROTOTYPE_NOTE)
    prototype_method(
        f"{prototype_name}-released",
        training=f"{prototype_name}-released",
        scorer="max_probability",
        label=f"{prototype_loss} (released)",
        replaceable=prototype_loss == "PL",
    )
    prototype_method(
        f"{prototype_name}-released-distance",
        training=f"{prototype_name}-released",
        scorer="max_logit",
        label=f"{prototype_loss} (released) by distance",
        departure="the paper's score, not its code's",
        replaceable=True,
    )
    prototype_method(
        prototype_name,
        training=prototype_name,
        scorer="max_logit",
        label=f"{prototype_loss} (equations)",
        departure="the paper's equations, not its code",
    )
    prototype_method(
        f"{prototype_name}-probability",
        training=prototype_name,
        scorer="max_probability",
        label=f"{prototype_loss} (equations) by probability",
        departure="the paper's loss, not its code's",
        replaceable=True,
    )
