"""The cache. All of it can be made again, and whatever is damaged is."""
