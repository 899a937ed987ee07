"""The video library: what is stored, how it is searched, and how two videos are matched."""
