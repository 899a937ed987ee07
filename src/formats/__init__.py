"""Label and data-set files: each format's reader and writer, side by side."""
