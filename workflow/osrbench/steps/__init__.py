"""One function per rule. Each reads its input files, calls a lower layer and writes its outputs.

A step's positional parameters are the rule's outputs. Its keyword parameters are the rule's named
inputs, `params.settings` and `params.context`. The names of inputs and settings are part of the job
key. A returned dict is stored in the job's record.
"""
