"""Planning: the jobs of a study, with their inputs, settings and resources. It imports no torch."""
