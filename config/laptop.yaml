# The papers' main methods on MNIST and CIFAR-10, with a short recipe.
study: laptop
benchmarks: [mnist, cifar10]
methods: [softmax, mls, openmax, g-softmax, g-openmax, gcpl-released, slcpl-released, own]
trials: 2
recipe: fast
