"""The built-in trainings, with one module per paper.

Submodule and parameter names are state_dict keys of stored models, and class attributes are
settings that users' configs name. Neither may change.
"""
