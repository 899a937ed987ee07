"""Generated pictures, footage and films."""

VERSION = 1  # of what a seed generates; part of the keys of all that is cached of it
