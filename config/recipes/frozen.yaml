# Trains a head on the features of a frozen timm model, which are computed once for all trials.
pretrained: resnet18.a1_in1k
frozen: true
epochs: 20
min_steps: 500
batch: 128
optimizer: adam
lr: 0.01
weight_decay: 1.0e-3
schedule: linear
