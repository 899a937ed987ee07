"""Saying which concepts appear in a video, with trained SVMs or with phrases."""
