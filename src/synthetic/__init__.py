"""Generated pictures, footage and films."""
