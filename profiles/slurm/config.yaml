executor: slurm

# ---- Site settings: edit only this block. `sinfo` lists the partitions. ----
default-resources:
  # slurm_account: my-project  # if the cluster requires one
  # slurm_partition: cpu       # for jobs without a GPU; default: the cluster's default
  gpu_partition: gpu # for GPU jobs; without this key, they use slurm_partition
  # gpu_gres: "'gpu:a100:1'"   # requests --gres=gpu:a100:1; default: --gpus=1
  mem_mb: 4000 # for your external rules; built-in rules estimate their memory and runtime
  runtime: 60
jobs: 50 # the maximum number of queued or running jobs
# ---------------------------------------------------------------------------

local-cores: 2 # short jobs run on Snakemake's node instead of being submitted
retries: 3 # each retry has more memory and time, and resumes from the last checkpoint
latency-wait: 60
slurm-requeue: true
set-resource-scopes:
  gpu: local

# Repeated from the default profile, because --workflow-profile replaces that profile.
keep-going: true
rerun-incomplete: true
nolock: true
show-failed-logs: true
scheduler: greedy
