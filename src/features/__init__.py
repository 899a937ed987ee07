"""What models see of a video, and the cache that keeps it."""
