study: paper
benchmarks: [cifar10]
methods: [softmax, mls, openmax, gcpl, slcpl, slcpl-released]
trials: 1
recipe: paper
# Trial 2 ran separately, with first_trial=2 and without openmax and gcpl, and was merged.
