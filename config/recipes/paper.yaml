# The SLCPL paper's recipe. Values that the paper omits are from its authors' code.
published: true
dropout: 0.2
epochs: 100
batch: 128
optimizer: sgd
lr: 0.1
momentum: 0.9
weight_decay: 1.0e-4
schedule: steps # learning rate × 0.1 after 30, 60 and 90 % of the steps

datasets:
  svhn: &photos {shift: 4, mirror: true}
  cifar10: *photos
  cifar100: *photos
  tinyimagenet: {<<: *photos, optimizer: adam, lr: 1.0e-3, weight_decay: 0}
