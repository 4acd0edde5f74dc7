"""The report's tables, and their output formats."""
