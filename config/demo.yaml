# A complete offline study on scikit-learn's 8 × 8 digits. It takes about two minutes.
study: demo
benchmarks: [digits]
methods:
  [softmax, mls, openmax, g-softmax, g-openmax, pl, gcpl, gcpl-released, slcpl, slcpl-released,
   own] # `own` selects the methods that you add
trials: 1
recipe: fast
