use rule train as train_c2ae with:
    output:
        model("c2ae"),
    params:
        training="osrbench.methods.c2ae:C2AE",
        cost=4,


method("c2ae", training="c2ae", scorer="min_reconstruction_error", label="C2AE", published="C2AE")
