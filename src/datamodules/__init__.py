"""File formats, splits and batches."""
