use rule train as train_cgdl with:
    output:
        model("cgdl"),
    params:
        training="osrbench.methods.cgdl:CGDL",
        cost=3,


method(
    "cgdl",
    training="cgdl",
    scorer="gaussian_reconstruction",
    label="CGDL",
    published="CGDL",
    note="CGDL's score is its latent density. Only its own rule also uses the reconstruction error.",
)
