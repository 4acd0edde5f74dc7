# Snakemake loads this on every run, and it overrides any other profile. Do not add a key for which
# another profile needs a different value.
cores: all
keep-going: true # a failed cell does not stop the study
rerun-incomplete: true # trainings resume from their checkpoints
nolock: true # a study has its own lock, which is released even if Snakemake is killed
show-failed-logs: true
scheduler: greedy
