study: osrci
benchmarks: [mnist, cifar10]
methods: [osrci]
trials: 1
recipe: fast
epochs: 2
# Each benchmark ran separately on one core, and the results were merged.
