# Like `fast`, with more epochs and stronger augmentation.
normalize: true
epochs: 30
min_steps: 400
batch: 512
optimizer: muon
filter_lr: 0.12
lr: 0.1
nesterov: true
weight_decay: 5.0e-3
schedule: linear
shift: 4
cutout: 11

datasets:
  digits: {batch: 64, shift: 1, cutout: 0}
  mnist: {epochs: 3, batch: 256, shift: 2, cutout: 0}
  cifar10: &photos {mirror: true}
  cifar100: *photos
  tinyimagenet: *photos
