"""What a study stores: paths, file schemas, locks, kept weights, and migrations between formats."""

FORMAT = 2
MODEL_FORMAT = 3  # of a model file's metadata
