study: svhn
sources: {svhn: data/svhn-crops} # cropped from the full photos, so not the official pixels
benchmarks: [svhn]
methods: [softmax, openmax]
trials: 1
recipe: fast
epochs: 1
