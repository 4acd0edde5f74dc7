# The best measured setup for classifier32, trained from scratch on known classes only.
study: strong
benchmarks: [mnist, cifar10]
methods: [softmax, mls, turns, turns-distance, own]
recipe: strong
