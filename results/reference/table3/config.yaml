study: table3
benchmarks: [cifar10-outliers]
methods: [softmax, openmax, pixels]
trials: 1
recipe: fast
epochs: 2
