"""Pretrained models, and the extractors that are built on them."""
