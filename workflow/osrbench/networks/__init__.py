"""Networks. Images are float32 RGB tensors of shape (N, 3, size, size), with values in [0, 1].

Submodule names are state_dict keys of stored models, and the construction order determines the
initial weights. Neither may change.
"""
