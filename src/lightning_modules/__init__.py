"""Losses, optimisers and what is logged, one module per task."""
