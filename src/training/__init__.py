"""Composing, running and resuming experiments. The only code that imports Hydra."""
