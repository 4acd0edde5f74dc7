# Fine-tunes all layers of a pretrained timm model, with a low learning rate.
pretrained: resnet18.a1_in1k
epochs: 10
min_steps: 100
batch: 32
optimizer: adam
lr: 3.0e-4
schedule: linear
warmup: 0.1
shift: 2
