"""Validated schemas of the study config, recipes and hardware settings."""
