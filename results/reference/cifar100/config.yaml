study: cifar100
sources: {cifar100: data/cifar100-images}
benchmarks: [cifar100-openness]
methods: [pl, gcpl, slcpl]
trials: 1
recipe: fast
epochs: 3
# These results used `weight_decay: 5.0e-4` in the recipe.
