"""Metrics, confidence intervals, and the scoring of lists against later visits."""
