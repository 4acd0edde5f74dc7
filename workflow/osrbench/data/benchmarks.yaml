# The class Benchmark in benchmarks.py describes the keys.
digits:
  label: Digits
  dataset: digits
  known: 6
  split_name: mnist
  in_papers: false
  tables: [1, 2]
  openness: macro_f1
  published_methods: &table2 [SoftMax, OpenMax, G-OpenMax, OSRCI, CROSR, RPL, GCPL, SLCPL]

mnist: &six_known
  label: MNIST
  dataset: mnist
  known: 6
  split_name: mnist
  tables: [1, 2]
  published_methods: *table2
svhn: {<<: *six_known, label: SVHN, dataset: svhn, split_name: svhn}
cifar10: {<<: *six_known, label: CIFAR10, dataset: cifar10, split_name: cifar10}

cifar-plus10: &plus
  label: CIFAR+10
  dataset: cifar10
  known: 4
  unknown: 10
  unknown_from: cifar100
  split_name: cifar-plus10
  tables: [2]
  published_methods: *table2
cifar-plus50:
  {<<: *plus, label: CIFAR+50, unknown: 50, split_name: cifar-plus50, model_benchmark: cifar-plus10}

tinyimagenet:
  label: TinyImageNet
  dataset: tinyimagenet
  known: 20
  split_name: tinyimagenet
  tables: [2]
  published_methods: *table2

cifar10-outliers:
  label: CIFAR10 with outliers
  dataset: cifar10
  outliers: [imagenet-crop, imagenet-resize, lsun-crop, lsun-resize]
  tables: [3]
  published_methods:
    [SoftMax, OpenMax, LadderNet+SoftMax, LadderNet+OpenMax, DHRNet+SoftMax, DHRNet+OpenMax,
     OSRCI, CROSR, C2AE, CGDL, RPL, GCPL, SLCPL]
  control_methods: [dhrnet-control, pixels]
  training_settings: {c2ae: {unet: true}}
mnist-outliers:
  label: MNIST with outliers
  dataset: mnist
  outliers: [omniglot, mnist-noise, noise]
  tables: [4]
  published_methods: [SoftMax, OpenMax, CROSR, CGDL, RPL, GCPL, SLCPL]
  control_methods: [pixels]

cifar100-openness:
  label: CIFAR100, 15 known
  dataset: cifar100
  known: 15
  openness: macro_f1
  unknown_counts: [15, 25, 35, 45, 55, 65, 75, 85]
  published_methods: [PL, GCPL, SLCPL]

mnist-features:
  label: MNIST, LeNet++
  dataset: mnist
  outliers: [noise]
  overlays: &overlays [kmnist, svhn, cifar10, cifar100, tinyimagenet]
  recipe:
    {network: lenet_plus_plus, optimizer: sgd, lr: 0.01, batch: 128, normalize: false, warmup: 0.05}
  trials: 1
  published_methods: [SoftMax, GCPL, SLCPL]
  features: plane
  companion: mnist-tsne
mnist-tsne: # the first row of SLCPL's Fig. 6, from the models of `mnist`
  label: MNIST, classifier32
  dataset: mnist
  known: 6
  split_name: mnist
  model_benchmark: mnist
  overlays: *overlays
  in_papers: false
  trials: 1
  published_methods: [SLCPL]
  features: tsne

mnist-openness: &gopenmax
  label: MNIST, 60/20/20
  dataset: mnist
  known: ["2", "3", "4", "5", "6", "7"] # the only split that the paper specifies
  pooled: true
  trials: 3
  openness: f_measure
  sweeps: true
  published_methods: [SoftMax, OpenMax, G-SoftMax, G-OpenMax]
hasy-openness:
  <<: *gopenmax
  label: HASYv2
  dataset: hasyv2
  known: 60
  unknown_counts: [5, 10, 15, 20, 25, 30, 35]
