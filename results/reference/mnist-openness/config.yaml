study: mnist-openness
benchmarks: [mnist-openness]
trials: 1
recipe: fast
epochs: 1
# These results used `weight_decay: 5.0e-4` in the recipe.
