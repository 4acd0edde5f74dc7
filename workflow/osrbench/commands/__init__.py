"""The implementations of the `osrbench` subcommands."""
