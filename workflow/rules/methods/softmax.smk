use rule train as train_softmax with:
    output:
        model("softmax"),
    params:
        training="osrbench.methods.softmax:SoftMax",


method(
    "softmax", training="softmax", scorer="max_probability", label="SoftMax", published="SoftMax"
)
method("mls", training="softmax", scorer="max_logit", label="MLS", on_request=True)
method("openmax", training="softmax", scorer="open_max", label="OpenMax", published="OpenMax")
method("knn", training="softmax", scorer="nearest_neighbor", label="k-NN", on_request=True)
