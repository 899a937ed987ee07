"""Reading and writing video files. Nothing here imports torch."""
