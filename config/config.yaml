# The full study of both papers. These values are also the defaults of every other config file.
# docs/config.md describes all keys. To override one: snakemake --config trials=1

study: paper
data_dir: data

splits: arpl
seed: 0
recipe: paper
accept: 0.95

device: auto
jobs_per_gpu: 1
