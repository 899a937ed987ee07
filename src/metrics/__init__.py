"""Scores as pure functions, each under a thin torchmetrics.Metric."""
