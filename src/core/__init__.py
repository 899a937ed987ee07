"""What every other package uses: errors, files, the terminal, limits, threads and the cache."""
