# For short runs. Muon optimizes the convolution weights, and Nesterov SGD all other parameters.
normalize: true
epochs: 5
min_steps: 100
batch: 256
optimizer: muon
filter_lr: 0.12
lr: 0.1
nesterov: true
weight_decay: 5.0e-3
schedule: linear
shift: 2

datasets:
  digits: {batch: 64, shift: 0}
  mnist: {epochs: 2}
  cifar10: &photos {mirror: true}
  cifar100: *photos
  tinyimagenet: *photos
