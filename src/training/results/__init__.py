"""Finished runs, read back and compared. Nothing here imports torch."""
