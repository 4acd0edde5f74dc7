"""Metrics and thresholds. A higher score means that the image is more likely to be known."""
